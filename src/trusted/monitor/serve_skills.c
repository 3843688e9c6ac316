#include "trusted/monitor/serve_skills.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "confined/gateway/skills.h"
#include "trusted/monitor/monitor.h"
#include "trusted/monitor/run.h"

#define READ_MAX (2 * MIB)
#define LISTED_MAX 2000

/* One use of one skill, which is one run of the log. It must not move. */
struct use {
    struct subject subject;
    struct evidence log;
    struct launch launch;
    struct open_skill skill;
};

static void use_end(struct use *use)
{
    evidence_seal(&use->log, use->skill.files.len ? "ok" : "failed");
}

#define AUTO_USE __attribute__((cleanup(use_end)))

/* Returns a refusal for the model, or NULL. The cause can hold the name of a file that nobody has
 * approved, so it goes to the log and not into these words. */
static const char *use_begin(struct arena *arena, const struct monitor *monitor, struct use *use,
                             const char *name)
{
    struct error err;
    if (subject_find(arena, monitor->context, name, &use->subject, &err) < 0)
        return "pinlatch: there is no approved skill of that name. list_skills names them.";
    use->launch = (struct launch){ .subject = &use->subject,
                                   .limits = monitor->launch->limits,
                                   .log = &use->log };
    if (evidence_open(&use->log, &use->subject, "serve --skills", &err) < 0)
        return str_format(arena, "pinlatch refused this call: %s. Please tell the user.", err.text);
    if (skill_open(arena, &use->launch, &use->skill, &err) == 0)
        return NULL;
    return str_format(
        arena,
        "pinlatch refused the skill \"%s\": it has changed since it was approved, or is not an "
        "approved skill. Do not work around this. Please tell the user, who can run `pinlatch diff "
        "%s`.",
        name, name);
}

static int reply_with(struct packet *reply, const char *text, bool failed)
{
    reply->field[FIELD_TEXT] = str_of(text);
    reply->head.verdict = failed;
    return 0;
}

/* A field with a NUL in it names nothing. */
static const char *field_text(struct arena *arena, const struct packet *request, enum field field)
{
    return str_find(request->field[field], STR("\0")) ? "\n"
                                                      : str_dup(arena, request->field[field]);
}

static void list_one(struct json_writer *w, const struct monitor *monitor,
                     const struct subject *subject)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_USE struct use use = { .log = EVIDENCE_CLOSED };
    struct pin_state state;
    struct error ignored;
    /* Of a pin that was never accepted, even the name is a stranger's text. */
    if (pin_state_read(&scratch, subject, &state, &ignored) < 0 || !state.accepted ||
        state.accepted->kind != SUBJECT_SKILL)
        return;
    const char *refusal = use_begin(&scratch, monitor, &use, subject->name);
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

static int list_skills(struct monitor *monitor, struct arena *arena, const struct packet *request,
                       struct packet *reply, struct error *err)
{
    struct json_writer w = json_indented(arena);
    subject_list subjects;
    (void)request;
    if (subjects_list(arena, monitor->context, &subjects, err) < 0)
        return reply_with(reply, str_format(arena, "pinlatch: %s", err->text), true);
    json_open(&w, NULL, '{');
    json_open(&w, "skills", '[');
    EACH(subject, subjects)
        list_one(&w, monitor, subject);
    json_close(&w, ']');
    json_close(&w, '}');
    return reply_with(reply, json_written(&w).ptr, false);
}

static struct strv files_below(struct arena *arena, const struct tree *files, const char *folder)
{
    struct strv paths = { 0 };
    folder = path_tidy(arena, folder) + 1;
    EACH(entry, *files)
        if (paths.len < LISTED_MAX && (!*folder || path_below(entry->path, folder)))
            strv_add(arena, &paths, entry->path);
    return paths;
}

static int read_skill(struct monitor *monitor, struct arena *arena, const struct packet *request,
                      struct packet *reply, struct error *err)
{
    AUTO_USE struct use use = { .log = EVIDENCE_CLOSED };
    const struct places *places = monitor->context;
    const char *refusal = use_begin(arena, monitor, &use, field_text(arena, request, FIELD_NAME));
    const char *path = field_text(arena, request, FIELD_DETAIL);
    const struct tree_entry *entry = NULL;
    struct str text;
    if (refusal)
        return reply_with(reply, refusal, true);
    for (const char *const *name = *path ? WORDS(path)
                                         : WORDS("SKILL.md", "skill.md", "skill.toml");
         *name && !entry; name++)
        entry = skill_find(arena, &use.skill, places, *name);
    if (!entry) {
        struct strv below =
            strstr(path, "..") ? (struct strv){ 0 } : files_below(arena, &use.skill.files, path);
        return reply_with(reply,
                          below.len
                              ? strv_join(arena, &below, "\n")
                              : "pinlatch: the skill has no such file. The path . lists them all.",
                          !below.len);
    }
    if ((size_t)entry->size > READ_MAX)
        return reply_with(reply, "pinlatch: that file is too large to be read here.", true);
    if (store_read(arena, places, &pin_skill_root(use.skill.code.pin)->tree, entry, &text, err) <
            0 ||
        skill_record_use(&use.launch, &use.skill, "file", entry->path, NULL, err) < 0)
        return reply_with(reply, str_format(arena, "pinlatch refused this call: %s", err->text),
                          true);
    if (str_find(text, STR("\0")))
        return reply_with(
            reply, "pinlatch: that file is not text. The skill's scripts can open it.", true);
    return reply_with(reply, text_skip_bom(text).ptr, false);
}

static int run_skill(struct monitor *monitor, struct arena *arena, const struct packet *request,
                     struct packet *reply, struct error *err)
{
    AUTO_USE struct use use = { .log = EVIDENCE_CLOSED };
    const char *refusal = use_begin(arena, monitor, &use, field_text(arena, request, FIELD_NAME));
    const char *entry = field_text(arena, request, FIELD_DETAIL);
    struct run run = { .entry = *entry ? entry : NULL,
                       .timeout = monitor->launch->limits.run,
                       .captured = true,
                       .input = request->field[FIELD_TEXT],
                       .abort = monitor->channel };
    struct buf remarks = { .arena = arena };
    if (refusal)
        return reply_with(reply, refusal, true);
    for (struct str rest = request->field[FIELD_ARGUMENTS], word; str_next(&rest, '\0', &word);)
        strv_add(arena, &run.arguments, str_dup(arena, word));
    bool stopped = skill_run(arena, &use.launch, &use.skill, &run, err) < 0;
    if (run.output[1].len) {
        buf_puts(&remarks, "stderr:\n");
        buf_add(&remarks, buf_str(&run.output[1]));
        buf_putc(&remarks, '\n');
    }
    if (stopped)
        buf_printf(&remarks, "pinlatch: %s\n", err->text);
    else if (run.status)
        buf_printf(&remarks, "It exited with status %d.\n", run.status);
    EACH(hint, run.hints)
        buf_printf(&remarks, "pinlatch, for the user: %s\n", *hint);
    reply->head.verdict = stopped || run.status;
    reply->field[FIELD_TEXT] = buf_str(&run.output[0]);
    reply->field[run.output[0].len ? FIELD_DETAIL : FIELD_TEXT] = buf_str(&remarks);
    return 0;
}

/* Its arrival has ended the run already. */
static int take_cancel(struct monitor *monitor, struct arena *arena, const struct packet *request,
                       struct packet *reply, struct error *err)
{
    (void)monitor, (void)arena, (void)request, (void)reply, (void)err;
    return 0;
}

static int run_server(struct monitor *monitor)
{
    return skills_server_run(STDIN_FILENO, STDOUT_FILENO, monitor->channel,
                             &monitor->launch->limits) < 0
               ? 2
               : 0;
}

static const struct monitor_role skills_role = {
    .confined = run_server,
    .has_client = true,
    .handlers = { [ASK_LIST_SKILLS] = list_skills,
                  [ASK_READ_SKILL] = read_skill,
                  [ASK_RUN_SKILL] = run_skill,
                  [TELL_CANCEL] = take_cancel },
};

int serve_skills(const struct places *places, const struct limits *limits, struct error *err)
{
    struct places own = *places;
    struct launch launch = { .limits = *limits };
    struct process none = PROCESS_NONE;
    struct monitor monitor = { &skills_role, &own, &launch, &none, .channel = -1 };
    return monitor_run(&monitor, err);
}
