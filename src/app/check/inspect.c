#include "app/check/inspect.h"

#include <stdatomic.h>

#include "base/file.h"
#include "base/hashmap.h"
#include "base/os/os.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/inspect/inspector.h"
#include "trusted/policy/policy.h"
#include "trusted/state/accept.h"
#include "trusted/state/store.h"

#define SHARED_REQUEST_MAX (64 * KIB) /* bytes of files, with a KiB more for each */

struct batch_skill {
    struct inspection *out;
    struct tree tree;
    int64_t size;
    struct hash identity; /* empty if the skill must not pass for a copy of another */
};

struct skill_batch {
    const struct inspector *model; /* never used itself: each thread takes a copy */
    VEC(struct batch_skill) skills;
    atomic_size_t next;
};

void inspections_free(struct inspections *inspections)
{
    EACH(inspection, *inspections)
        arena_free(&inspection->arena);
}

static void set_failure(struct inspection *inspection, const struct error *err)
{
    inspection->failure = ARENA_NEW(&inspection->arena, struct error);
    *inspection->failure = *err;
}

/* Installers link skills into place, so a link to a skill counts. A link to any other folder is
 * not followed, since it may lead round in a circle. */
static int find_skills(struct arena *arena, const char *folder, bool descend, struct strv *out,
                       struct error *err)
{
    struct strv names = { 0 };
    /* Most folders here are skills, and asking for the usual name is quicker than a listing. */
    bool is_skill = file_exists(path_join(arena, folder, "SKILL.md"));
    if (!is_skill && dir_list(arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        is_skill |= skill_is_manifest(*name);
    if (is_skill) {
        strv_add(arena, out, folder);
        return 0;
    }
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        if (!descend || tree_ignores(*name) || !file_is_dir(path))
            continue;
        if (find_skills(arena, path, !file_is_link(path), out, err) < 0)
            return -1;
    }
    return 0;
}

static const char *folder_of(struct arena *arena, const char *file)
{
    return strchr(file, '/') ? path_parent(arena, file) : ".";
}

/* Small files share a request, since each request costs both processes a wait. */
static int lint_tree(struct inspector *linter, const struct tree *tree, struct inspection *out,
                     struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct lint_request files = { 0 };
    size_t size = 0;
    EACH(entry, *tree) {
        struct lint_text file = { LINT_SKILL_FILE, .name = str_of(entry->path) };
        if (!skill_is_prose(entry->path))
            continue;
        if (entry->link || size + (size_t)entry->size > SHARED_REQUEST_MAX) {
            if (inspect_prose_files(linter, &out->arena, &files, &out->findings, err) < 0)
                return -1;
            arena_free(&scratch);
            files = (struct lint_request){ 0 };
            size = 0;
        }
        const char *path = path_join(&scratch, out->path, entry->path);
        if (entry->link && !file_is_regular(path))
            continue;
        if (file_read(&scratch, path, linter->limits->tree, &file.text, err) < 0)
            return -1;
        VEC_ADD(&scratch, &files.texts, file);
        size += file.text.len + KIB;
    }
    return inspect_prose_files(linter, &out->arena, &files, &out->findings, err);
}

static void *walk_skills(void *context)
{
    struct skill_batch *batch = context;
    const struct walk_options options = { .limits = batch->model->limits };
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->skills.len;) {
        struct batch_skill *skill = &batch->skills.at[i];
        struct error err = { 0 };
        bool has_link = false; /* which may lead to a folder that the tree leaves out */
        if (tree_walk(&skill->out->arena, skill->out->path, &options, &skill->tree, &err) < 0) {
            set_failure(skill->out, &err);
            continue;
        }
        EACH(entry, skill->tree) {
            skill->size += entry->size;
            has_link |= entry->link != NULL;
        }
        if (!has_link)
            skill->identity = tree_digest(&skill->tree).value;
    }
    return NULL;
}

/* The largest first, so that no processor is left with a large skill at the end, and copies side by
 * side. */
static int skill_order(const void *left, const void *right)
{
    const struct batch_skill *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return strcmp(a->identity.hex, b->identity.hex);
}

/* Repositories and installers keep a copy of each skill for each client or plugin. */
static bool is_copy(const struct skill_batch *batch, const struct batch_skill *skill)
{
    return skill > batch->skills.at && skill->identity.hex[0] &&
           hash_equal(&skill->identity, &skill[-1].identity);
}

static void read_skill(struct inspector *inspector, const struct batch_skill *skill)
{
    struct inspection *out = skill->out;
    struct error err = { 0 };
    int status = inspector->setup ? lint_tree(inspector, &skill->tree, out, &err)
                                  : inspect_skill(inspector, &out->arena, out->path, &skill->tree,
                                                  &out->scan, &err);
    if (status < 0)
        set_failure(out, &err);
}

/* A worker dies with the thread that started it, so no thread hands its inspector on. */
static void *read_skills(void *context)
{
    struct skill_batch *batch = context;
    AUTO_INSPECTOR struct inspector inspector = *batch->model;
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->skills.len;) {
        const struct batch_skill *skill = &batch->skills.at[i];
        if (!skill->out->failure && !is_copy(batch, skill))
            read_skill(&inspector, skill);
    }
    return NULL;
}

/* Adds an inspection for each folder, in order. `model` says whether to lint or to scan. */
static void inspect_skills(struct arena *arena, const struct inspector *model,
                           const struct strv *folders, struct inspections *out)
{
    struct skill_batch batch = { .model = model };
    EACH(folder, *folders)
        VEC_ADD(arena, out, { .path = *folder, .is_folder = true });
    for (size_t i = out->len - folders->len; i < out->len; i++)
        VEC_ADD(arena, &batch.skills, { .out = &out->at[i] });

    parallel_run(folders->len, walk_skills, &batch);
    VEC_SORT(&batch.skills, skill_order);
    batch.next = 0;
    parallel_run(folders->len, read_skills, &batch);

    AUTO_INSPECTOR struct inspector inspector = *model;
    EACH(skill, batch.skills) {
        if (!is_copy(&batch, skill))
            continue;
        const struct inspection *original = skill[-1].out;
        if (original->failure) { /* which names its own folder, so it is not shared */
            read_skill(&inspector, skill);
        } else {
            skill->out->findings = original->findings;
            skill->out->scan = original->scan;
        }
    }
}

int scan_paths(struct arena *arena, const struct limits *limits, const struct strv *paths,
               struct inspections *out, struct error *err)
{
    struct strv skills = { 0 };
    EACH(path, *paths) {
        const char *folder = *path;
        size_t before = skills.len;
        if (skill_is_manifest(path_base(folder)) && file_is_regular(folder))
            folder = folder_of(arena, folder);
        if (!file_is_dir(folder))
            return error_set(err, "there is no folder %s", folder);
        if (find_skills(arena, folder, true, &skills, err) < 0)
            return -1;
        if (skills.len == before)
            return error_set(err, "there is no SKILL.md or skill.toml in or below %s", folder);
    }
    struct inspector scanner = inspector_for_scan(limits);
    inspect_skills(arena, &scanner, &skills, out);
    return 0;
}

struct linting {
    struct arena *arena;
    const struct places *places;
    const struct inspector *model; /* for batches */
    struct inspector *linter;      /* for all else */
    struct inspections *out;
};

static void add_failure(const struct linting *l, const char *path, const struct error *err)
{
    VEC_ADD(l->arena, l->out, { .path = path });
    set_failure(&l->out->at[l->out->len - 1], err);
}

static int lint_json(const struct linting *l, const char *path, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    lint_findings findings = { 0 };
    struct str text;
    if (file_read(&scratch, path, l->linter->limits->buffers, &text, err) < 0)
        return -1;
    if (inspect_manifest(l->linter, l->arena, text_skip_bom(text), &findings, err) < 0)
        return error_prefix(err, "%s", path);
    VEC_ADD(l->arena, l->out, { .path = path, .findings = findings });
    return 0;
}

/* `root` is the skill's folder, or one file of it. */
static int lint_skill(const struct linting *l, const char *folder, const char *root,
                      struct error *err)
{
    const struct walk_options options = { .limits = l->linter->limits };
    struct inspection skill = { .path = folder, .is_folder = true };
    struct tree tree;
    if (tree_walk(l->arena, root, &options, &tree, err) < 0)
        return error_prefix(err, "%s", root);
    if (lint_tree(l->linter, &tree, &skill, err) < 0) {
        arena_free(&skill.arena);
        return -1;
    }
    VEC_ADD(l->arena, l->out, skill);
    return 0;
}

/* The skills in or below a folder or, if there are none, its JSON files. */
static int lint_folder(const struct linting *l, const char *folder, struct error *err)
{
    struct strv skills = { 0 };
    struct strv names = { 0 };
    size_t before = l->out->len;
    if (find_skills(l->arena, folder, true, &skills, err) < 0)
        return -1;
    if (skills.len) {
        inspect_skills(l->arena, l->model, &skills, l->out);
        for (struct inspection *skill = l->out->at + before; skill < l->out->at + l->out->len;
             skill++)
            if (skill->failure)
                error_prefix(skill->failure, "%s", skill->path);
        return 0;
    }

    if (dir_list(l->arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names) {
        const char *path = path_join(l->arena, folder, *name);
        if (str_ends(str_of(path), ".json") && lint_json(l, path, err) < 0)
            add_failure(l, path, err);
    }
    if (l->out->len == before)
        return error_set(err, "there is no skill in or below %s, and no JSON file in it", folder);
    return 0;
}

/* A skill's words are in its folder. Any other pin, even a damaged one, is read as a manifest. */
static int lint_pin(const struct linting *l, const struct subject *subject, struct error *err)
{
    struct json *document;
    struct pin *pin = NULL;
    const char *folder;
    bool is_sound = json_read_file(l->arena, subject->pin_path, &document, err) == 0 &&
                    pin_read(l->arena, document, &pin, err) == 0;
    if (!is_sound || pin->kind != SUBJECT_SKILL)
        return lint_json(l, subject->pin_path, err);
    if (portable_expand(l->arena, &subject->machine, pin_skill_root(pin)->path, &folder, err) < 0)
        return -1;
    return lint_skill(l, folder, folder, err);
}

static int lint_path(const struct linting *l, const char *path, struct error *err)
{
    struct subject pinned;
    bool may_be_name = !file_exists(path) || file_is_dir(path);
    if (may_be_name && subject_find(l->arena, l->places, path, &pinned, err) == 0)
        return lint_pin(l, &pinned, err);
    if (file_is_dir(path))
        return lint_folder(l, path, err);
    if (file_is_regular(path) && skill_is_prose(path))
        return lint_skill(l, folder_of(l->arena, path), path, err);
    return lint_json(l, path, err);
}

#define GUESSES_MAX 3

/* A subject may repeat a sentence in each tool, or be written wholly in another script. A note on
 * either is worth reading once. */
static void drop_repeated_notes(struct arena *arena, lint_findings *findings)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct hashmap scores = { .arena = &scratch };
    lint_findings kept = { 0 }; /* the copies of a skill share the old list */
    EACH(finding, *findings) {
        bool is_script = strv_has(&finding->rows, ROW_UNREAD_SCRIPT);
        size_t *score = hashmap_at(&scores, str_of(is_script ? ROW_UNREAD_SCRIPT : finding->id));
        if (finding->level == LINT_QUARANTINE || finding->score > *score)
            VEC_ADD(arena, &kept, *finding);
        *score = GREATER(*score, finding->score);
    }
    *findings = kept;
}

static bool is_guess(const struct lint_finding *finding)
{
    return finding->level == LINT_NOTE && finding->rows.len == 1 &&
           strv_has(&finding->rows, ROW_UNUSUAL_WORDS);
}

/* Notes that rest on wording alone grow with the text, and only the highest are worth reading. */
static void drop_low_guesses(lint_findings *findings)
{
    size_t room[LINT_SCORE_MAX + 1] = { 0 }; /* how many to keep with each score */
    EACH(finding, *findings)
        room[finding->score] += is_guess(finding);
    for (size_t score = LINT_SCORE_MAX, left = GUESSES_MAX; score; score--) {
        room[score] = LESSER(room[score], left);
        left -= room[score];
    }
    size_t kept = 0;
    EACH(finding, *findings) {
        if (is_guess(finding) && !room[finding->score])
            continue;
        room[finding->score] -= is_guess(finding);
        findings->at[kept++] = *finding;
    }
    findings->len = kept;
}

int lint_paths(struct arena *arena, const struct places *places, const struct limits *limits,
               const struct lint_options *options, const struct strv *paths,
               struct inspections *out, struct error *err)
{
    struct policy policy;
    subject_list subjects;
    if (policy_read(arena, places, &policy, err) < 0)
        return -1;
    if (subjects_list(arena, places, &subjects, err) < 0)
        return -1;

    struct lint_context context = policy_lint_context(arena, &policy, options);
    /* A pin that cannot be read is no neighbour. `check` is the command that reports it. */
    EACH(subject, subjects) {
        struct pin_state state;
        struct error ignored;
        if (pin_state_read(arena, subject, &state, &ignored) == 0)
            VEC_ADD(arena, &context.neighbours, { subject->name, &state.file->words.catalog });
    }
    struct inspector model;
    if (inspector_for_lint(arena, limits, &context, &model, err) < 0)
        return -1;

    AUTO_INSPECTOR struct inspector linter = model;
    const struct linting linting = { arena, places, &model, &linter, out };
    EACH(path, *paths)
        if (lint_path(&linting, *path, err) < 0)
            add_failure(&linting, *path, err);
    EACH(inspection, *out) {
        drop_repeated_notes(arena, &inspection->findings);
        drop_low_guesses(&inspection->findings);
        /* Only a finding is a verdict of the linter's. */
        if (inspection->failure)
            inspection->failure->refusal = false;
    }
    return 0;
}
