/* `log export` sends the records that a destination has not had, and then a notice of each damage.
 *
 * A request that is refused is halved, down to single records. A single record is given up only if
 * the collector then takes a notice which says so. That shows that the record is at fault, and not
 * the address or the token. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/log/log.h"
#include "app/log/otlp.h"
#include "app/log/sender.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "core/evidence/otlp.h"
#include "trusted/evidence/prune.h"
#include "trusted/state/disk.h"

/* Proxies commonly refuse a body of more than 1 MB or 1 MiB. */
#define REQUEST_MAX ((size_t)1000 * 1000)

/* The room that is set aside for a cursor: in all, and more for each run. */
#define SPARE_BASE (32 * KIB)
#define SPARE_EACH 256

/* A record or a notice that waits to be sent, and where the cursor stands once it has been. */
struct parcel {
    struct str json; /* empty for a line that is no record */
    struct cursor_mark mark;
    bool is_notice;
};

struct exported_run {
    const char *path;
    const char *damage; /* or NULL */
};

struct exporter {
    struct arena *arena;
    struct destination destination;
    struct str resource;
    size_t request_max, wrapping; /* in bytes; the second is of a request with no records */

    VEC(struct exported_run) runs;
    const char *cursor_path, *spare_path;
    struct cursor cursor; /* moves only past what has been dealt with */

    struct arena batch_arena;
    VEC(struct parcel) batch;
    size_t batch_bytes;

    int64_t exported, rejected, unreadable;
};

static void exporter_free(struct exporter *e)
{
    collector_close(&e->destination.collector);
    arena_free(&e->batch_arena);
}

/* Notices */

/* Starts a notice about the file of this name, with a writer inside its payload. */
static struct json_writer notice_begin(struct arena *arena, const char *kind, const char *file,
                                       const char *id, struct timestamp time)
{
    struct json_writer w = json_compact(arena);
    struct str name = str_of(file);
    json_open(&w, NULL, '{');
    json_put_int(&w, "schema_version", EVIDENCE_FORMAT);
    json_put_text(&w, "kind", kind);
    json_put_text(&w, "event_time", time.text);
    if (str_ends(name, RUN_SUFFIX))
        json_put_str(&w, "run_id", str_head(name, name.len - strlen(RUN_SUFFIX)));
    json_put_text(&w, "record_id", id);
    json_open(&w, "payload", '{');
    return w;
}

static struct str notice_end(struct arena *arena, struct json_writer *w, const char *damage)
{
    json_close(w, '}');
    json_close(w, '}');
    const struct json *notice = json_reread(w);
    return otlp_record(arena, json_written(w), notice, damage);
}

static struct str damage_notice(struct arena *arena, const struct damage *damage)
{
    struct json_writer w =
        notice_begin(arena, damage->reason ? NOTICE_ACKNOWLEDGED : NOTICE_DAMAGED, damage->file,
                     damage_mark_name(arena, damage),
                     damage->reason ? damage->acknowledged_at : clock_timestamp());
    damage_write(&w, damage);
    json_put_text(&w, "fingerprint", damage->fingerprint.hex);
    return notice_end(arena, &w, damage->what);
}

/* It quotes nothing of the record or of the answer, since either may be what the collector minds.
 */
static struct str refusal_notice(struct arena *arena, const struct cursor_mark *mark)
{
    const char *id = str_format(arena, "%s/%" PRId64 ".refused", mark->name, mark->records);
    struct json_writer w = notice_begin(arena, NOTICE_REFUSED, mark->name, id, clock_timestamp());
    json_put_int(&w, "record", mark->records);
    return notice_end(arena, &w, NULL);
}

/* Sending */

static void settle(struct exporter *e, const struct parcel *parcels, size_t count, bool has_gap)
{
    for (const struct parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        struct cursor_mark *mark = cursor_mark(&e->cursor, parcel->mark.name);
        mark->offset = parcel->mark.offset;
        mark->records = parcel->mark.records;
        mark->has_gap |= has_gap || parcel->mark.has_gap;
    }
}

static struct str request_of(struct exporter *e, struct arena *arena, const struct parcel *parcels,
                             size_t count)
{
    struct json_writer w = otlp_begin(arena, e->resource);
    for (size_t i = 0; i < count; i++)
        if (parcels[i].json.len)
            json_put_raw(&w, NULL, parcels[i].json);
    return otlp_end(&w);
}

/* OTLP forbids sending again what a collector has dropped, and the collector does not say which
 * records those were. So no run in the request counts as wholly exported. */
static void count_taken(struct exporter *e, const struct parcel *parcels, size_t count,
                        const struct delivery *delivery)
{
    int64_t records = 0;
    for (size_t i = 0; i < count; i++)
        records += parcels[i].json.len && !parcels[i].is_notice;
    int64_t rejected = LESSER(delivery->rejected, (int64_t)count);
    struct error said;
    if (rejected) {
        error_set(&said, "the collector rejected %" PRId64 " record%s: %.*s", rejected,
                  plural(rejected), STR_ARG(str_of(delivery->why)));
        terminal_error(&said);
    } else if (str_of(delivery->why).len) {
        error_set(&said, "the collector warns: %.*s", STR_ARG(str_of(delivery->why)));
        terminal_error(&said);
    }
    e->rejected += rejected;
    e->exported += GREATER(records - rejected, 0);
    settle(e, parcels, count, rejected > 0);
}

static int give_up(struct exporter *e, const struct parcel *parcel, const char *why,
                   struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct parcel notice = { .json = refusal_notice(&scratch, &parcel->mark) };
    struct delivery delivery;
    struct str request = request_of(e, &scratch, &notice, 1);
    if (destination_send(&e->destination, &scratch, request, &delivery, err) < 0)
        return -1;
    if (delivery.outcome != DELIVERY_TAKEN)
        return error_set(err, "%s", why);
    if (parcel->is_notice)
        error_set(err, "a notice of damage is not exported: %s", why);
    else
        error_set(err, "log/%s: record %" PRId64 " is not exported, and stays in the log: %s",
                  parcel->mark.name, parcel->mark.records, why);
    terminal_error(err);
    e->rejected++;
    settle(e, parcel, 1, true);
    return 0;
}

static int send_parcels(struct exporter *e, const struct parcel *parcels, size_t count,
                        struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct delivery delivery = { .outcome = DELIVERY_TAKEN };
    struct str request = request_of(e, &scratch, parcels, count);
    if (count > 1 && request.len > e->request_max)
        delivery.outcome = DELIVERY_REFUSED; /* it would be, so it is halved without asking */
    else if (request.len > e->wrapping &&
             destination_send(&e->destination, &scratch, request, &delivery, err) < 0)
        return -1;
    if (delivery.outcome == DELIVERY_TAKEN) {
        count_taken(e, parcels, count, &delivery);
        return 0;
    }
    if (delivery.outcome == DELIVERY_TOO_LARGE)
        e->request_max = LESSER(e->request_max, request.len / 2);
    if (count == 1)
        return give_up(e, parcels, delivery.why, err);
    if (send_parcels(e, parcels, count / 2, err) < 0)
        return -1;
    return send_parcels(e, parcels + count / 2, count - count / 2, err);
}

/* Under the policy's `export_first`, only a saved cursor lets a pruning free a full disk. So room
 * for one is set aside while there is some. */
static void set_room_aside(const struct exporter *e)
{
    AUTO_CLOSE int fd = open(e->spare_path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0)
        posix_fallocate(fd, 0, (off_t)(SPARE_BASE + SPARE_EACH * e->runs.len));
}

static int save_cursor(const struct exporter *e, struct error *err)
{
    if (cursor_save(&e->cursor, e->cursor_path, err) == 0)
        return 0;
    if (!disk_was_full(err) || unlink(e->spare_path) < 0)
        return -1;
    return cursor_save(&e->cursor, e->cursor_path, err);
}

/* The cursor is saved after a failure too, since part of the batch may have been delivered. */
static int send_batch(struct exporter *e, struct error *err)
{
    struct error unsaved;
    if (!e->batch.len)
        return 0;
    int status = send_parcels(e, e->batch.at, e->batch.len, err);
    int saved = save_cursor(e, status < 0 ? &unsaved : err);
    arena_free(&e->batch_arena);
    e->batch = (__typeof__(e->batch)){ 0 };
    e->batch_bytes = 0;
    return status < 0 ? error_suffix(err, "the next export resumes here") : saved;
}

/* A record that is larger than a whole request goes alone, for the collector to judge. */
static int add_parcel(struct exporter *e, struct parcel parcel, struct error *err)
{
    size_t bytes = parcel.json.len + 1;
    if (e->wrapping + e->batch_bytes + bytes > e->request_max && send_batch(e, err) < 0)
        return -1;
    parcel.json = str_copy(&e->batch_arena, parcel.json);
    VEC_ADD(&e->batch_arena, &e->batch, parcel);
    e->batch_bytes += bytes;
    return 0;
}

/* Reading */

/* What cannot be read of a damaged run has been reported by the audit. */
static int export_run(struct exporter *e, const struct exported_run *run, struct error *err)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct cursor_mark mark = *cursor_mark(&e->cursor, run->path);
    struct str line;
    int more = logfile_open(&file, run->path, mark.offset, err);
    while (more >= 0 && (more = logfile_next(&file, &line, err)) > 0) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct json *record;
        mark.offset = file.offset;
        mark.records++;
        struct parcel parcel = { .mark = mark };
        if (record_read(&scratch, line, &record, err) == 0) {
            parcel.json = otlp_record(&scratch, line, record, run->damage);
        } else if (!run->damage) {
            error_prefix(err, "log/%s: record %" PRId64 " is not exported", mark.name,
                         mark.records);
            terminal_error(err);
            e->unreadable++;
            parcel.mark.has_gap = true;
        }
        if (add_parcel(e, parcel, err) < 0)
            return -1;
    }
    bool was_pruned = more < 0 && err->code == ENOENT;
    return more == 0 || was_pruned || (run->damage && err->reason == ERR_MALFORMED) ? 0 : -1;
}

static int export_damage(struct exporter *e, const damage_list *list, struct error *err)
{
    EACH(damage, *list) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct cursor_mark mark = *cursor_mark(&e->cursor, damage_mark_name(&scratch, damage));
        if (mark.offset)
            continue;
        mark.offset = 1;
        if (add_parcel(e, (struct parcel){ damage_notice(&scratch, damage), mark, true }, err) < 0)
            return -1;
    }
    return 0;
}

static int note_run(void *context, const struct audited_run *run, struct error *err)
{
    struct exporter *e = context;
    (void)err;
    if (run->present)
        VEC_ADD(e->arena, &e->runs, { str_dup(e->arena, str_of(run->path)), run->damage.what });
    return 0;
}

/* The audit is over before anything is sent, so a slow collector holds up no pruning. */
static int export_log(struct exporter *e, struct audit *audit, struct error *err)
{
    struct strv marked = { 0 };
    if (audit_log(audit, err) < 0)
        return -1;
    log_print_problems(audit, stderr);
    EACH(run, e->runs)
        strv_add(e->arena, &marked, run->path);
    EACH(damage, audit->problems)
        strv_add(e->arena, &marked, damage_mark_name(e->arena, damage));
    EACH(damage, audit->acknowledged)
        strv_add(e->arena, &marked, damage_mark_name(e->arena, damage));
    if (cursor_load(&e->cursor, e->cursor_path, &marked, err) < 0)
        return -1;
    set_room_aside(e);
    EACH(run, e->runs)
        if (export_run(e, run, err) < 0)
            return -1;
    if (export_damage(e, &audit->problems, err) < 0 ||
        export_damage(e, &audit->acknowledged, err) < 0)
        return -1;
    return send_batch(e, err);
}

static void print_export(const struct exporter *e, enum format format, int64_t damaged)
{
    const char *file = e->destination.file;
    if (format == FORMAT_JSON) {
        struct json_writer w = json_compact(e->arena);
        json_open(&w, NULL, '{');
        json_put_int(&w, "exported", e->exported);
        json_put_int(&w, "rejected", e->rejected);
        json_put_int(&w, "damaged", damaged);
        json_close(&w, '}');
        print_json(&w);
        return;
    }
    printf("Exported %" PRId64 " record%s.\n", e->exported, plural(e->exported));
    if (damaged > e->unreadable)
        puts("The log is DAMAGED, and the export says so.");
    if (e->rejected || (!e->exported && file && !file_exists(file) && file_exists(e->cursor_path)))
        printf("To %s the earlier ones again, delete %s\n", file ? "write" : "send",
               e->cursor_path);
}

/* An export lets `log prune` remove what it has sent, so it must not plainly lose that. */
static int check_output(struct arena *arena, const struct places *places, const char *file,
                        struct error *err)
{
    struct stat st;
    const char *real;
    if (stat(file, &st) == 0 && S_ISCHR(st.st_mode))
        return error_set(
            err, "%s is a device, which keeps no records; give --output a file or a pipe", file);
    if (path_resolve_partly(arena, file, &real, err) == 0 &&
        path_below(real, log_folder(arena, places)))
        return error_set(err, "%s is in the log's own folder; give --output a file outside it",
                         file);
    return 0;
}

int log_export(const struct log_request *request, const char *output, const char *endpoint,
               struct error *err)
{
    struct arena *arena = request->arena;
    const struct places *places = request->places;
    struct error mistake;
    __attribute__((cleanup(exporter_free))) struct exporter e = {
        .arena = arena,
        .resource = otlp_resource(arena, &mistake),
        .request_max = REQUEST_MAX,
        .cursor.arena = arena,
    };
    e.wrapping = request_of(&e, arena, NULL, 0).len;
    if (output)
        e.destination.file = path_tidy(arena, path_from(arena, places->cwd, output));
    else if (collector_find(arena, endpoint, &e.destination.collector, err) < 0)
        return -1;
    if (output && check_output(arena, places, e.destination.file, err) < 0)
        return -1;
    if (mistake.text[0])
        terminal_error(&mistake);

    /* Each destination has a cursor of its own, and a lock that keeps out a second export. */
    struct hash name = sha256_of(str_of(output ? e.destination.file : e.destination.collector.url));
    const char *folder = str_format(arena, "%s/%.16s", export_folder(arena, places), name.hex);
    e.cursor_path = path_join(arena, folder, EXPORT_CURSOR);
    e.spare_path = path_join(arena, folder, "spare");
    if (places_make(places, folder, err) < 0)
        return -1;
    AUTO_CLOSE int lock = dir_lock(folder, LOCK_EX, err);
    struct audit audit = { arena, places, .visit = note_run, .context = &e };
    if (lock < 0 || export_log(&e, &audit, err) < 0)
        return -1;
    int64_t damaged = (int64_t)audit.problems.len + e.unreadable;
    print_export(&e, request->format, damaged);
    return e.rejected || damaged || mistake.text[0] ? STATUS_FINDING : STATUS_CLEAN;
}
