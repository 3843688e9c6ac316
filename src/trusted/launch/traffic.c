#include "trusted/launch/traffic.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "trusted/evidence/events.h"

/* A process may be this many records ahead of one for each RECORD_COST: for a connection to get a
 * record of its own, for an open connection to get another, and for periods to stay short. */
#define RECORD_COST (10 * SECONDS)
#define OWN_RECORDS 200
#define FURTHER_RECORDS 100
#define SHORT_PERIOD_RECORDS 1000

/* Every time zone's midnight is at the end of a period. */
#define SHORT_PERIOD (15 * SECONDS)
#define LONG_PERIOD (15 * MINUTES)

#define OPEN_PATIENCE SECONDS /* for a connection to close, before it is recorded as it stands */
#define NOTABLE_BYTES                                                                              \
    (4 * KIB)         /* fewer, on a connection that is on record, wait to be gathered             \
                       */
#define NAMED_MAX 32  /* hosts that a period gathers by name; the rest go by group */
#define GROUPS_MAX 64 /* tallies, those included, beyond which the rest go under * */

int traffic_add_meter(struct traffic *traffic, enum meter_owner owner, struct error *err)
{
    AUTO_CLOSE int fd = os_memory_file("meter");
    if (fd < 0 || ftruncate(fd, sizeof(struct meter)) < 0 ||
        !(traffic->meters[owner].shared = os_map_shared(fd, sizeof(struct meter)))) {
        error_errno(err, "cannot set up the counting of its traffic");
        if (err->code == EFBIG)
            error_advise(err,
                         "that takes a file in memory, so raise `ulimit -f` to at least %zu KiB",
                         (sizeof(struct meter) + KIB - 1) / KIB);
        return -1;
    }
    return fd_take(&fd);
}

/* A host's name comes in lower case, so a secret in the name would be in lower case too. */
const char *host_masked(struct arena *arena, const secret_list *secrets, const char *host)
{
    secret_list folded = { 0 };
    EACH(secret, *secrets)
        VEC_ADD(arena, &folded, { secret->name, ascii_lowered(arena, secret->value) });
    return secrets_mask(arena, &folded, str_of(host)).ptr;
}

static int64_t records_ahead(const struct traffic *traffic, int64_t now)
{
    return (traffic->spent_until - now) / RECORD_COST;
}

static struct tally *add_tally(struct traffic *traffic, struct tally tally, int64_t now)
{
    traffic->spent_until = GREATER(traffic->spent_until, now) + RECORD_COST;
    VEC_ADD(&traffic->arena, &traffic->tallies, tally);
    return &traffic->tallies.at[traffic->tallies.len - 1];
}

/* Finds or adds the tally for `wanted` among those with no slot. NULL if there is none for it, and
 * there are `room` of them already. */
static struct tally *gather(struct traffic *traffic, const struct tally *wanted, size_t room,
                            int64_t now)
{
    size_t others = 0;
    EACH(tally, traffic->tallies) {
        if (tally->slot)
            continue;
        if (tally->is_inbound == wanted->is_inbound && tally->label.port == wanted->label.port &&
            strcmp(tally->label.host, wanted->label.host) == 0)
            return tally;
        others++;
    }
    return others < room ? add_tally(traffic, *wanted, now) : NULL;
}

static struct tally *tally_for(struct traffic *traffic, const struct meter_slot *slot,
                               const struct meter_reading *reading, bool is_inbound, int64_t now)
{
    struct tally wanted = { reading->label, .is_inbound = is_inbound, .due = NEVER };
    EACH(tally, traffic->tallies)
        if (tally->slot == slot)
            return tally;

    int64_t ahead = records_ahead(traffic, now);
    bool is_notable = reading->counts.sent + reading->counts.received >= NOTABLE_BYTES;
    if (reading->counts.connections || reading->has_closed
            ? ahead < OWN_RECORDS
            : is_notable && ahead < FURTHER_RECORDS) {
        wanted.slot = slot;
        wanted.due = now + OPEN_PATIENCE;
        return add_tally(traffic, wanted, now);
    }

    struct tally *tally = gather(traffic, &wanted, NAMED_MAX, now);
    if (tally)
        return tally;
    wanted.label.port = 0;
    memcpy(wanted.label.host, wanted.label.group, sizeof(wanted.label.host));
    tally = gather(traffic, &wanted, GROUPS_MAX, now);
    if (tally)
        return tally;
    memcpy(wanted.label.host, "*", 2);
    return gather(traffic, &wanted, SIZE_MAX, now);
}

static void read_meter(struct traffic *traffic, enum meter_owner owner,
                       const struct traffic_look *look)
{
    struct traffic_meter *meter = &traffic->meters[owner];
    uint64_t used = meter->shared ? meter->shared->used : 0;
    while (meter->marks.len < LESSER(used, METER_SLOTS))
        VEC_ADD(&traffic->arena, &meter->marks, { .open = 0 });
    for (size_t i = 0; i < meter->marks.len; i++) {
        struct meter_slot *slot = &meter->shared->slots[i];
        struct meter_reading reading;
        if (!meter_read(slot, &meter->marks.at[i], look->now, look->is_final, &reading))
            continue;
        struct tally *tally = tally_for(traffic, slot, &reading, owner == METER_PUBLISH, look->now);
        meter_counts_add(&tally->counts, &reading.counts);
        tally->seen_at = look->moment;
        if (tally->slot && reading.has_closed)
            tally->due = 0;
    }
}

static void write_tally(const struct tally *tally, const struct traffic_look *look)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct connection_record record = { host_masked(&scratch, look->secrets, tally->label.host),
                                        tally->label.port,
                                        tally->is_inbound,
                                        look->is_installer,
                                        tally->counts,
                                        tally->seen_at };
    /* The publisher relays to the subject, so what it sends is what the subject receives. */
    if (tally->is_inbound) {
        record.counts.sent = tally->counts.received;
        record.counts.received = tally->counts.sent;
    }
    record_connection(look->log, &record);
}

static void write_due(struct traffic *traffic, const struct traffic_look *look, int64_t until)
{
    size_t kept = 0;
    EACH(tally, traffic->tallies) {
        if (tally->due > until)
            traffic->tallies.at[kept++] = *tally;
        else if (look->log)
            write_tally(tally, look);
    }
    traffic->tallies.len = kept;
}

void traffic_record(struct traffic *traffic, const struct traffic_look *look)
{
    /* The time of day may also have been set back. */
    int64_t time = look->moment / 1000;
    if (time >= traffic->period_end || time < traffic->period_end - traffic->period) {
        bool is_quiet = records_ahead(traffic, look->now) < SHORT_PERIOD_RECORDS;
        write_due(traffic, look, NEVER);
        traffic->period = is_quiet ? SHORT_PERIOD : LONG_PERIOD;
        traffic->period_end = (time / traffic->period + 1) * traffic->period;
    }
    for (enum meter_owner owner = 0; owner < METER_OWNERS; owner++)
        read_meter(traffic, owner, look);
    write_due(traffic, look, look->is_final ? NEVER : look->now);
}

void traffic_free(struct traffic *traffic)
{
    for (enum meter_owner owner = 0; owner < METER_OWNERS; owner++)
        if (traffic->meters[owner].shared)
            munmap(traffic->meters[owner].shared, sizeof(struct meter));
    arena_free(&traffic->arena);
    *traffic = (struct traffic){ 0 };
}
