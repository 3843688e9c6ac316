#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "cli/cli.h"
#include "launch/reader.h"
#include "report/scan.h"
#include "report/terminal.h"
#include "scan/scan.h"
#include "state/walk.h"

struct scanning {
    struct invocation *in;
    struct json_writer json;
    sarif_results sarif;
    bool any_finding, any_error;
};

static bool is_link(const char *path)
{
    struct stat st;
    return lstat(path, &st) == 0 && S_ISLNK(st.st_mode);
}

/* Installers link skills into place, so a link to a skill counts. A link to any other folder is
 * not followed, since it may lead round in a circle. */
static int find_skills(struct arena *arena, const char *folder, bool descend, struct strv *out,
                       struct error *err)
{
    struct strv names = { 0 };
    if (dir_list(arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        if (scan_is_manifest(*name)) {
            strv_add(arena, out, folder);
            return 0;
        }
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        if (descend && !tree_ignores(*name) && file_is_dir(path) &&
            find_skills(arena, path, !is_link(path), out, err) < 0)
            return -1;
    }
    return 0;
}

int skills_find(struct arena *arena, const char *folder, struct strv *out, struct error *err)
{
    return find_skills(arena, folder, true, out, err);
}

static int choose_skills(const struct invocation *in, struct strv *out, struct error *err)
{
    EACH(operand, in->operands) {
        const char *folder = *operand;
        size_t before = out->len;
        if (scan_is_manifest(path_base(folder)) && file_is_regular(folder))
            folder = strchr(folder, '/') ? path_parent(in->arena, folder) : ".";
        if (!file_is_dir(folder))
            return error_set(err, "there is no folder %s", folder);
        if (skills_find(in->arena, folder, out, err) < 0)
            return -1;
        if (out->len == before)
            return error_set(err, "there is no SKILL.md or skill.toml in or below %s", folder);
    }
    return 0;
}

static void report_survey(struct scanning *s, const char *path, const struct survey *survey)
{
    struct screen screen = terminal_screen(s->in->arena, stdout);
    s->any_finding |= survey_undeclared(survey) != 0;
    if (s->in->format == FORMAT_JSON) {
        scan_report_write(&s->json, path, survey);
    } else if (s->in->format == FORMAT_SARIF) {
        scan_report_sarif(s->in->arena, &s->sarif, operand_path(s->in, path), survey);
    } else {
        scan_report_show(&screen, path, survey);
        terminal_print(&screen, stdout);
    }
}

static void report_failure(struct scanning *s, const char *path, struct error *err)
{
    s->any_finding |= err->refusal;
    s->any_error |= !err->refusal;
    json_open(&s->json, NULL, '{');
    json_put_text(&s->json, "path", path);
    json_put_text(&s->json, "status", err->refusal ? "refused" : "error");
    json_put_text(&s->json, "error", err->text);
    json_close(&s->json, '}');
    VEC_ADD(s->in->arena, &s->sarif,
            { .rule = "unread",
              .rule_text = "A skill could not be scanned",
              .level = "error",
              .message = str_dup(s->in->arena, str_of(err->text)),
              .path = operand_path(s->in, path) });
    error_prefix(err, "%s", path);
    terminal_error(err);
}

struct job {
    struct arena arena;
    struct survey survey;
    struct error *failure;
};

struct batch {
    const struct strv *skills;
    struct job *jobs;
    struct reader *readers; /* one for each thread */
    atomic_size_t next, next_reader;
};

static void scan_one(struct reader *reader, const char *path, struct job *job)
{
    const struct walk_options options = { .limits = reader->limits };
    struct tree tree;
    struct error err = { 0 };
    job->failure = NULL;
    if (tree_walk(&job->arena, path, &options, &tree, &err) < 0 ||
        reader_survey(reader, &job->arena, path, &tree, &job->survey, &err) < 0)
        *(job->failure = ARENA_NEW(&job->arena, struct error)) = err;
}

static void *scan_some(void *context)
{
    struct batch *batch = context;
    struct reader *reader = &batch->readers[atomic_fetch_add(&batch->next_reader, 1)];
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->skills->len;)
        scan_one(reader, batch->skills->at[i], &batch->jobs[i]);
    return NULL;
}

/* Readers start before the threads do. A skill that needed another is read again afterwards. */
static struct job *survey_all(const struct invocation *in, const struct strv *skills)
{
    size_t width = parallel_width(skills->len);
    struct batch batch = { .skills = skills,
                           .jobs = arena_alloc(in->arena, skills->len * sizeof(struct job)),
                           .readers = arena_alloc(in->arena, width * sizeof(struct reader)) };
    AUTO_READER struct reader last = READER(&in->limits);
    for (struct reader *reader = batch.readers; reader < batch.readers + width; reader++) {
        struct error ignored;
        *reader = (struct reader)READER(&in->limits);
        reader->must_not_fork = true;
        if (reader_start(reader, &ignored) < 0)
            reader_stop(reader);
    }
    parallel_run(width, scan_some, &batch);
    for (size_t i = 0; i < width; i++)
        reader_stop(&batch.readers[i]);
    for (size_t i = 0; i < skills->len; i++)
        if (batch.jobs[i].failure && batch.jobs[i].failure->code == EAGAIN)
            scan_one(&last, skills->at[i], &batch.jobs[i]);
    return batch.jobs;
}

static void scan_all(struct scanning *s, const struct strv *skills)
{
    struct job *jobs = survey_all(s->in, skills);
    for (size_t i = 0; i < skills->len; i++) {
        struct job *job = &jobs[i];
        if (job->failure)
            report_failure(s, skills->at[i], job->failure);
        else
            report_survey(s, skills->at[i], &job->survey);
        arena_free(&job->arena);
    }
}

static int run(struct invocation *in, struct error *err)
{
    struct scanning s = { .in = in, .json = json_indented(in->arena) };
    struct strv skills = { 0 };
    if (choose_skills(in, &skills, err) < 0)
        return -1;
    json_open(&s.json, NULL, '{');
    json_open(&s.json, "subjects", '[');
    scan_all(&s, &skills);
    json_close(&s.json, ']');
    json_close(&s.json, '}');

    if (in->format == FORMAT_SARIF) {
        s.json = json_indented(in->arena);
        sarif_write(&s.json, &s.sarif, in->places.cwd);
    }
    if (in->format != FORMAT_TEXT)
        print_json(&s.json);
    return s.any_finding ? STATUS_FINDING : s.any_error ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command scan_command = {
    .name = "scan",
    .usage = "PATH…",
    .summary = "compare what skills' code does with what they declare",
    .description =
        "Reads each skill in or below the folders, and runs none of it. Exits 1 if any does\n"
        "more than it declares, and otherwise 2 if any could not be read.",
    .example = "pinlatch scan .claude/skills",
    .least = 1,
    .most = SIZE_MAX,
    .has_sarif = true,
    .flags = FLAGS(FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
