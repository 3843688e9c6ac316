#include "trusted/evidence/ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "trusted/evidence/chain.h"

const char *ledger_path(struct arena *arena, const struct places *places)
{
    return path_join(arena, log_folder(arena, places), "ledger");
}

int ledger_append(const struct places *places, const char *kind, const char *run_id,
                  int64_t records, const struct hash *head, struct error *err)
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
    json_put_text(&w, "kind", kind);
    json_put_text(&w, "run_id", run_id);
    json_put_text(&w, "event_time", clock_timestamp().text);
    json_put_int(&w, "records", records);
    json_put_text(&w, "head", head->hex);
    chain_end(&ledger, &w);
    return chain_flush(&ledger) < 0 ? error_errno(err, "cannot write the evidence ledger %s", path)
                                    : 0;
}

int ledger_sync(const struct places *places, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = ledger_path(&scratch, places);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 || fdatasync(fd) < 0 ? error_errno(err, "cannot sync %s", path) : 0;
}
