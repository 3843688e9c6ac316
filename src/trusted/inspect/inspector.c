#include "trusted/inspect/inspector.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "trusted/inspect/judge.h"

#define ITEMS_PER_REQUEST 100
#define LINTER_TABLES (4 * MIB) /* what a linter takes before it has read anything */
#define CHUNK (64 * KIB)

void inspector_stop(struct inspector *inspector)
{
    worker_stop(&inspector->worker);
}

/* Does nothing if the worker is running. */
static int start_worker(struct inspector *inspector, struct error *err)
{
    const struct limits *limits = inspector->limits;
    struct worker_plan plan = { "scan", .memory = limits->buffers, .bundle_max = limits->message };
    AUTO_CLOSE int nowhere = -1;
    if (inspector->worker.pid)
        return 0;
    inspector->worker.state = WORKER_UNSTARTED;
    if (inspector->setup) {
        plan.role = "lint";
        plan.setup = MSG(lint_setup, inspector->setup);
        plan.memory = LESSER(limits->buffers, SIZE_MAX - LINTER_TABLES) + LINTER_TABLES;
    } else {
        /* A parser's last words would only confuse: the file is reported as unscanned. */
        plan.errors = nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (nowhere < 0)
            return error_errno(err, "cannot open /dev/null");
    }
    if (worker_start(&inspector->worker, &plan, err) < 0)
        return -1;
    return worker_ready(&inspector->worker, err);
}

/* The time that a worker takes to start is not counted against the request. */
static int ask(struct inspector *inspector, struct arena *arena, struct msg request,
               struct msg reply, struct error *err)
{
    if (start_worker(inspector, err) < 0)
        return -1;
    int64_t patience = (int64_t)LESSER(inspector->limits->listing, (size_t)INT32_MAX);
    return worker_ask(&inspector->worker, arena, request, reply, clock_now() + patience, err);
}

static int reject_answer(struct inspector *inspector, struct error *err)
{
    inspector_stop(inspector);
    return error_set(err, "our confined process gave an answer that does not fit the request");
}

static void add_item(struct arena *arena, struct lint_request *request, const struct item *item)
{
    VEC_ADD(arena, &request->texts,
            { LINT_ITEM, item->kind, item->name, json_flat(arena, item->definition) });
}

int inspector_for_lint(struct arena *arena, const struct limits *limits,
                       const struct lint_context *context, struct inspector *out, struct error *err)
{
    struct lint_setup *setup = ARENA_NEW(arena, struct lint_setup);
    *setup = (struct lint_setup){ context->name, .hosts = context->allowed.hosts,
                                  .shapes = context->allowed.shapes,
                                  .gives_sentences = context->judges.len > 0 };
    if (context->own)
        EACH(item, *context->own)
            add_item(arena, &setup->own, item);
    EACH(neighbour, context->neighbours) {
        struct lint_other_pin other = { .name = neighbour->name };
        if (neighbour->catalog)
            EACH(item, *neighbour->catalog)
                if (item->kind == ITEM_TOOL)
                    strv_add(arena, &other.tools, str_dup(arena, item->name));
        VEC_ADD(arena, &setup->neighbours, other);
    }
    *out = (struct inspector){ limits, setup, context->judges,
                               .quarantine_from = context->quarantine_from };
    return lint_allowlist_check(&context->allowed, err);
}

/* True too of a finding that needs no neighbour. */
static bool names_a_neighbour(const struct inspector *linter, const struct lint_finding *finding)
{
    bool fits = !finding->neighbour;
    EACH(other, linter->setup->neighbours)
        fits = fits || strcmp(other->name, finding->neighbour) == 0;
    return fits;
}

/* Adds the findings of each text to the list with the same index in `out`. */
static int lint_texts(struct inspector *linter, struct arena *arena,
                      const struct lint_request *request, lint_findings *out, struct error *err)
{
    struct lint_reply reply;
    if (ask(linter, arena, MSG(lint_request, request), MSG(lint_reply, &reply), err) < 0) {
        if (linter->worker.state == WORKER_TIMED_OUT)
            return error_advise(err, "the limit `listing` gives the linter more time");
        if (linter->worker.state == WORKER_EXHAUSTED)
            return error_advise(err,
                                "the limits `buffers` and `message` give the linter more room");
        return -1;
    }
    if (reply.answers.len != request->texts.len)
        return reject_answer(linter, err);

    for (size_t i = 0; i < reply.answers.len; i++) {
        const struct lint_text *text = &request->texts.at[i];
        if (reply.answers.at[i].fault)
            return error_set(err, "%s", reply.answers.at[i].fault);
        EACH(finding, reply.answers.at[i].findings) {
            if (!names_a_neighbour(linter, finding))
                return reject_answer(linter, err);
            if (text->form == LINT_SKILL_FILE)
                finding->field = str_dup(arena, text->name);
        }
    }
    if (judges_apply(arena, &linter->judges, linter->limits->judge, &reply, err) < 0)
        return -1;

    for (size_t i = 0; i < reply.answers.len; i++)
        EACH(finding, reply.answers.at[i].findings) {
            lint_finding_explain(arena, finding, request->texts.at[i].form == LINT_SKILL_FILE);
            if (finding->level == LINT_NOTE && linter->quarantine_from &&
                finding->score >= linter->quarantine_from) {
                finding->level = LINT_QUARANTINE;
                finding->why =
                    str_format(arena, "%s; the policy quarantines notes from a score of %zu",
                               finding->why, linter->quarantine_from);
            }
            VEC_ADD(arena, &out[i], *finding);
        }
    return 0;
}

int inspect_items(struct inspector *linter, struct arena *arena, const struct catalog *items,
                  lint_findings **out, struct error *err)
{
    *out = arena_alloc(arena, items->len * sizeof(**out));
    for (size_t first = 0; first < items->len; first += ITEMS_PER_REQUEST) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct lint_request request = { 0 };
        for (size_t i = first; i < LESSER(first + ITEMS_PER_REQUEST, items->len); i++)
            add_item(&scratch, &request, &items->at[i]);
        if (lint_texts(linter, arena, &request, *out + first, err) < 0)
            return -1;
    }
    return 0;
}

int inspect_prose_files(struct inspector *linter, struct arena *arena,
                        const struct lint_request *files, lint_findings *out, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t count = files->texts.len;
    lint_findings *of_file = arena_alloc(&scratch, count * sizeof(*of_file));
    if (count && lint_texts(linter, arena, files, of_file, err) < 0)
        return error_prefix(err, "%s%s cannot be linted", files->texts.at[0].name.ptr,
                            count > 1 ? ", or a file after it," : "");
    for (size_t i = 0; i < count; i++)
        EACH(finding, of_file[i])
            VEC_ADD(arena, out, *finding);
    return 0;
}

int inspect_prose(struct inspector *linter, struct arena *arena, const char *path, struct str text,
                  lint_findings *out, struct error *err)
{
    struct lint_text file = { LINT_SKILL_FILE, .name = str_of(path), .text = text };
    return inspect_prose_files(linter, arena, &(struct lint_request){ { &file, 1, 1 } }, out, err);
}

int inspect_manifest(struct inspector *linter, struct arena *arena, struct str text,
                     lint_findings *out, struct error *err)
{
    struct lint_text file = { LINT_MANIFEST, .text = text };
    return lint_texts(linter, arena, &(struct lint_request){ { &file, 1, 1 } }, out, err);
}

struct skill_scan {
    struct inspector *scanner;
    struct arena *arena;
    const char *root;
    int root_fd;
    const struct tree *tree;
    struct scan_result *out;
};

/* Hashes all of a file, but keeps only the start of a file that is too large to send. */
static int read_checked(const struct skill_scan *s, struct arena *arena,
                        const struct tree_entry *entry, struct scan_input *out, struct error *err)
{
    AUTO_CLOSE int fd = os_open(s->root_fd, entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY,
                                OS_BENEATH | OS_NO_LINKS);
    struct buf kept = { .arena = arena };
    struct sha256 sha;
    int64_t size = 0;
    if (fd < 0)
        return error_errno(err, "cannot open %s/%s", s->root, entry->path);
    out->partial = (size_t)entry->size > s->scanner->limits->message;
    sha256_start(&sha);
    for (ssize_t count = 1; count > 0 && size <= entry->size; size += count) {
        char *room = buf_room(&kept, CHUNK);
        if ((count = read(fd, room, CHUNK)) < 0)
            return error_errno(err, "cannot read %s/%s", s->root, entry->path);
        sha256_add(&sha, (struct str){ room, (size_t)count });
        if (!out->partial || !kept.len)
            kept.len += (size_t)count;
    }
    struct hash hash = sha256_finish(&sha);
    if (size != entry->size || !hash_equal(&hash, &entry->sha256))
        return error_refuse(err, "%s/%s changed while it was being read", s->root, entry->path);
    out->bytes = buf_str(&kept);
    return 0;
}

/* A manifest that went unread might have held a declaration, so that is an error. */
static int leave_unscanned(const struct skill_scan *s, const char *path, const char *why,
                           struct error *err)
{
    if (skill_is_manifest(path))
        return error_set(err, "%s cannot be read: %s", path, why);
    VEC_ADD(s->arena, &s->out->observed, { CAPABILITY_UNSCANNED, path, 1, .what = why });
    return 0;
}

/* Each file is a request of its own, so we know which file ended a worker, and a new worker can go
 * on with the next. */
static int scan_entry(const struct skill_scan *s, const struct tree_entry *entry, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct scan_input input = { .path = entry->path };
    struct scan_reply reply;
    if (entry->link && !skill_is_scanned(entry->path))
        return 0;
    /* A link is scanned under its own name, or run.py could lead to notes.txt. */
    const struct tree_entry *file =
        entry->link ? tree_follow(&scratch, s->tree, entry->path) : entry;
    if (!file)
        return leave_unscanned(s, entry->path, "it is a link to no file", err);
    /* Most of a skill is prose and assets, which need not be read again to tell that. */
    input.bytes = (struct str){ file->start, sizeof(file->start) };
    if (file->start[0] && !scan_may_find(&input))
        return 0;
    if (read_checked(s, &scratch, file, &input, err) < 0)
        return -1;
    if (!scan_may_find(&input))
        return 0;

    if (ask(s->scanner, s->arena, MSG(scan_input, &input), MSG(scan_reply, &reply), err) < 0) {
        enum worker_state state = s->scanner->worker.state;
        if (state == WORKER_TIMED_OUT)
            return leave_unscanned(s, entry->path, "it took too long to read", err);
        if (state == WORKER_EXHAUSTED || state == WORKER_BROKEN)
            return leave_unscanned(s, entry->path, "it was too much for the parser", err);
        return -1; /* The fault is ours, and must not be pinned as this file's. */
    }
    if (reply.fault)
        return error_set(err, "%s", reply.fault);
    scan_merge(s->arena, s->out, entry->path, &reply.scan);
    if (GREATER(s->out->python_packages.len, s->out->node_packages.len) > SKILL_PACKAGES_MAX)
        return error_set(err, "%s: the skill asks for more than %d packages", entry->path,
                         SKILL_PACKAGES_MAX);
    return 0;
}

int inspect_skill(struct inspector *scanner, struct arena *arena, const char *root,
                  const struct tree *tree, struct scan_result *out, struct error *err)
{
    AUTO_CLOSE int root_fd = os_open(AT_FDCWD, root, O_DIRECTORY, OS_HANDLE);
    const struct skill_scan scan = { scanner, arena, root, root_fd, tree, out };
    if (root_fd < 0)
        return error_errno(err, "cannot open %s", root);
    *out = (struct scan_result){ .name = "", .description = "" };
    EACH(entry, *tree)
        if (scan_entry(&scan, entry, err) < 0)
            return -1;
    return 0;
}

int inspect_autorun(struct inspector *scanner, struct arena *arena, const char *path,
                    struct str text, struct scan_result *out, struct error *err)
{
    /* Of a skill within a skill, the scan reads just what a client would act on. */
    bool is_markdown = ascii_same(after_last(str_of(path), '.'), STR("md"));
    struct scan_input input = { .path = is_markdown ? "inner/SKILL.md" : path, .bytes = text };
    struct scan_reply reply;
    if (ask(scanner, arena, MSG(scan_input, &input), MSG(scan_reply, &reply), err) < 0)
        return -1;
    if (reply.fault)
        return error_set(err, "%s", reply.fault);
    EACH(use, reply.scan.observed)
        if (use->capability == CAPABILITY_AUTORUN)
            VEC_ADD(arena, &out->observed,
                    { CAPABILITY_AUTORUN, path, use->line, .what = use->what });
    return 0;
}

int inspect_command(struct inspector *scanner, struct arena *arena, const char *file,
                    struct str command, struct scan_result *out, struct error *err)
{
    struct scan_input input = { "command.sh", .bytes = command };
    struct scan_reply reply;
    if (ask(scanner, arena, MSG(scan_input, &input), MSG(scan_reply, &reply), err) < 0)
        return -1;
    if (reply.fault)
        return error_set(err, "%s", reply.fault);
    scan_merge(arena, out, file, &reply.scan);
    return 0;
}

int inspect_imports(struct inspector *scanner, struct arena *arena,
                    const struct imports_request *request, struct imports_reply *out,
                    struct error *err)
{
    if (ask(scanner, arena, MSG(imports_request, request), MSG(imports_reply, out), err) < 0)
        return -1;
    if (out->is_mentioned.len != request->neighbours.len)
        return reject_answer(scanner, err);
    return 0;
}

bool tree_is_skill(const struct tree *tree)
{
    EACH(entry, *tree)
        if (skill_is_manifest(entry->path))
            return true;
    return false;
}
