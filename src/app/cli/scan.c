#include "app/report/scan.h"
#include "app/check/skill_batch.h"
#include "app/cli/cli.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "confined/scan/scan.h"
#include "trusted/monitor/reader.h"

struct scanning {
    struct invocation *in;
    struct json_writer json;
    sarif_results sarif;
    bool any_finding, any_error;
};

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

static void report_scan_result(struct scanning *s, const char *path, const struct scan_result *scan)
{
    struct screen screen = terminal_screen(s->in->arena, stdout);
    s->any_finding |= scan_result_undeclared(scan) != 0;
    if (s->in->format == FORMAT_JSON) {
        scan_report_write(&s->json, path, scan);
    } else if (s->in->format == FORMAT_SARIF) {
        scan_report_sarif(s->in->arena, &s->sarif, operand_path(s->in, path), scan);
    } else {
        scan_report_show(&screen, path, scan);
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

static int scan_skill(void *context, size_t worker, struct shelved *skill, struct error *err)
{
    struct reader *readers = context;
    struct scan_result *scan = ARENA_NEW(&skill->arena, struct scan_result);
    if (reader_scan(&readers[worker], &skill->arena, skill->path, &skill->tree, scan, err) < 0)
        return -1;
    skill->result = scan;
    return 0;
}

/* A thread must not fork, so their readers start first. The last one is for afterwards. */
static void scan_all(struct scanning *s, const struct strv *skills)
{
    const struct invocation *in = s->in;
    size_t width = parallel_width(skills->len);
    struct reader *readers = arena_alloc(in->arena, (width + 1) * sizeof(*readers));
    for (size_t i = 0; i <= width; i++) {
        struct error ignored;
        readers[i] = (struct reader)READER(&in->limits);
        readers[i].must_not_fork = i < width;
        if (i < width && reader_start(&readers[i], &ignored) < 0)
            reader_stop(&readers[i]);
    }
    AUTO_SKILL_BATCH struct skill_batch batch =
        skill_batch_read(in->arena, skills, &in->limits, scan_skill, readers);
    for (size_t i = 0; i <= width; i++)
        reader_stop(&readers[i]);
    EACH(skill, batch) {
        if (skill->failure)
            report_failure(s, skill->path, skill->failure);
        else
            report_scan_result(s, skill->path, skill->result);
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
