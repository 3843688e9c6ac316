#include "trusted/monitor/monitor.h"

#include "core/mcp/handshake.h"
#include "core/message/gateway.h"
#include "trusted/infer/go_run.h"
#include "trusted/monitor/remote.h"
#include "trusted/state/subject_data.h"

#define OLDEST_HANDSHAKE "2024-11-05"
#define CAPTURES_MAX 16
#define GO_PATIENCE 10  /* times the `start` limit */
#define LISTINGS_MAX 24 /* in one start: four kinds, three tries, two sets of capabilities */

struct capture {
    struct catalog catalog;
    const struct json *items;
    const char *requested;
    struct str negotiated, version;
    bool capable;
    size_t pages;
};

struct capturing {
    struct arena *arena;
    const struct launch *launch;
    const struct pin *pin;
    const struct verified *code;
    bool preview;
    VEC(struct capture) captures;
    int64_t first_took; /* how long the first good start took, in milliseconds */

    /* The start under way. */
    struct observer_setup setup;
    struct process *process;
    int64_t began;
    bool failed;
    enum server_fault fault;
    struct error error;
};

/* The observer is not trusted, so the catalog is read strictly and digested here, as a pin is. */
static int answer_capture(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct capturing *s = context;
    const struct catalog_capture *sent = request;
    struct capture capture = { .requested = s->setup.revision,
                               .negotiated = str_copy(s->arena, sent->negotiated),
                               .version = str_copy(s->arena, sent->version),
                               .capable = sent->capable,
                               .pages = sent->pages };
    struct json *items;
    (void)arena, (void)reply;
    if (s->captures.len == CAPTURES_MAX)
        return error_set(err, "the observer sent too many catalogs");
    if (json_read(s->arena, str_copy(s->arena, sent->items), NULL, &items, err) < 0)
        return error_prefix(err, "its catalog cannot be read");
    if (catalog_read(s->arena, items, &capture.catalog, err) < 0)
        return error_prefix(err, "its catalog cannot be read");
    capture.items = items;
    VEC_ADD(s->arena, &s->captures, capture);
    if (!s->first_took)
        s->first_took = clock_now() - s->began + 1;
    return 0;
}

static int answer_failure(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct capturing *s = context;
    const struct observer_failure *failure = request;
    (void)reply, (void)err;
    s->failed = true;
    s->fault = failure->fault;
    error_set(&s->error, "%s", failure->text);
    if (s->fault == SERVER_ENDED && process_wait(s->process, (int)SECONDS))
        error_set(&s->error, "%s before it had answered", process_ending(arena, s->process));
    return 0;
}

static const struct request_row observer_requests[] = {
    { &catalog_capture_shape, NULL, .answer = answer_capture },
    { &observer_failure_shape, NULL, answer_failure, .once = true },
    { 0 },
};

static void show_progress(void *context)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct capturing *s = context;
    if (s->launch->progress)
        s->launch->progress(
            str_format(&scratch, "%s: %s the server to list it as a %s client (%ds)",
                       s->launch->subject->name, s->setup.is_remote ? "calling" : "starting",
                       s->setup.revision, (int)((clock_now() - s->began) / SECONDS)));
}

/* A server that is granted its key still fails without one, and more grants would not help. */
static void name_unset_variables(struct capturing *s)
{
    struct strv passed = { 0 };
    struct strv unset = { 0 };
    EACH(grant, s->pin->grants.of[GRANT_ENV])
        if (!grant->value)
            strv_add(s->arena, &passed, grant->name);
    EACH(grant, s->pin->grants.of[GRANT_SECRET])
        strv_add(s->arena, &passed, grant->secret->variable);
    EACH(name, passed) {
        const char *value = machine_variable(&s->launch->subject->machine, *name);
        if (!value || !*value)
            strv_add_once(s->arena, &unset, *name);
    }
    if (unset.len)
        error_suffix(&s->error, "it is granted %s, which you have not set here",
                     strv_join(s->arena, &unset, ", "));
}

/* Fails if the server could not be started or watched. Its own failure is left in `s->failed`. */
static int start_once(struct capturing *s, const char *revision, bool capable, int64_t patience,
                      struct error *err)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    struct reach reach = { 0 };
    struct start_request request = { s->code, .reach = &reach };
    const struct limits *limits = &s->launch->limits;
    struct monitor monitor = { limits, &process, .responder = { observer_requests, .context = s },
                               .tick = show_progress, .said.arena = s->arena };
    s->setup = (struct observer_setup){ .revision = revision,
                                        .is_remote = pin_is_remote(s->pin),
                                        .capable = capable,
                                        .patience = patience,
                                        .limits = *limits };
    s->began = clock_now();
    s->failed = false;
    show_progress(s);
    if (server_start(s->launch, &request, &process, err) < 0)
        return -1;
    s->setup.secrets = process.secrets;
    s->setup.roots = reach.roots;
    int fds[] = { process.output, process.input };
    size_t time = LESSER(limits->start, INT32_MAX) +
                  LESSER(limits->listing, INT32_MAX / LISTINGS_MAX) * LISTINGS_MAX;
    struct worker_plan plan = { "observer", MSG(observer_setup, &s->setup), fds, COUNT_OF(fds),
                                .processor = (int64_t)time };
    s->process = &process;
    int status = monitor_run(&monitor, plan, err);
    s->process = NULL;
    if (status < 0)
        return -1;

    const char *no_cwd = ", and starts in its own home unless this folder is granted (--cwd)";
    if (monitor.interrupted)
        return error_set(err, "interrupted");
    if (process_verdict(&process, err) < 0)
        return -1;
    if (s->failed && monitor.said.len)
        s->error.detail = secrets_mask(s->arena, &process.secrets, buf_str(&monitor.said)).ptr;
    if (s->failed && s->fault == SERVER_ENDED)
        name_unset_variables(s);
    /* A review names the grants that would mend what the server was denied. */
    if (s->failed && s->fault == SERVER_ENDED && process_is_confined(&process) &&
        !process.denials.hosts.len)
        error_suffix(&s->error,
                     "in the sandbox it has only its code and its grants (--code, --read, "
                     "--write, --env)%s",
                     s->pin->source.cwd ? "" : no_cwd);
    return 0;
}

static int server_failed(const struct capturing *s, struct error *err)
{
    *err = s->error;
    if (s->fault == SERVER_WANTS_LOGIN) {
        err->reason = ERR_LOGIN_REQUIRED;
        logins_note_wanted(s->launch->subject, s->pin);
    }
    return error_prefix(err, "the server failed");
}

/* `go run` has yet to compile its standard library and its dependencies. Later starts find those in
 * its private home. */
static int64_t start_patience(const struct capturing *s)
{
    size_t limit = s->launch->limits.start;
    bool compiles = go_run_read(&s->pin->source.command).package;
    return (int64_t)(compiles ? LESSER(limit, INT32_MAX) * GO_PATIENCE : limit);
}

/* A server may decline a revision. Over an older one, or over a capability, it may also quit or
 * give an HTTP error. It must not hang over a revision, or talk nonsense. */
static int try_revision(struct capturing *s, const char *revision, bool capable, struct error *err)
{
    if (start_once(s, revision, capable, start_patience(s), err) < 0)
        return -1;
    bool is_first = !capable && strcmp(revision, NEWEST_HANDSHAKE) == 0;
    bool quit_over_it = !is_first && (s->fault == SERVER_ENDED || s->fault == SERVER_UNREACHED);
    return s->failed && s->fault != SERVER_DECLINED && !quit_over_it ? server_failed(s, err) : 0;
}

static int capture_handshakes(struct capturing *s, struct error *err)
{
    /* Newest first. Some servers answer one that they lack with an error, where they should offer
     * another, and a client of their own age can still use them. */
    static const char *const revisions[] = { NEWEST_HANDSHAKE, "2025-06-18", "2025-03-26",
                                             OLDEST_HANDSHAKE };
    const size_t last = COUNT_OF(revisions) - 1;
    size_t next = 0;
    struct error first = { 0 };
    do {
        if (try_revision(s, revisions[next], false, err) < 0)
            return -1;
        if (next++ == 0)
            first = s->error;
    } while (!s->captures.len && next <= last);
    if (!s->captures.len) {
        s->error = first;
        return 0;
    }
    if (try_revision(s, revisions[next - 1], true, err) < 0)
        return -1;
    if (next > last)
        return 0;
    size_t oldest = s->captures.len;
    if (try_revision(s, revisions[last], false, err) < 0)
        return -1;
    /* The revisions between are worth a start only if the two ends differ. */
    if (s->captures.len > oldest &&
        json_equal(s->captures.at[0].items, s->captures.at[oldest].items))
        return 0;
    for (; next < last; next++)
        if (try_revision(s, revisions[next], false, err) < 0)
            return -1;
    return 0;
}

static int capture_all(struct capturing *s, struct error *err)
{
    if (capture_handshakes(s, err) < 0)
        return -1;
    struct error declined = s->error;
    size_t handshakes = s->captures.len;
    /* An older server may meet the probe with silence, and by now we know how fast it starts. */
    int64_t patience = (int64_t)s->launch->limits.start;
    if (s->first_took && !handshake_was_modern(s->pin))
        patience = LESSER(patience, 3 * s->first_took + 2 * SECONDS);
    if (start_once(s, MODERN_REVISION, false, patience, err) < 0)
        return -1;
    /* An older server behind HTTP may meet the probe with any status at all. */
    bool is_older = s->fault >= SERVER_UNREACHED && handshakes && s->captures.len == handshakes &&
                    !handshake_was_modern(s->pin);
    if (s->failed && s->fault != SERVER_DECLINED && !is_older)
        return server_failed(s, err);
    s->error = declined;
    return s->captures.len ? 0 : server_failed(s, err);
}

static void put_conditions(struct json_writer *w, const struct capturing *s,
                           const struct capture *capture)
{
    const struct pin *pin = s->pin;
    struct strv names = { 0 };
    json_open(w, NULL, '{');
    json_put_text(w, "transport", pin->source.url ? "http" : "stdio");
    json_open(w, "protocol", '{');
    json_put_text(w, "requested", capture->requested);
    json_put_str(w, "negotiated", capture->negotiated);
    json_close(w, '}');
    json_open(w, "pages", '{');
    json_put_int(w, "read", (int64_t)capture->pages);
    json_put_bool(w, "complete", true);
    json_close(w, '}');
    json_put_raw(w, "clientCapabilities",
                 capture->capable
                     ? STR("[\"elicitation\",\"extensions\",\"roots\",\"sampling\",\"tasks\"]")
                     : STR("[]"));

    EACH(grant, pin->grants.of[GRANT_ENV])
        strv_add(s->arena, &names, grant->name);
    EACH(grant, pin->grants.of[GRANT_SECRET])
        strv_add_once(s->arena, &names, grant->secret->variable);
    EACH(header, pin->source.headers)
        portable_variables(s->arena, *header, &names);
    if (pin_is_remote(pin))
        portable_variables(s->arena, pin->source.url, &names);
    json_open(w, "launch", '{');
    json_put_list(w, "envNames", &names);
    const char *values = s->preview ? "placeholder" : "real";
    json_put_text(w, "envValues", names.len ? values : "none");
    const char *network = grants_hosts(s->arena, &pin->grants).len ? "granted" : "none";
    if (pin->settings.no_sandbox || pin_is_remote(pin))
        network = "full";
    json_put_text(w, "network", s->preview ? "none" : network);
    json_close(w, '}');
    json_close(w, '}');
}

int observe(struct arena *arena, const struct launch *launch, const struct pin *pin, bool preview,
            struct observation *out, struct error *err)
{
    struct capturing s = { .arena = arena, .launch = launch, .pin = pin, .preview = preview };
    int status = (preview ? verify_preview : verify_confirmed)(arena, launch, pin, &s.code, err);
    if (status == 0)
        status = capture_all(&s, err);
    if (launch->progress)
        launch->progress(NULL);
    if (status < 0)
        return error_prefix(err, "%s", launch->subject->name);

    struct json_writer conditions = json_compact(arena);
    *out = (struct observation){ 0 };
    json_open(&conditions, NULL, '[');
    EACH(capture, s.captures) {
        struct catalog fresh = { 0 };
        put_conditions(&conditions, &s, capture);
        if (!out->version.len)
            out->version = capture->version;
        /* The first capture to have a form decides the order of its members. */
        EACH(item, capture->catalog)
            if (item->doubled || !catalog_match(&out->catalog, item))
                VEC_ADD(arena, &fresh, *item);
        EACH(item, fresh) {
            item->offer = OFFER_ALWAYS;
            EACH(other, s.captures)
                if (!catalog_forms(&other->catalog, item->kind, item->name).len)
                    item->offer = OFFER_SOMETIMES;
            VEC_ADD(arena, &out->catalog, *item);
        }
        catalog_merge(&out->catalog);
    }
    json_close(&conditions, ']');
    out->captures = json_reread(&conditions);
    return 0;
}
