#include "trusted/evidence/ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "trusted/evidence/chain.h"

static const char *const event_names[LEDGER_EVENTS] = {
    [LEDGER_START] = "run.start",
    [LEDGER_END] = "run.end",
    [LEDGER_PRUNED] = "run.pruned",
};

const char *ledger_path(struct arena *arena, const struct places *places)
{
    return path_join(arena, log_folder(arena, places), "ledger");
}

int ledger_append(const struct places *places, const struct ledger_entry *entry, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = ledger_path(&scratch, places);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return error_errno(err, "cannot open the evidence ledger %s", path);
    __attribute__((cleanup(chain_close))) struct chain ledger = { .fd = -1 };
    if (chain_open(&ledger, fd_take(&fd), path, err) < 0)
        return -1;
    struct json_writer w = chain_begin(&ledger);
    json_put_int(&w, "schema_version", EVIDENCE_FORMAT);
    json_put_text(&w, "kind", event_names[entry->event]);
    json_put_str(&w, "run_id", entry->run_id);
    json_put_text(&w, "event_time", clock_timestamp().text);
    json_put_int(&w, "records", entry->records);
    json_put_text(&w, "head", entry->head.hex);
    chain_end(&ledger, &w);
    if (chain_flush(&ledger) < 0)
        return error_errno(err, "cannot write the evidence ledger %s", path);
    return 0;
}

int ledger_sync(const struct places *places, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = ledger_path(&scratch, places);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || fdatasync(fd) < 0)
        return error_errno(err, "cannot sync %s", path);
    return 0;
}

bool ledger_entry_parse(struct str line, struct ledger_entry *out)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    struct json *entry;
    if (record_read(&scratch, line, &entry, &ignored) < 0)
        return false;

    /* Other readers only peek at the id, so both ways of reading must name the same run. */
    struct str id = record_peek(line, "run_id");
    if (!str_equal(id, record_text(entry, "run_id")))
        return false;
    if (!id.len || id.len >= RUN_ID_SIZE || !str_only(id, ALPHANUMERIC "-"))
        return false;

    *out = (struct ledger_entry){ .run_id = id };
    while (!str_is(record_text(entry, "kind"), event_names[out->event]))
        if (++out->event == LEDGER_EVENTS)
            return false;
    return json_integer(json_get(entry, "records"), &out->records) &&
           hash_parse(record_text(entry, "head"), &out->head);
}
