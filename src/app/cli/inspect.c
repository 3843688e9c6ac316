/* `lint` and `scan`, which differ only in what they look for. */
#include "app/check/inspect.h"
#include "app/cli/cli.h"
#include "app/report/lint.h"
#include "app/report/scan.h"
#include "app/report/terminal.h"

struct inspection_forms {
    void (*show)(struct screen *screen, const struct inspection *subject);
    void (*write)(struct json_writer *w, const struct inspection *subject);
    void (*sarif)(struct arena *arena, sarif_results *results, const char *path,
                  const struct inspection *subject);
    const char *unread; /* the text of SARIF's rule for a failure */
    bool adds_path;     /* to a failure on stderr, whose own text lacks the path */
};

/* Prints the inspections in the invocation's format, and returns the exit status. */
static int print_all(const struct invocation *in, const struct inspections *inspections,
                     const struct inspection_forms *forms)
{
    struct screen screen = terminal_screen(in->arena, stdout);
    struct json_writer json = json_indented(in->arena);
    sarif_results sarif = { 0 };
    bool any_finding = false;
    bool any_failure = false;
    json_open(&json, NULL, '{');
    json_open(&json, "subjects", '[');
    EACH(subject, *inspections) {
        struct error *failure = subject->failure;
        if (failure) {
            any_failure = true;
            any_finding |= failure->refusal;
            json_open(&json, NULL, '{');
            json_put_text(&json, "path", subject->path);
            json_put_text(&json, "status", failure->refusal ? "refused" : "error");
            json_put_text(&json, "error", failure->text);
            json_close(&json, '}');
            VEC_ADD(in->arena, &sarif,
                    { "unread", forms->unread, "error", str_dup(in->arena, str_of(failure->text)),
                      .path = operand_path(in, subject->path) });
            if (forms->adds_path)
                error_prefix(failure, "%s", subject->path);
            terminal_error(failure);
            continue;
        }
        any_finding |= lint_report_quarantines(subject) || scan_result_undeclared(&subject->scan);
        if (in->format == FORMAT_JSON) {
            forms->write(&json, subject);
        } else if (in->format == FORMAT_SARIF) {
            forms->sarif(in->arena, &sarif, operand_path(in, subject->path), subject);
        } else {
            forms->show(&screen, subject);
            terminal_print(&screen, stdout);
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');

    if (in->format == FORMAT_SARIF) {
        json = json_indented(in->arena);
        sarif_write(&json, &sarif, in->places.cwd);
    }
    if (in->format != FORMAT_TEXT)
        print_json(&json);
    if (any_finding)
        return STATUS_FINDING;
    return any_failure ? STATUS_ERROR : STATUS_CLEAN;
}

static int run_lint(struct invocation *in, struct error *err)
{
    static const struct inspection_forms forms = { lint_report_show, lint_report_write,
                                                   lint_report_sarif, "A file could not be linted",
                                                   .adds_path = false };
    AUTO_INSPECTIONS struct inspections inspections = { 0 };
    struct lint_allowlist allowed = { 0 };
    EACH(use, in->flags)
        if (use->flag == FLAG_ALLOW_HOST || use->flag == FLAG_ALLOW_SHAPE)
            strv_add(in->arena, use->flag == FLAG_ALLOW_HOST ? &allowed.hosts : &allowed.shapes,
                     use->value);
    if (lint_paths(in->arena, &in->places, &in->limits, &allowed, &in->operands, &inspections,
                   err) < 0)
        return -1;
    return print_all(in, &inspections, &forms);
}

static int run_scan(struct invocation *in, struct error *err)
{
    static const struct inspection_forms forms = { scan_report_show, scan_report_write,
                                                   scan_report_sarif,
                                                   "A skill could not be scanned",
                                                   .adds_path = true };
    AUTO_INSPECTIONS struct inspections inspections = { 0 };
    if (scan_paths(in->arena, &in->limits, &in->operands, &inspections, err) < 0)
        return -1;
    return print_all(in, &inspections, &forms);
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
    .run = run_lint,
};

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
    .run = run_scan,
};
