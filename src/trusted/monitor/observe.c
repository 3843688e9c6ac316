#include "trusted/monitor/observe.h"

#include <errno.h>

#include "base/json/diff.h"
#include "confined/gateway/observer.h"
#include "core/mcp/handshake.h"
#include "trusted/launch/subject.h"
#include "trusted/monitor/monitor.h"
#include "trusted/state/logins.h"

#define OLDEST_HANDSHAKE "2024-11-05"
#define CAPTURES_MAX 16

struct capture {
    struct catalog catalog;
    const struct json *document;
};

struct capturing {
    struct arena *arena;
    const struct launch *launch;
    struct verified code;
    bool preview;
    VEC(struct capture) captures;
    int64_t first_took; /* how long the first good start took, in milliseconds */

    /* The start under way. */
    struct observer_setup setup;
    int64_t began;
    bool failed;
    enum failure failure;
    struct error error;
};

static int run_observer(struct monitor *monitor)
{
    struct observer_setup setup = ((const struct capturing *)monitor->context)->setup;
    setup.secrets = monitor->process->secrets;
    setup.roots = monitor->process->roots;
    setup.from_server = monitor->process->output;
    setup.to_server = monitor->process->input;
    setup.monitor = monitor->channel;
    return observer_run(&setup) < 0 ? 2 : 0;
}

/* The observer has rewritten what it read, and from here on that is no worse than a pin file. */
static int take_capture(struct monitor *monitor, struct arena *arena, const struct packet *request,
                        struct packet *reply, struct error *err)
{
    struct capturing *s = monitor->context;
    struct capture capture;
    struct json *document;
    (void)arena, (void)reply;
    if (s->captures.len == CAPTURES_MAX)
        return error_set(err, "the observer sent too many catalogs");
    if (json_read(s->arena, str_copy(s->arena, request->field[FIELD_TEXT]), NULL, &document, err) <
            0 ||
        catalog_read(s->arena, json_get(document, "items"), &capture.catalog, err) < 0)
        return error_prefix(err, "its catalog cannot be read");
    capture.document = document;
    VEC_ADD(s->arena, &s->captures, capture);
    if (!s->first_took)
        s->first_took = clock_now() - s->began + 1;
    return 0;
}

static int take_failure(struct monitor *monitor, struct arena *arena, const struct packet *request,
                        struct packet *reply, struct error *err)
{
    struct capturing *s = monitor->context;
    (void)reply, (void)err;
    s->failed = true;
    s->failure = (enum failure)request->head.verdict;
    error_set(&s->error, "%s", str_dup(arena, request->field[FIELD_TEXT]));
    if (s->failure == FAILURE_ENDED && reaper_wait(&monitor->process->sandbox.reaper, (int)SECONDS))
        error_set(&s->error, "%s before it had answered", process_ending(arena, monitor->process));
    return 0;
}

static void show_progress(struct monitor *monitor)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct capturing *s = monitor->context;
    if (s->launch->progress)
        s->launch->progress(
            str_format(&scratch, "%s: %s the server to list it as a %s client (%ds)",
                       s->launch->subject->name, s->setup.is_remote ? "calling" : "starting",
                       s->setup.revision, (int)((clock_now() - s->began) / SECONDS)));
}

static const struct monitor_role observer_role = {
    .confined = run_observer,
    .tick = show_progress,
    .handlers = { [TELL_CAPTURE] = take_capture, [TELL_FAILURE] = take_failure },
};

/* Fails if the server could not be started or watched. Its own failure is left in `s->failed`. */
static int start_once(struct capturing *s, const char *revision, bool capable, int64_t patience,
                      struct error *err)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    struct monitor monitor = { &observer_role, s, s->launch, &process, .said.arena = s->arena };
    s->setup = (struct observer_setup){ .revision = revision,
                                        .is_remote = s->code.pin->source.url,
                                        .capable = capable,
                                        .patience = patience,
                                        .limits = s->launch->limits };
    s->began = clock_now();
    s->failed = false;
    show_progress(&monitor);
    if (subject_start(s->launch, &(struct start_request){ &s->code, .preview = s->preview },
                      &process, err) < 0 ||
        monitor_run(&monitor, err) < 0)
        return -1;
    if (monitor.interrupted)
        return error_set(err, "interrupted");
    if (process.violation)
        return error_refuse(err, "%s", process.violation);
    if (s->failed && monitor.said.len)
        s->error.detail = secrets_mask(s->arena, &process.secrets, buf_str(&monitor.said)).ptr;
    if (s->failed && process.denied.len)
        error_suffix(&s->error, "it was denied %s, which --net grants",
                     strv_join(s->arena, &process.denied, ", "));
    else if (s->failed && s->failure == FAILURE_ENDED && process.mode != SANDBOX_NONE)
        error_suffix(
            &s->error,
            "in the sandbox it has only its code and its grants (--code, --read, --write, --env)%s",
            s->code.pin->source.cwd
                ? ""
                : ", and starts in its own home unless this folder is granted (--cwd)");
    return 0;
}

static int server_failed(const struct capturing *s, struct error *err)
{
    *err = s->error;
    if (s->failure == FAILURE_LOGIN) {
        err->reason = ERR_LOGIN_REQUIRED;
        logins_note_wanted(s->launch->subject, s->code.pin);
    }
    return error_prefix(err, "the server failed");
}

/* A server may decline a revision, or quit over an old one. It must not hang or talk nonsense. */
static int try_revision(struct capturing *s, const char *revision, bool capable, struct error *err)
{
    if (start_once(s, revision, capable, (int64_t)s->launch->limits.start, err) < 0)
        return -1;
    bool quit_over_it = s->failure == FAILURE_ENDED && strcmp(revision, NEWEST_HANDSHAKE) != 0;
    return s->failed && s->failure != FAILURE_DECLINED && !quit_over_it ? server_failed(s, err) : 0;
}

static bool same_items(const struct capture *a, const struct capture *b)
{
    return json_equal(json_get(a->document, "items"), json_get(b->document, "items"));
}

static int capture_handshakes(struct capturing *s, struct error *err)
{
    if (try_revision(s, NEWEST_HANDSHAKE, false, err) < 0)
        return -1;
    if (!s->captures.len)
        return 0;
    if (try_revision(s, NEWEST_HANDSHAKE, true, err) < 0)
        return -1;
    size_t oldest = s->captures.len;
    if (try_revision(s, OLDEST_HANDSHAKE, false, err) < 0)
        return -1;
    /* The revisions between are worth a start only if the two ends differ. */
    if (s->captures.len > oldest && same_items(&s->captures.at[0], &s->captures.at[oldest]))
        return 0;
    return try_revision(s, "2025-06-18", false, err) < 0
               ? -1
               : try_revision(s, "2025-03-26", false, err);
}

static int capture_all(struct capturing *s, struct error *err)
{
    if (capture_handshakes(s, err) < 0)
        return -1;
    struct error declined = s->error;
    size_t handshakes = s->captures.len;
    /* An older server may meet the probe with silence, and by now we know how fast it starts. */
    int64_t patience = (int64_t)s->launch->limits.start;
    if (s->first_took && !handshake_was_modern(s->code.pin))
        patience = LESSER(patience, 3 * s->first_took + 2 * SECONDS);
    if (start_once(s, MODERN_REVISION, false, patience, err) < 0)
        return -1;
    /* One behind HTTP may meet it with any status at all. */
    bool is_older = s->failure >= FAILURE_UNREACHED && handshakes &&
                    s->captures.len == handshakes && !handshake_was_modern(s->code.pin);
    if (s->failed && s->failure != FAILURE_DECLINED && !is_older)
        return server_failed(s, err);
    s->error = declined;
    return s->captures.len ? 0 : server_failed(s, err);
}

static bool is_in_every_capture(const struct capturing *s, const struct item *item)
{
    EACH(capture, s->captures)
        if (!catalog_forms(&capture->catalog, item->kind, item->name).len)
            return false;
    return true;
}

/* The observer knows the protocol's conditions, and we know those of the launch. */
static void put_conditions(struct json_writer *w, const struct capturing *s,
                           const struct json *capture)
{
    const struct pin *pin = s->code.pin;
    struct strv names = { 0 };
    json_open(w, NULL, '{');
    JSON_EACH(member, capture) {
        json_key(w, member->key);
        json_put(w, NULL, member);
    }
    EACH(grant, pin->grants.of[GRANT_ENV])
        strv_add(s->arena, &names, str_dup(s->arena, variable_name(*grant)));
    EACH(header, pin->source.headers)
        portable_variables(s->arena, *header, &names);
    if (pin->source.url)
        portable_variables(s->arena, pin->source.url, &names);
    json_open(w, "launch", '{');
    json_put_list(w, "envNames", &names);
    json_put_text(w, "envValues", !names.len ? "none" : s->preview ? "placeholder" : "real");
    json_put_text(w, "network",
                  s->preview                                    ? "none"
                  : pin->settings.no_sandbox || pin->source.url ? "full"
                  : pin->grants.of[GRANT_NET].len               ? "granted"
                                                                : "none");
    json_close(w, '}');
    json_close(w, '}');
}

static void combine(const struct capturing *s, struct observation *out)
{
    struct json_writer conditions = json_compact(s->arena);
    *out = (struct observation){ 0 };
    json_open(&conditions, NULL, '[');
    EACH(capture, s->captures) {
        struct catalog fresh = { 0 };
        put_conditions(&conditions, s, json_get(capture->document, "capture"));
        if (!out->version.len)
            out->version = json_string(json_get(capture->document, "version"));
        /* The first capture to have a form decides the order of its members. */
        EACH(item, capture->catalog)
            if (item->doubled || !catalog_match(&out->catalog, item))
                VEC_ADD(s->arena, &fresh, *item);
        EACH(item, fresh) {
            item->offer = is_in_every_capture(s, item) ? OFFER_ALWAYS : OFFER_SOMETIMES;
            VEC_ADD(s->arena, &out->catalog, *item);
        }
        catalog_merge(&out->catalog);
    }
    json_close(&conditions, ']');
    out->captures = json_reread(&conditions);
}

int observe(struct arena *arena, const struct launch *launch, const struct pin *pin, bool preview,
            struct observation *out, struct error *err)
{
    struct capturing s = { .arena = arena, .launch = launch, .preview = preview };
    int status = code_verify(arena, launch, pin, &s.code, err) < 0 ? -1 : capture_all(&s, err);
    if (launch->progress)
        launch->progress(NULL);
    if (status < 0)
        return error_prefix(err, "%s", launch->subject->name);
    combine(&s, out);
    return 0;
}
