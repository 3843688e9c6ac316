/* `log verify FILE…` checks exported records on the receiver's side. They are other people's bytes,
 * so only a worker parses them. */
#include "core/message/received.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "app/log/log.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/text.h"
#include "trusted/worker/worker.h"

#define WORKER_MEMORY (2048 * MIB)
#define PATIENCE (2 * MINUTES) /* for one piece, and for the report */

static const struct {
    const char *id, *words;
} unknowns[] = {
    { "whole-runs", "whether a whole run is missing, since the ledger stays with the sender" },
    { "open-ends", "whether a run with no end has lost its last records" },
    { "forgery", "whether a run was made up, or rewritten from some record to its end, since "
                 "nothing is signed" },
    { "sender", "whether the host, the user and any acknowledgement are as the sender says" },
};

static int feed_file(struct worker *worker, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    bool is_stdin = strcmp(path, "-") == 0;
    AUTO_CLOSE int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    char *room = arena_alloc(&arena, MIB);
    for (ssize_t got = 1; got;) {
        AUTO_ARENA struct arena scratch = { 0 };
        if (fd < 0 || (got = read(fd, room, MIB)) < 0)
            return error_errno(err, "cannot read %s", path);
        struct received_piece piece = { is_stdin ? "stdin" : path, { room, (size_t)got } };
        if (worker_ask(worker, &scratch, MSG(received_piece, &piece), MSG_EMPTY(received_taken),
                       clock_now() + PATIENCE, err) < 0)
            return -1;
    }
    return 0;
}

static const char *status_of(const struct received_report *report)
{
    if (report->problems.count)
        return "damaged";
    if (report->unreadable.count)
        return "unreadable";
    return report->acknowledged.count ? "acknowledged" : "consistent";
}

static void put_findings(struct json_writer *w, const char *count_key, const char *key,
                         const struct received_findings *findings)
{
    json_put_int(w, count_key, findings->count);
    json_open(w, key, '[');
    EACH(finding, findings->first) {
        json_open(w, NULL, '{');
        if (finding->line) {
            json_put_text(w, "file", finding->file);
            json_put_int(w, "line", finding->line);
        } else {
            json_put_text(w, "host", finding->host);
            json_put_text(w, "run_id", finding->run_id);
        }
        if (finding->record)
            json_put_int(w, "record", finding->record);
        json_put_text(w, "problem", finding->what);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static void print_report_as_json(struct arena *arena, const struct received_report *report)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "status", status_of(report));
    json_put_int(&w, "records", report->records);
    json_put_int(&w, "duplicates", report->duplicates);
    json_put_int(&w, "notices", report->notices);
    json_put_int(&w, "others", report->others);
    json_put_int(&w, "hosts", report->hosts);
    json_open(&w, "runs", '{');
    json_put_int(&w, "ended", report->ended_runs);
    json_put_int(&w, "open", report->open_runs);
    json_put_int(&w, "damaged", report->damaged_runs);
    json_close(&w, '}');
    put_findings(&w, "problem_count", "problems", &report->problems);
    put_findings(&w, "acknowledged_count", "acknowledged", &report->acknowledged);
    put_findings(&w, "unreadable_count", "unreadable", &report->unreadable);
    json_open(&w, "cannot_know", '[');
    for (size_t i = 0; i < COUNT_OF(unknowns); i++)
        json_put_text(&w, NULL, unknowns[i].id);
    json_close(&w, ']');
    json_close(&w, '}');
    print_json(&w);
}

static void print_findings(struct arena *arena, const struct received_findings *findings)
{
    EACH(finding, findings->first) {
        if (finding->line)
            printf("%s: line %" PRId64, text_escaped(arena, str_of(finding->file)), finding->line);
        else
            printf("%s%s%s", text_escaped(arena, str_of(finding->host)), *finding->host ? ": " : "",
                   text_escaped(arena, str_of(finding->run_id)));
        if (finding->record)
            printf(": record %" PRId64, finding->record);
        printf(" %s\n", text_escaped(arena, str_of(finding->what)));
    }
    if (findings->count > (int64_t)findings->first.len)
        printf("and %" PRId64 " more\n", findings->count - (int64_t)findings->first.len);
}

static void print_report_as_text(struct arena *arena, const struct received_report *report)
{
    print_findings(arena, &report->acknowledged);
    print_findings(arena, &report->unreadable);
    print_findings(arena, &report->problems);
    if (report->problems.count)
        fputs("The exported records are DAMAGED.", stdout);
    else if (report->unreadable.count)
        fputs("No verdict: some lines could not be read.", stdout);
    else
        fputs("The exported records are consistent.", stdout);
    printf(" %" PRId64 " record%s from %" PRId64 " host%s; runs: %" PRId64 " ended, %" PRId64
           " with no end, %" PRId64 " damaged.\n",
           report->records, plural(report->records), report->hosts, plural(report->hosts),
           report->ended_runs, report->open_runs, report->damaged_runs);
    if (report->duplicates || report->others)
        printf("Passed over %" PRId64 " duplicate%s, and %" PRId64 " record%s of other programs.\n",
               report->duplicates, plural(report->duplicates), report->others,
               plural(report->others));
    puts("This check cannot know:");
    for (size_t i = 0; i < COUNT_OF(unknowns); i++)
        printf("  - %s\n", unknowns[i].words);
}

int log_verify_received(const struct log_request *request, const struct strv *files,
                        struct error *err)
{
    AUTO_WORKER struct worker worker = { 0 };
    struct worker_plan plan = { "received", .memory = WORKER_MEMORY, .bundle_max = MIB };
    struct received_report report = { 0 };
    if (worker_start(&worker, &plan, err) < 0 || worker_ready(&worker, err) < 0)
        return -1;
    EACH(file, *files)
        if (feed_file(&worker, *file, err) < 0)
            return -1;
    if (worker_ask(&worker, request->arena, MSG_EMPTY(received_end), MSG(received_report, &report),
                   clock_now() + PATIENCE, err) < 0)
        return -1;
    if (!report.records && !report.notices && !report.problems.count)
        return error_set(err, "found no record of pinlatch's; give OTLP JSON with one request on "
                              "each line, uncompressed");
    if (request->format == FORMAT_JSON)
        print_report_as_json(request->arena, &report);
    else
        print_report_as_text(request->arena, &report);
    if (report.problems.count)
        return STATUS_FINDING;
    return report.unreadable.count ? STATUS_ERROR : STATUS_CLEAN;
}
