#include "app/check/refusals.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "core/client/table.h"
#include "trusted/evidence/logfile.h"

#define RUNS_MAX 2000
#define TEXT_MAX 400
#define REFUSALS_MAX 50

static const char *member(struct arena *arena, const struct json *object, const char *key)
{
    return str_dup(arena, text_clip(record_text(object, key), TEXT_MAX));
}

static struct refusal refusal_of(struct arena *arena, const struct json *record)
{
    const struct json *payload = json_get(record, "payload");
    struct str kind = record_text(record, "kind");
    struct refusal refusal = { member(arena, record, "event_time"),
                               member(arena, record, "subject"),
                               member(arena, payload, "tool_name"),
                               member(arena, payload, "reason"), 1 };
    int64_t port;
    if (json_integer(json_get(payload, "port"), &port))
        refusal.what = str_format(arena, "%s:%" PRId64, member(arena, payload, "host"), port);
    else if (json_get(payload, "host"))
        refusal.what = member(arena, payload, "host");
    else if (json_get(payload, "path"))
        refusal.what = member(arena, payload, "path");
    struct str source = kind;
    if (!*refusal.what && str_next(&kind, '.', &source))
        refusal.what = str_dup(arena, source);
    return refusal;
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(((const struct refusal *)b)->time, ((const struct refusal *)a)->time);
}

static void add_refusal(struct arena *arena, struct refusals *refusals, struct refusal refusal)
{
    EACH(known, refusals->latest) {
        if (strcmp(known->subject, refusal.subject) != 0 ||
            strcmp(known->what, refusal.what) != 0 || strcmp(known->why, refusal.why) != 0)
            continue;
        known->count++;
        known->time = newest_first(known, &refusal) > 0 ? refusal.time : known->time;
        VEC_SORT(&refusals->latest, newest_first);
        return;
    }
    VEC_ADD(arena, &refusals->latest, refusal);
    VEC_SORT(&refusals->latest, newest_first);
    refusals->latest.len = LESSER(refusals->latest.len, (size_t)REFUSALS_MAX);
}

static bool is_ours(const struct json *start, const subject_list *subjects)
{
    struct str project = record_text(json_get(start, "payload"), "project");
    EACH(subject, *subjects)
        if (str_is(record_text(start, "subject"), subject->name) &&
            str_is(project, subject->project))
            return true;
    return false;
}

static void read_run(struct arena *arena, const char *path, const subject_list *subjects,
                     struct refusals *out)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct error err = { 0 };
    struct str line;
    int more = logfile_open(&file, path, 0, &err);
    for (bool first = true; more >= 0 && (more = logfile_next(&file, &line, &err)) > 0;
         first = false) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct json *record;
        /* Most lines can be ruled out without the cost of reading them as JSON. */
        if (!first && !str_find(line, STR("\"deny\"")) && !str_find(line, STR(".refused\"")))
            continue;
        if (record_read(&scratch, line, &record, &err) < 0)
            out->damaged = true;
        else if (first && !is_ours(record, subjects))
            return;
        else if (record_is_refusal(record))
            add_refusal(arena, out, refusal_of(arena, record));
    }
    out->damaged = out->damaged || (more < 0 && err.code != ENOENT);
}

struct refusals refusals_recent(struct arena *arena, const struct inventory *inventory)
{
    struct refusals refusals = { 0 };
    subject_list subjects = { 0 };
    struct subject hook;
    struct strv runs = { 0 };
    struct error ignored;
    EACH(overview, inventory->pinned)
        VEC_ADD(arena, &subjects, *overview->subject);
    EACH(client, all_clients)
        if (client->hook &&
            subject_place(arena, inventory->places, client->name, &hook, &ignored) == 0)
            VEC_ADD(arena, &subjects, hook);
    refusals.damaged = log_runs(arena, inventory->places, &runs, &ignored) < 0;
    for (size_t i = runs.len - LESSER(runs.len, (size_t)RUNS_MAX); i < runs.len; i++)
        read_run(arena, runs.at[i], &subjects, &refusals);
    return refusals;
}
