#include "app/log/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"

#define HOSTS_MAX 20000 /* rows; a subject's further hosts are added up under * */
#define PACKAGES_MAX 16

static size_t subject_number(struct summary *summary, const struct json *record)
{
    struct arena *arena = summary->request->arena;
    struct str name = record_text(record, "subject");
    size_t number = hashmap_get(&summary->subject_numbers, name);
    if (number)
        return number;
    name = str_copy(arena, name);
    VEC_ADD(arena, &summary->subjects, { .name = name.ptr });
    summary->subject_numbers.arena = arena;
    return *hashmap_at(&summary->subject_numbers, name) = summary->subjects.len;
}

/* The pointers from these two are valid until the next call of either. */

static struct subject_summary *subject_of(struct summary *summary, const struct json *record)
{
    size_t number = subject_number(summary, record);
    return &summary->subjects.at[number - 1];
}

static struct host_summary *host_of(struct summary *summary, const struct json *record,
                                    struct log_destination to)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct arena *arena = summary->request->arena;
    struct subject_summary *subject = subject_of(summary, record);
    const struct json *payload = json_get(record, "payload");
    struct host_summary row = { str_dup(&scratch, str_head(to.host, 256)), to.port,
                                str_is(record_text(payload, "direction"), "inbound"),
                                .is_installer = json_is_true(json_get(payload, "installer")) };
    for (bool must_add = summary->host_numbers.len < HOSTS_MAX;; must_add = true) {
        struct str key =
            str_of(str_format(&scratch, "%td %d %d %" PRId64 " %s", subject - summary->subjects.at,
                              row.is_inbound, row.is_installer, row.port, row.host));
        size_t number = hashmap_get(&summary->host_numbers, key);
        if (number)
            return &subject->hosts.at[number - 1];
        if (must_add) {
            row.host = str_dup(arena, str_of(row.host));
            VEC_ADD(arena, &subject->hosts, row);
            summary->host_numbers.arena = arena;
            *hashmap_at(&summary->host_numbers, str_copy(arena, key)) = subject->hosts.len;
            return &subject->hosts.at[subject->hosts.len - 1];
        }
        row.host = "*";
        row.port = 0;
    }
}

static uint64_t count_in(const struct json *payload, const char *key)
{
    int64_t count;
    return json_integer(json_get(payload, key), &count) && count > 0 ? (uint64_t)count : 0;
}

static void add_package(struct summary *summary, const struct json *record)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct arena *arena = summary->request->arena;
    const struct json *payload = json_get(record, "payload");
    struct str name = record_text(payload, "package");
    if (!name.len)
        return;
    struct strv *packages = &subject_of(summary, record)->packages;
    const char *text = str_format(&scratch, "%.*s@%.*s", STR_ARG(name),
                                  STR_ARG(record_text(payload, "package_version")));
    if (packages->len < PACKAGES_MAX && !strv_has(packages, text))
        strv_add(arena, packages, str_dup(arena, str_of(text)));
}

/* A start matters even before the time that was asked for, since the run may reach into that. */
static void add_start(struct summary *summary, const struct json *record)
{
    const struct log_request *request = summary->request;
    const struct json *payload = json_get(record, "payload");
    struct run_reading *run = &summary->run;
    struct str traffic = record_text(payload, "traffic");
    struct log_destination to;
    bool is_remote = record_destination(record, &to);
    if (!log_selects_subject(request, record) || log_is_late(request, record_time(record)) ||
        (is_remote && !log_selects_host(request, record)))
        return;
    run->subject = subject_number(summary, record);
    if (str_is(traffic, "counted"))
        run->is_counted = true;
    else if (traffic.len || word_in(record_text(payload, "sandbox"), "none landlock"))
        run->has_gap[GAP_UNSEEN] = true;
    else
        run->has_gap[GAP_UNSIZED] = true;
}

static void add_traffic(struct summary *summary, const struct json *record,
                        struct log_destination to)
{
    const struct json *payload = json_get(record, "payload");
    if (str_is(record_text(record, "kind"), "egress.connection")) {
        struct host_summary *host = host_of(summary, record, to);
        struct meter_counts counts = { count_in(payload, "connections"),
                                       count_in(payload, "bytes_sent"),
                                       count_in(payload, "bytes_received"),
                                       count_in(payload, "duration_ms") };
        meter_counts_add(&host->counts, &counts);
        host->is_counted = true;
        add_package(summary, record);
    } else if (record_is_refusal(record)) {
        host_of(summary, record, to)->refusals++;
    } else if (summary->run.has_gap[GAP_UNSIZED] &&
               !str_is(record_text(payload, "reason"), "unreachable")) {
        host_of(summary, record, to)->is_unsized = true;
    }
}

void summary_add(struct summary *summary, const struct json *record)
{
    const struct log_request *request = summary->request;
    struct run_reading *run = &summary->run;
    struct str kind = record_text(record, "kind");
    struct log_destination to;
    snprintf(run->last.text, sizeof(run->last.text), "%.*s",
             STR_ARG(record_text(record, "event_time")));
    run->has_ended |= str_is(kind, "run.end");
    if (word_in(kind, "process.start remote.start"))
        add_start(summary, record);
    if (!log_selects(request, record))
        return;
    if (record_is_refusal(record))
        subject_of(summary, record)->refusals++;
    else if (str_is(kind, "tool.invocation"))
        subject_of(summary, record)->calls++;
    else if (str_is(kind, "authz.decision"))
        add_package(summary, record);
    if (record_destination(record, &to) && log_selects_host(request, record))
        add_traffic(summary, record, to);
}

void summary_end_run(struct summary *summary, bool is_in_progress)
{
    struct run_reading run = summary->run;
    summary->run = (struct run_reading){ 0 };
    /* A killed run whose traffic was unseen may have gone on for any time after its last record. */
    bool may_go_on = is_in_progress || (run.has_gap[GAP_UNSEEN] && !run.has_ended);
    if (!run.subject || (!may_go_on && strcmp(run.last.text, summary->request->since.text) < 0))
        return;
    struct subject_summary *subject = &summary->subjects.at[run.subject - 1];
    /* What a kill loses comes after the run's last record. */
    run.has_gap[GAP_KILLED] = run.is_counted && !run.has_ended && !is_in_progress &&
                              !log_is_late(summary->request, str_of(run.last.text));
    subject->is_counted |= run.is_counted;
    for (enum traffic_gap gap = 0; gap < TRAFFIC_GAPS; gap++)
        subject->gaps[gap] += run.has_gap[gap];
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct subject_summary *)a)->name,
                  ((const struct subject_summary *)b)->name);
}

static int most_sent_first(const void *a, const void *b)
{
    const struct host_summary *one = a;
    const struct host_summary *other = b;
    if (one->counts.sent != other->counts.sent)
        return one->counts.sent > other->counts.sent ? -1 : 1;
    int order = strcmp(one->host, other->host);
    return order ? order : (int)(one->port - other->port);
}

void summary_finish(struct summary *summary)
{
    size_t kept = 0;
    EACH(subject, summary->subjects) {
        bool has_gap = false;
        for (enum traffic_gap gap = 0; gap < TRAFFIC_GAPS; gap++)
            has_gap |= subject->gaps[gap] > 0;
        bool was_active = subject->is_counted || subject->calls || subject->refusals;
        VEC_SORT(&subject->hosts, most_sent_first);
        if (subject->hosts.len || has_gap || (was_active && !summary->request->host))
            summary->subjects.at[kept++] = *subject;
    }
    summary->subjects.len = kept;
    VEC_SORT(&summary->subjects, by_name);
}

static int visit(void *context, struct str line, const struct json *record, struct error *err)
{
    (void)line, (void)err;
    summary_add(context, record);
    return 0;
}

static void keep_quiet(const struct error *damage)
{
    (void)damage;
}

/* Sets how many of a run's lines could not be read. A deleted run counts as one. */
static void set_faults(struct summary *summary, struct str run_id, size_t count)
{
    size_t before = hashmap_get(&summary->faults, run_id);
    if (count == before)
        return;
    summary->faults.arena = summary->request->arena;
    *hashmap_at(&summary->faults, str_copy(summary->faults.arena, run_id)) = count;
    summary->damaged += (int64_t)count - (int64_t)before;
}

/* A run that cannot be read hides no other run. */
static void read_run(struct summary *summary, const char *path, bool reports_damage)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct cursor cursor = { .arena = &scratch,
                             .visit = visit,
                             .report_damage = reports_damage ? terminal_error : keep_quiet,
                             .context = summary };
    struct error err = { 0 };
    /* Asked before reading, so that a run found idle has nothing more to write. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    bool is_in_progress = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
    fd_close(&fd);
    if (cursor_advance(&cursor, path, &err) < 0) {
        cursor.report_damage(&err);
        cursor.damaged++;
    }
    struct str name = str_of(path_base(path));
    set_faults(summary, str_head(name, name.len - strlen(RUN_SUFFIX)), (size_t)cursor.damaged);
    summary_end_run(summary, is_in_progress);
}

/* A run's id starts with the time at which it began. Empty for any other id. */
static struct timestamp start_of(struct str run_id)
{
    struct timestamp began = { "" };
    const char *id = run_id.ptr;
    if (run_id.len >= 21)
        snprintf(began.text, sizeof(began.text), "%.4s-%.2s-%.5s:%.2s:%.2s.%.6sZ", id, id + 4,
                 id + 6, id + 11, id + 13, id + 15);
    return began;
}

/* Whether a line of the ledger shows that its run lasted into the time that was asked for. A
 * gateway can last for days, so its end counts as well as its start. */
static bool shows_overlap(const struct log_request *request, const struct ledger_entry *entry,
                          struct str line)
{
    struct timestamp began = start_of(entry->run_id);
    struct str moment =
        entry->event == LEDGER_END ? record_peek(line, "event_time") : str_of(began.text);
    return began.text[0] && !log_is_late(request, str_of(began.text)) &&
           str_compare(moment, str_of(request->since.text)) >= 0;
}

/* Counts the runs of that time whose records are gone: as pruned if the ledger says so, and
 * otherwise as damaged. A pruning writes that before it removes the file. */
static int count_missing(struct summary *summary, struct error *err)
{
    const struct log_request *request = summary->request;
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_LOGFILE struct logfile ledger = LOGFILE_CLOSED;
    struct hashmap overlapping = { .arena = &scratch }; /* by id */
    struct str line;
    int more;
    if (logfile_open(&ledger, ledger_path(&scratch, request->places), 0, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    while ((more = logfile_next(&ledger, &line, err)) > 0) {
        struct ledger_entry entry;
        if (!ledger_entry_parse(line, &entry))
            continue;
        bool is_known = hashmap_get(&overlapping, entry.run_id);
        if (entry.event == LEDGER_PRUNED && is_known) {
            summary->pruned++;
            set_faults(summary, entry.run_id, 0);
        } else if (entry.event != LEDGER_PRUNED && !is_known &&
                   shows_overlap(request, &entry, line)) {
            struct str id = str_copy(&scratch, entry.run_id);
            *hashmap_at(&overlapping, id) = true;
            if (!file_exists(log_run_path(&scratch, request->places, id.ptr)))
                set_faults(summary, id, 1);
        }
    }
    return more;
}

int summary_read(struct summary *summary, bool reports_damage, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv paths;
    if (log_runs(&scratch, summary->request->places, &paths, err) < 0)
        return -1;
    EACH(path, paths)
        read_run(summary, *path, reports_damage);
    summary_finish(summary);
    return count_missing(summary, err);
}

/* A run that was changed counts whatever time it now claims. count_missing() has the deleted.
 * Damage that was acknowledged fails nothing, and nor does a run that a pruning has emptied. */
static int count_changed(void *context, const struct audited_run *run, struct error *err)
{
    struct summary *summary = context;
    (void)err;
    summary->damaged += run->state == RUN_DAMAGED && run->present;
    bool has_faults = hashmap_get(&summary->faults, str_of(run->id));
    summary->acknowledged += run->state == RUN_ACKNOWLEDGED && (run->present || has_faults);
    summary->pruned += run->emptied && has_faults;
    if (run->state == RUN_ACKNOWLEDGED || run->emptied)
        set_faults(summary, str_of(run->id), 0);
    return 0;
}

int log_summary(const struct log_request *request, struct error *err)
{
    struct log_request whole = *request;
    struct summary summary = { .request = &whole };
    struct audit audit = { request->arena, request->places, .visit = count_changed,
                           .context = &summary };
    whole.with_servers = true;
    if (summary_read(&summary, true, err) < 0 || audit_log(&audit, err) < 0)
        return -1;
    summary.damaged += audit.ledger_damaged;
    if (request->format == FORMAT_JSON) {
        struct json_writer w = json_indented(request->arena);
        summary_write(&summary, &w);
        fputs(json_line(&w).ptr, stdout);
    } else {
        struct screen screen = terminal_screen(request->arena, stdout);
        summary_render(&summary, &screen);
        fputs(buf_str(&screen.out).ptr, stdout);
    }
    if (summary.damaged)
        log_print_problems(&audit, stderr);
    return summary.damaged ? STATUS_ERROR : STATUS_CLEAN;
}
