#include <stdlib.h>

#include "cli/cli.h"
#include "report/record.h"
#include "report/terminal.h"
#include "state/evidence.h"

static bool is_wanted(const struct invocation *in, const struct json *record)
{
    return (!in->operands.len ||
            str_among(json_string(json_get(record, "subject")), in->operands.at)) &&
           (!flag_value(in, FLAG_REFUSALS) || record_is_refusal(record));
}

static int show_line(const struct invocation *in, struct str line, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json *record;
    if (json_read(&scratch, line, NULL, &record, err) < 0)
        return -1;
    if (!json_is(json_get(record, "kind"), JSON_STRING))
        return error_set(err, "it has no kind");
    if (!is_wanted(in, record))
        return 0;
    struct screen screen = terminal_screen(&scratch, stdout);
    if (in->format == FORMAT_JSON)
        buf_printf(&screen.out, "%s\n", json_flat(&scratch, record).ptr);
    else
        record_show(&screen, record);
    fputs(buf_str(&screen.out).ptr, stdout);
    return 0;
}

/* Goes on past damage, so that it hides nothing else. Returns whether there was none. */
static bool show_run(const struct invocation *in, const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    size_t number = 0;
    struct error err;
    bool sound = true;
    /* A last line with no newline is being written now, or was when its run was killed. */
    for (ssize_t len; file && (len = getline(&line, &size, file)) > 0 && line[len - 1] == '\n';) {
        number++;
        if (show_line(in, (struct str){ line, (size_t)len - 1 }, &err) < 0) {
            error_prefix(&err, "%s: record %zu is damaged", path, number);
            terminal_error(&err);
            sound = false;
        }
    }
    if (!file || ferror(file)) {
        error_errno(&err, "cannot read %s", path);
        terminal_error(&err);
        sound = false;
    }
    free(line);
    if (file)
        fclose(file);
    return sound;
}

static int run(struct invocation *in, struct error *err)
{
    struct strv paths;
    bool sound = true;
    if (evidence_runs(in->arena, &in->places, &paths, err) < 0)
        return -1;
    EACH(path, paths)
        if (!ferror(stdout))
            sound &= show_run(in, *path);
    return sound ? STATUS_CLEAN : STATUS_ERROR;
}

const struct command log_show_command = {
    .name = "log show",
    .usage = "[NAME…]",
    .summary = "print the evidence log, a record a line",
    .description =
        "Prints approvals, decisions, calls and refusals, run by run, oldest first: of every\n"
        "subject, or of those named.",
    .example = "pinlatch log show notes --refusals",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_REFUSALS, FLAG_FORMAT),
    .run = run,
};
