/* A summary of the log, for a person and as JSON. A size that is not known is never shown as 0. */
#include <inttypes.h>

#include "app/log/summary.h"
#include "app/report/table.h"
#include "base/text.h"
#include "base/url/address.h"

static const struct {
    const char *key, *meaning;
} gaps[TRAFFIC_GAPS] = {
    [GAP_UNSEEN] = { "unseen", "its traffic could not be seen, for want of a sandbox with its own "
                               "network" },
    [GAP_UNSIZED] = { "unsized", "an earlier pinlatch recorded no sizes" },
    [GAP_KILLED] = { "killed", "pinlatch was killed, so its last traffic may be missing" },
};

static bool has_gap(const struct subject_summary *subject)
{
    return subject->gaps[GAP_UNSEEN] || subject->gaps[GAP_UNSIZED] || subject->gaps[GAP_KILLED];
}

/* The sum over the subject's hosts. If there is a gap and nothing was counted, the sum is unknown
 * and not 0. */
static struct host_summary total_of(const struct subject_summary *subject)
{
    struct host_summary total = { .is_counted = !has_gap(subject), .is_unsized = has_gap(subject) };
    EACH(host, subject->hosts) {
        meter_counts_add(&total.counts, &host->counts);
        total.is_counted |= host->is_counted;
    }
    return total;
}

static bool is_unknown(const struct host_summary *host)
{
    return host->is_unsized && !host->is_counted;
}

static void put_counts(struct json_writer *w, const struct host_summary *host)
{
    const struct {
        const char *key;
        uint64_t count;
    } members[] = { { "connections", host->counts.connections },
                    { "bytes_sent", host->counts.sent },
                    { "bytes_received", host->counts.received },
                    { "duration_ms", host->counts.duration } };
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (is_unknown(host))
            json_put_text(w, members[i].key, NULL);
        else
            json_put_int(w, members[i].key, (int64_t)members[i].count);
    }
    json_put_bool(w, "complete", !host->is_unsized);
}

static void put_subject(struct json_writer *w, const struct subject_summary *subject)
{
    struct host_summary total = total_of(subject);
    json_open(w, NULL, '{');
    json_put_text(w, "subject", subject->name);
    json_put_list(w, "packages", &subject->packages);
    json_put_int(w, "calls", subject->calls);
    json_put_int(w, "refusals", subject->refusals);
    put_counts(w, &total);
    json_open(w, "gaps", '{');
    for (enum traffic_gap gap = 0; gap < TRAFFIC_GAPS; gap++)
        json_put_int(w, gaps[gap].key, subject->gaps[gap]);
    json_close(w, '}');
    json_open(w, "hosts", '[');
    EACH(host, subject->hosts) {
        json_open(w, NULL, '{');
        json_put_text(w, "host", host->host);
        if (host->port)
            json_put_int(w, "port", host->port);
        json_put_text(w, "direction", host->is_inbound ? "inbound" : "outbound");
        json_put_bool(w, "installer", host->is_installer);
        put_counts(w, host);
        json_put_int(w, "refusals", host->refusals);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

void summary_write(const struct summary *summary, struct json_writer *w)
{
    const struct log_request *request = summary->request;
    json_open(w, NULL, '{');
    json_put_text(w, "since", request->since.text[0] ? request->since.text : NULL);
    json_put_text(w, "until", request->until.text[0] ? request->until.text : NULL);
    json_open(w, "subjects", '[');
    EACH(subject, summary->subjects)
        put_subject(w, subject);
    json_close(w, ']');
    json_put_int(w, "pruned_runs", summary->pruned);
    json_put_int(w, "damaged", summary->damaged);
    if (summary->acknowledged)
        json_put_int(w, "acknowledged_count", summary->acknowledged);
    json_close(w, '}');
}

void summary_render_gaps(const struct summary *summary, struct screen *screen)
{
    AUTO_ARENA struct arena scratch = { 0 };
    EACH(subject, summary->subjects)
        for (enum traffic_gap gap = 0; gap < TRAFFIC_GAPS; gap++)
            if (subject->gaps[gap])
                screen_print(screen, STYLE_WARNING,
                             "Incomplete for %s: in %" PRId64 " run%s, %s.\n",
                             text_escaped(&scratch, str_of(subject->name)), subject->gaps[gap],
                             plural(subject->gaps[gap]), gaps[gap].meaning);
    if (summary->pruned)
        screen_print(screen, STYLE_WARNING,
                     "Incomplete: the log was pruned of %" PRId64 " run%s of this time.\n",
                     summary->pruned, plural(summary->pruned));
    if (summary->damaged)
        screen_print(
            screen, STYLE_WARNING,
            "Incomplete: part of the log could not be read, was changed or was deleted.\n");
    if (summary->acknowledged)
        screen_print(screen, STYLE_WARNING,
                     "Uncertain: the log has %" PRId64 " run%s whose damage was acknowledged.\n",
                     summary->acknowledged, plural(summary->acknowledged));
}

static void add_count(struct table *table, const struct host_summary *host, uint64_t count,
                      bool is_size)
{
    const char *text = str_format(table->arena, "%" PRIu64 "%s", count, is_size ? " B" : "");
    if (is_size && count >= 10 * KIB)
        text = str_format(table->arena, "%s", unit_rounded_bytes(count).text);
    if (host->is_unsized)
        text = is_unknown(host) ? "unknown" : str_format(table->arena, "%s+", text);
    table_cell(table, host->is_unsized ? STYLE_WARNING : STYLE_PLAIN, text);
}

static void add_counts(struct table *table, const struct host_summary *host)
{
    add_count(table, host, host->counts.connections, false);
    add_count(table, host, host->counts.sent, true);
    add_count(table, host, host->counts.received, true);
}

static const char *host_label(struct arena *arena, const struct host_summary *host)
{
    const char *name = *host->host ? host->host : "(no host's name)";
    if (host->is_inbound)
        return str_format(arena, "(published port %" PRId64 ")", host->port);
    if (host->port)
        name = address_with_port(arena, name, (uint16_t)host->port);
    return host->is_installer ? str_format(arena, "%s (installer)", name) : name;
}

static void add_subject(struct table *table, const struct subject_summary *subject,
                        bool is_narrowed)
{
    struct arena *arena = table->arena;
    struct host_summary total = total_of(subject);
    table_row(table, TABLE_UNCUT);
    table_cell(table, STYLE_BOLD, subject->name);
    table_cell(table, STYLE_FAINT, is_narrowed ? "(these hosts)" : "(all hosts)");
    add_counts(table, &total);
    table_cell(table, STYLE_PLAIN, str_format(arena, "%" PRId64, subject->calls));
    table_cell(table, STYLE_PLAIN, str_format(arena, "%" PRId64, subject->refusals));
    EACH(host, subject->hosts) {
        table_row(table, TABLE_UNCUT);
        table_cell(table, STYLE_PLAIN, NULL);
        table_cell(table, STYLE_PLAIN, host_label(arena, host));
        add_counts(table, host);
        table_cell(table, STYLE_PLAIN, NULL);
        table_cell(table, STYLE_PLAIN, str_format(arena, "%" PRId64, host->refusals));
    }
    if (subject->packages.len)
        table_note(table, STYLE_FAINT, TABLE_UNCUT,
                   str_format(arena, "ran %s", strv_join(arena, &subject->packages, ", ")));
}

static const char *time_or(struct arena *arena, const struct timestamp *time, const char *otherwise)
{
    return time->text[0] ? str_format(arena, "%.10s %.8s UTC", time->text, time->text + 11)
                         : otherwise;
}

void summary_render(const struct summary *summary, struct screen *screen)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct log_request *request = summary->request;
    struct table table = table_begin(
        &scratch, WORDS("NAME", "HOST", "CONNECTIONS", "SENT", "RECEIVED", "CALLS", "REFUSALS"));
    screen_print(screen, STYLE_FAINT, "From %s until %s\n",
                 time_or(&scratch, &request->since, "the start of the log"),
                 time_or(&scratch, &request->until, "now"));
    EACH(subject, summary->subjects)
        add_subject(&table, subject, request->host);
    if (summary->subjects.len)
        table_show(&table, screen);
    else
        screen_print(screen, STYLE_PLAIN, "The log has no run that matches.\n");
    summary_render_gaps(summary, screen);
}
