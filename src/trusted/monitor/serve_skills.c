/* The monitor's side of `serve --skills`. */
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "core/message/gateway.h"
#include "core/message/suggestion.h"
#include "trusted/evidence/events.h"
#include "trusted/monitor/monitor.h"
#include "trusted/monitor/serve.h"
#include "trusted/monitor/skill.h"

#define READ_MAX (2 * MIB)
#define LISTED_MAX 2000

struct served_skills {
    struct monitor monitor;
    const struct places *places;
    struct client_identity client;
};

/* One use of one skill, which is one run of the log. It must not move. */
struct skill_use {
    struct subject subject;
    struct evidence log;
    struct launch launch;
    struct open_skill skill;
};

static void use_end(struct skill_use *use)
{
    evidence_seal(&use->log, use->skill.files.len ? "ok" : "failed");
}

#define AUTO_USE __attribute__((cleanup(use_end)))

/* Returns a refusal for the model, or NULL. The cause can hold the name of a file that nobody has
 * approved, so it goes to the log and not into these words. */
static const char *use_begin(struct arena *arena, const struct served_skills *s,
                             struct skill_use *use, const char *name)
{
    struct error err;
    if (subject_find(arena, s->places, name, &use->subject, &err) < 0)
        return "pinlatch: there is no approved skill of that name. list_skills names them.";
    use->launch =
        (struct launch){ .subject = &use->subject, .limits = *s->monitor.limits, .log = &use->log };
    if (evidence_open(&use->log, &use->subject, "serve --skills", &err) < 0)
        return str_format(arena, "pinlatch refused this call: %s. Please tell the user.", err.text);
    use->log.identity.client = s->client;
    if (skill_open(arena, &use->launch, &use->skill, &err) == 0)
        return NULL;
    if (err.reason == ERR_REVOKED) /* these words are the policy's, and an approved pin's */
        return str_format(
            arena, "pinlatch refused the skill %s. Do not work around this. Please tell the user.",
            text_escaped(arena, str_of(err.text)));
    return str_format(
        arena,
        "pinlatch refused the skill \"%s\": it has changed since it was approved, or is not an "
        "approved skill. Do not work around this. Please tell the user, who can run `pinlatch diff "
        "%s`.",
        name, name);
}

static int reply_with(struct tool_output *reply, const char *text, bool failed)
{
    *reply = (struct tool_output){ .failed = failed, .text = str_of(text) };
    return 0;
}

static void list_one(struct json_writer *w, const struct served_skills *s,
                     const struct subject *subject)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_USE struct skill_use use = { .log = EVIDENCE_CLOSED };
    struct pin_state state;
    struct error ignored;
    /* Of a pin that was never accepted, even the name is a stranger's text. */
    if (pin_state_read(&scratch, subject, &state, &ignored) < 0 || !state.accepted ||
        state.accepted->kind != SUBJECT_SKILL)
        return;
    const char *refusal = use_begin(&scratch, s, &use, subject->name);
    json_open(w, NULL, '{');
    json_put_text(w, "name", subject->name);
    json_put_text(w, "description", state.accepted->skill.scan.description);
    if (refusal) {
        json_put_text(w, "refused", refusal);
    } else {
        struct strv scripts = skill_scripts(&scratch, &use.skill);
        json_put_list(w, "scripts", &scripts);
    }
    json_close(w, '}');
}

static int list_skills(void *context, struct arena *arena, const void *request, void *reply,
                       struct error *err)
{
    const struct served_skills *s = context;
    struct json_writer w = json_indented(arena);
    subject_list subjects;
    (void)request;
    if (subjects_list(arena, s->places, &subjects, err) < 0)
        return reply_with(reply, str_format(arena, "pinlatch: %s", err->text), true);
    json_open(&w, NULL, '{');
    json_open(&w, "skills", '[');
    EACH(subject, subjects)
        list_one(&w, s, subject);
    json_close(&w, ']');
    json_close(&w, '}');
    return reply_with(reply, json_written(&w).ptr, false);
}

static int read_skill(void *context, struct arena *arena, const void *request, void *reply,
                      struct error *err)
{
    const struct served_skills *s = context;
    AUTO_USE struct skill_use use = { .log = EVIDENCE_CLOSED };
    const struct skill_read_call *call = request;
    const char *refusal = use_begin(arena, s, &use, call->name);
    const char *path = call->path;
    const struct tree_entry *entry = NULL;
    struct str text;
    if (refusal)
        return reply_with(reply, suggestions_completed(arena, refusal), true);
    const char *const *name = *path ? WORDS(path) : WORDS("SKILL.md", "skill.md", "skill.toml");
    for (; *name && !entry; name++)
        entry = skill_find(arena, &use.skill, s->places, *name);
    if (!entry) {
        struct strv below = { 0 };
        const char *folder = path_tidy(arena, path) + 1;
        EACH(file, use.skill.files)
            if (below.len < LISTED_MAX && (!*folder || path_below(file->path, folder)))
                strv_add(arena, &below, file->path);
        if (below.len && !strstr(path, ".."))
            return reply_with(reply, strv_join(arena, &below, "\n"), false);
        return reply_with(reply, "pinlatch: the skill has no such file. The path . lists them all.",
                          true);
    }
    if ((size_t)entry->size > READ_MAX)
        return reply_with(reply, "pinlatch: that file is too large to be read here.", true);
    int status =
        store_read(arena, s->places, &pin_skill_root(use.skill.pin)->tree, entry, &text, err);
    if (status == 0)
        status = skill_record_use(&use.launch, &use.skill, "file", entry->path, NULL, err);
    if (status < 0)
        return reply_with(reply, str_format(arena, "pinlatch refused this call: %s", err->text),
                          true);
    if (str_find(text, STR("\0")))
        return reply_with(
            reply, "pinlatch: that file is not text. The skill's scripts can open it.", true);
    return reply_with(reply, text_skip_bom(text).ptr, false);
}

static int run_skill(void *context, struct arena *arena, const void *request, void *reply,
                     struct error *err)
{
    const struct served_skills *s = context;
    AUTO_USE struct skill_use use = { .log = EVIDENCE_CLOSED };
    const struct skill_run_call *call = request;
    const char *refusal = use_begin(arena, s, &use, call->name);
    struct run run = { .entry = *call->entry ? call->entry : NULL,
                       .arguments = call->arguments,
                       .command = call->command,
                       .timeout = s->monitor.limits->run,
                       .captured = true,
                       .input = call->input,
                       .abort = s->monitor.worker.channel };
    struct buf remarks = { .arena = arena };
    if (refusal)
        return reply_with(reply, suggestions_completed(arena, refusal), true);
    bool stopped = skill_run(arena, &use.launch, &use.skill, &run, err) < 0;
    if (run.output[1].len) {
        buf_puts(&remarks, "stderr:\n");
        buf_add(&remarks, buf_str(&run.output[1]));
        buf_putc(&remarks, '\n');
    }
    if (stopped)
        buf_printf(&remarks, "pinlatch: %s\n", suggestions_completed(arena, err->text));
    else if (run.status)
        buf_printf(&remarks, "It exited with status %d.\n", run.status);
    EACH(note, run.notes)
        buf_printf(&remarks, "%s\n", *note);
    struct tool_output *output = reply;
    output->failed = stopped || run.status;
    output->text = buf_str(run.output[0].len ? &run.output[0] : &remarks);
    output->remarks = run.output[0].len ? buf_str(&remarks) : STR("");
    return 0;
}

/* The request's arrival has ended the run already. */
static int cancel_skill(void *context, struct arena *arena, const void *request, void *reply,
                        struct error *err)
{
    (void)context, (void)arena, (void)request, (void)reply, (void)err;
    return 0;
}

static int note_client(void *context, struct arena *arena, const void *request, void *reply,
                       struct error *err)
{
    (void)arena, (void)reply, (void)err;
    ((struct served_skills *)context)->client = *(const struct client_identity *)request;
    return 0;
}

static const struct request_row skills_requests[] = {
    { &client_identity_shape, NULL, note_client, .once = true },
    { &skills_list_shape, &tool_output_shape, .answer = list_skills },
    { &skill_read_call_shape, &tool_output_shape, .answer = read_skill },
    { &skill_run_call_shape, &tool_output_shape, .answer = run_skill },
    { &skill_cancel_shape, NULL, .answer = cancel_skill },
    { 0 },
};

int serve_skills(const struct places *places, const struct limits *limits, struct error *err)
{
    struct process none = PROCESS_NONE;
    struct served_skills s = { .places = places };
    struct skills_setup setup = { *limits };
    int fds[] = { STDIN_FILENO, STDOUT_FILENO };
    struct worker_plan plan = { "skills", MSG(skills_setup, &setup), fds,
                                .fd_count = COUNT_OF(fds) };
    s.monitor = (struct monitor){ limits, &none, .has_client = true,
                                  .responder = { skills_requests, .context = &s } };
    if (monitor_run(&s.monitor, plan, err) == 0)
        return 0;
    record_service_failure(places, NULL, "serve --skills", err);
    return -1;
}
