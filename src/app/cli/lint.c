#include "app/report/lint.h"
#include "app/check/skill_batch.h"
#include "app/cli/cli.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "confined/lint/lint.h"
#include "trusted/policy/policy.h"
#include "trusted/state/accept.h"
#include "trusted/state/walk.h"

struct linting {
    struct invocation *in;
    struct lint_context context; /* every pin, and the allowlist */
    struct json_writer json;
    sarif_results sarif;
    bool any_finding, any_error;
};

/* A pin that cannot be read is no neighbour. `check` is the command that reports it. */
static int prepare(struct linting *l, struct error *err)
{
    struct invocation *in = l->in;
    struct lint_allowlist *allowed = &l->context.allowed;
    struct policy policy;
    subject_list subjects;
    if (policy_read(in->arena, &in->places, &policy, err) < 0 ||
        subjects_list(in->arena, &in->places, &subjects, err) < 0)
        return -1;
    *allowed = policy.examples;
    EACH(use, in->flags)
        if (use->flag == FLAG_ALLOW_HOST || use->flag == FLAG_ALLOW_SHAPE)
            strv_add(in->arena, use->flag == FLAG_ALLOW_HOST ? &allowed->hosts : &allowed->shapes,
                     use->value);
    EACH(subject, subjects) {
        struct pin_state state;
        struct error ignored;
        if (pin_state_read(in->arena, subject, &state, &ignored) == 0)
            VEC_ADD(in->arena, &l->context.neighbours,
                    { subject->name, &state.file->words.catalog });
    }
    return lint_allowlist_check(allowed, err);
}

static void report(struct linting *l, const struct linted *subject)
{
    struct screen screen = terminal_screen(l->in->arena, stdout);
    l->any_finding |= linted_quarantines(subject) != 0;
    if (l->in->format == FORMAT_JSON) {
        lint_report_write(&l->json, subject);
    } else if (l->in->format == FORMAT_SARIF) {
        lint_report_sarif(l->in->arena, &l->sarif, operand_path(l->in, subject->path), subject);
    } else {
        lint_report_show(&screen, subject);
        terminal_print(&screen, stdout);
    }
}

static void report_failure(struct linting *l, const char *path, struct error *err)
{
    l->any_error = true;
    json_open(&l->json, NULL, '{');
    json_put_text(&l->json, "path", path);
    json_put_text(&l->json, "status", "error");
    json_put_text(&l->json, "error", err->text);
    json_close(&l->json, '}');
    VEC_ADD(l->in->arena, &l->sarif,
            { .rule = "unread",
              .rule_text = "A file could not be linted",
              .level = "error",
              .message = str_dup(l->in->arena, str_of(err->text)),
              .path = operand_path(l->in, path) });
    terminal_error(err);
}

static int lint_json(struct linting *l, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct linted subject = { .path = path };
    struct str text;
    if (file_read(&arena, path, l->in->limits.buffers, &text, err) < 0)
        return -1;
    if (lint_manifest(&arena, &l->context, text_skip_bom(text), &subject.findings, err) < 0)
        return error_prefix(err, "%s", path);
    report(l, &subject);
    return 0;
}

static int read_skill(struct arena *kept, struct linter *linter, const struct limits *limits,
                      const char *folder, const struct tree *tree, lint_findings *out,
                      struct error *err)
{
    EACH(entry, *tree) {
        AUTO_ARENA struct arena arena = { 0 };
        const char *path = path_join(&arena, folder, entry->path);
        struct str text;
        if (!lint_reads_file(entry->path) || (entry->link && !file_is_regular(path)))
            continue;
        if (file_read(&arena, path, limits->tree, &text, err) < 0)
            return -1;
        lint_skill_file(kept, linter, entry->path, text, out);
    }
    return 0;
}

/* `root` is the folder, or one file of it. */
static int lint_skill(struct linting *l, const char *folder, const char *root, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    const struct limits *limits = &l->in->limits;
    struct linted subject = { .path = folder, .is_folder = true };
    struct linter *linter;
    struct tree tree;
    if (tree_walk(&arena, root, &(struct walk_options){ .limits = limits }, &tree, err) < 0)
        return error_prefix(err, "%s", root);
    if (linter_new(&arena, &l->context, &linter, err) < 0 ||
        read_skill(&arena, linter, limits, folder, &tree, &subject.findings, err) < 0)
        return -1;
    report(l, &subject);
    return 0;
}

struct workers {
    const struct linting *l;
    struct linter **linters; /* each in the arena of the first skill that it reads */
};

static int lint_shelved(void *context, size_t worker, struct shelved *skill, struct error *err)
{
    const struct workers *workers = context;
    const struct linting *l = workers->l;
    struct linter **linter = &workers->linters[worker];
    lint_findings *findings = ARENA_NEW(&skill->arena, lint_findings);
    if ((!*linter && linter_new(&skill->arena, &l->context, linter, err) < 0) ||
        read_skill(&skill->arena, *linter, &l->in->limits, skill->path, &skill->tree, findings,
                   err) < 0)
        return -1;
    skill->result = findings;
    return 0;
}

static void lint_skills(struct linting *l, const struct strv *folders)
{
    struct invocation *in = l->in;
    size_t count = parallel_width(folders->len) + 1;
    struct workers workers = { l, arena_alloc(in->arena, count * sizeof(struct linter *)) };
    AUTO_SKILL_BATCH struct skill_batch skills =
        skill_batch_read(in->arena, folders, &in->limits, lint_shelved, &workers);
    EACH(skill, skills) {
        const lint_findings *findings = skill->result;
        if (findings) {
            report(l, &(struct linted){
                          .path = skill->path, .is_folder = true, .findings = *findings });
        } else {
            error_prefix(skill->failure, "%s", skill->path);
            report_failure(l, skill->path, skill->failure);
        }
    }
}

static int lint_folder(struct linting *l, const char *folder, struct error *err)
{
    struct arena *arena = l->in->arena;
    struct strv skills = { 0 };
    struct strv names = { 0 };
    bool any = false;
    if (skills_find(arena, folder, &skills, err) < 0 ||
        (!skills.len && dir_list(arena, folder, &names, err) < 0))
        return -1;
    lint_skills(l, &skills);
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        if (!str_ends(str_of(*name), ".json"))
            continue;
        any = true;
        if (lint_json(l, path, err) < 0)
            report_failure(l, path, err);
    }
    if (!skills.len && !any)
        return error_set(err, "there is no skill in or below %s, and no JSON file in it", folder);
    return 0;
}

/* A skill's words are in its folder, not in its pin. */
static int lint_pin(struct linting *l, const struct subject *subject, struct error *err)
{
    struct arena *arena = l->in->arena;
    struct json *document;
    struct pin *pin = NULL;
    const char *folder;
    if (json_read_file(arena, subject->pin_path, &document, err) < 0 ||
        pin_read(arena, document, &pin, err) < 0 || pin->kind != SUBJECT_SKILL)
        return lint_json(l, subject->pin_path, err);
    if (portable_expand(arena, &subject->machine, pin_skill_root(pin)->path, &folder, err) < 0)
        return -1;
    return lint_skill(l, folder, folder, err);
}

static int lint_operand(struct linting *l, const char *path, struct error *err)
{
    struct arena *arena = l->in->arena;
    struct subject pinned;
    if ((!file_exists(path) || file_is_dir(path)) &&
        subject_find(arena, &l->in->places, path, &pinned, err) == 0)
        return lint_pin(l, &pinned, err);
    if (file_is_dir(path))
        return lint_folder(l, path, err);
    if (file_is_regular(path) && lint_reads_file(path))
        return lint_skill(l, strchr(path, '/') ? path_parent(arena, path) : ".", path, err);
    return lint_json(l, path, err);
}

static int run(struct invocation *in, struct error *err)
{
    struct linting l = { .in = in, .json = json_indented(in->arena) };
    if (prepare(&l, err) < 0)
        return -1;
    json_open(&l.json, NULL, '{');
    json_open(&l.json, "subjects", '[');
    EACH(path, in->operands)
        if (lint_operand(&l, *path, err) < 0)
            report_failure(&l, *path, err);
    json_close(&l.json, ']');
    json_close(&l.json, '}');

    if (in->format == FORMAT_SARIF) {
        l.json = json_indented(in->arena);
        sarif_write(&l.json, &l.sarif, in->places.cwd);
    }
    if (in->format != FORMAT_TEXT)
        print_json(&l.json);
    return l.any_finding ? STATUS_FINDING : l.any_error ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command lint_command = {
    .name = "lint",
    .usage = "PATH…",
    .summary = "find directives hidden in the documentation of tools and skills",
    .description =
        "Reads skills, folders of skills, pins and JSON manifests, and runs nothing. Exits 1 if\n"
        "any would be quarantined, and otherwise 2 if any could not be read.",
    .example = "pinlatch lint tools.json .claude/skills",
    .least = 1,
    .most = SIZE_MAX,
    .has_sarif = true,
    .flags = FLAGS(FLAG_ALLOW_HOST, FLAG_ALLOW_SHAPE, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
