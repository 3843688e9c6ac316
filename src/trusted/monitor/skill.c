#include "trusted/monitor/skill.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/keyring.h"
#include "trusted/launch/program.h"
#include "trusted/monitor/monitor.h"

#define TICK 100
#define CHUNK (64 * KIB)
#define CAPTURED_MAX MIB
#define END_KEPT (4 * KIB) /* at least, of each end of an output, for the hints */

static const struct {
    const char *suffix, *interpreter;
} languages[] = {
    { ".py", "python3" }, { ".js", "node" },  { ".mjs", "node" }, { ".cjs", "node" },
    { ".ts", "node" },    { ".mts", "node" }, { ".sh", "bash" },  { ".bash", "bash" },
    { ".rb", "ruby" },    { ".pl", "perl" },  { ".ps1", "pwsh" },
};

static int verify_skill(struct arena *arena, const struct launch *launch, struct open_skill *out,
                        struct error *err)
{
    const struct subject *subject = launch->subject;
    const struct honoured *honoured;
    if (pin_honour(arena, subject, &honoured, err) < 0)
        return -1;
    const struct pin *pin = honoured_pin(honoured);
    out->pin_digest = *honoured_digest(honoured);
    if (!pin_is_folder(pin))
        return error_set(err, "%s: this is a server; a client starts it with `pinlatch serve %s`",
                         pin->name, pin->name);
    if (verify_honoured(arena, launch, honoured, &out->code, err) < 0)
        return error_prefix(err, "%s", pin->name);
    honoured_note_use(honoured, subject);
    out->pin = verified_code(out->code)->pin;
    out->root = verified_code(out->code)->roots.at[0];
    const struct digest *tree = &pin_skill_root(out->pin)->tree;
    if (store_manifest(arena, subject->places, tree, &out->files, err) < 0)
        return error_prefix(err, "%s", pin->name);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct packages *packages = &pin->skill.packages[kind];
        if (!packages_are_frozen(packages))
            continue;
        struct build build;
        if (build_verify(arena, subject, &launch->limits, &packages->frozen, &build, err) < 0) {
            store_is_unsound(launch, err);
            return error_prefix(err, "%s", pin->name);
        }
        out->packages[kind] = store_tree(arena, subject->places, &build.tree);
    }
    return 0;
}

int skill_open(struct arena *arena, const struct launch *launch, struct open_skill *out,
               struct error *err)
{
    *out = (struct open_skill){ 0 };
    if (verify_skill(arena, launch, out, err) == 0)
        return 0;
    record_launch_refusal(launch->log, err);
    return -1;
}

const struct tree_entry *skill_find(struct arena *arena, const struct open_skill *skill,
                                    const struct places *places, const char *path)
{
    const char *root = skill->root.origin;
    const char *below =
        path[0] == '/' ? NULL : path_below(path_tidy(arena, path_join(arena, root, path)), root);
    const struct tree_entry *found = below ? tree_follow(arena, &skill->files, below) : NULL;
    struct error ignored;
    if (found || path_resolve(arena, path_from(arena, places->cwd, path), &path, &ignored) < 0)
        return found;
    return path_below(path, root) ? tree_follow(arena, &skill->files, path_below(path, root))
                                  : NULL;
}

static const char *interpreter_for(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (str_ends(str_of(path), languages[i].suffix))
            return languages[i].interpreter;
    return NULL;
}

struct strv skill_scripts(struct arena *arena, const struct open_skill *skill)
{
    struct strv scripts = { 0 };
    EACH(entry, skill->files)
        if (!entry->link && !strstr(entry->path, "node_modules/") &&
            strcmp(path_base(entry->path), "__init__.py") != 0 &&
            (interpreter_for(entry->path) ||
             (entry->executable && !strchr(path_base(entry->path), '.'))))
            strv_add(arena, &scripts, entry->path);
    return scripts;
}

/* The script that `entry` names, or with NULL the default one. */
static int choose_script(struct arena *arena, const struct open_skill *skill,
                         const struct places *places, const char *entry, const char **out,
                         struct error *err)
{
    const struct pin *pin = skill->pin;
    struct strv scripts = skill_scripts(arena, skill);
    entry = entry ? entry : pin->skill.scan.entry;
    const struct tree_entry *found = skill_find(arena, skill, places, entry ? entry : "main.py");
    if (found || (!entry && scripts.len == 1)) {
        *out = found ? found->path : scripts.at[0];
        return 0;
    }
    if (entry)
        error_set(err, "%s: %.*s is not one of its pinned files", pin->name,
                  STR_ARG(str_of(entry)));
    else
        error_set(err, "%s: it has no default script", pin->name);
    return scripts.len ? error_suffix(err, "name one of %s", strv_join(arena, &scripts, ", "))
                       : error_suffix(err, "it has no scripts at all");
}

/* The Python that the skill's packages are for. */
static int find_python(struct arena *arena, const struct subject *subject, const struct pin *pin,
                       const char **out, struct error *err)
{
    const char *version =
        build_find(arena, subject, &pin->skill.packages[RUNTIME_PYTHON].frozen).python;
    *out = "python3";
    if (version && program_find_python(arena, subject, NULL, version, out, err) < 0)
        return error_prefix(err, "its packages are for Python %s", version);
    return 0;
}

/* The words that start a script from the stored copy. A #! line often names a launcher such as `uv
 * run`, which would fetch code, so the file's ending decides. A shell script's line decides for it,
 * since shells differ. */
static int script_command(struct arena *arena, const struct subject *subject,
                          const struct open_skill *skill, const char *script, struct strv *out,
                          struct error *err)
{
    const struct tree_entry *entry = tree_follow(arena, &skill->files, script);
    const struct pin *pin = skill->pin;
    const char *interpreter = interpreter_for(script);
    struct str text;
    *out = (struct strv){ 0 };
    if (!interpreter || strcmp(interpreter, "bash") == 0) {
        if (store_read(arena, subject->places, &pin_skill_root(pin)->tree, entry, &text, err) < 0)
            return -1;
        if (str_starts(text, "#!") || (str_starts(text, "\177ELF") && entry->executable))
            interpreter = NULL;
        else if (!interpreter)
            return error_set(err, "%s is no script: it has neither a known ending nor a #! line",
                             script);
    }
    if (str_is(str_of(interpreter), "python3") &&
        find_python(arena, subject, pin, &interpreter, err) < 0)
        return -1;
    if (interpreter)
        strv_add(arena, out, interpreter);
    strv_add(arena, out, path_join(arena, skill->root.stored, script));
    return 0;
}

/* For a script in a Python package, the folder of the stored copy that holds the package, where
 * `python -m` would be run. Else NULL. */
static const char *module_folder(struct arena *arena, const struct open_skill *skill,
                                 const char *script)
{
    const char *root = skill->root.stored;
    const char *own = path_parent(arena, path_join(arena, root, script));
    const char *folder = own;
    while (strcmp(folder, root) != 0 && file_exists(path_join(arena, folder, "__init__.py")))
        folder = path_parent(arena, folder);
    return folder != own && str_ends(str_of(script), ".py") ? folder : NULL;
}

/* The words that start the caller's own command. The sandbox is shown its program and, for an
 * interpreter, the folders around that. So a model must not be able to name just any file. */
static int own_command(struct arena *arena, const struct subject *subject, const struct pin *pin,
                       const struct strv *command, struct strv *out, struct error *err)
{
    const char *word = command->at[0];
    const char *on_path =
        path_which(arena, path_base(word), machine_variable(&subject->machine, "PATH"));
    bool is_installed = !strchr(word, '/') || str_is(str_of(on_path), word) ||
                        (word[0] == '/' && path_is_plain(word) && view_is_system(word));
    const char *program = is_installed ? word : interpreter_for(word);
    if (!program)
        return error_set(err, "%s is not on PATH; put its interpreter before it", word);
    if (word_in(str_of(program), "python python3") &&
        find_python(arena, subject, pin, &program, err) < 0)
        return -1;
    strv_add(arena, out, program);
    strv_add_all(arena, out, command->at + is_installed);
    return 0;
}

int skill_record_use(const struct launch *launch, const struct open_skill *skill,
                     const char *action, const char *path, const struct strv *arguments,
                     struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct skill_use_record use = { skill->pin, skill->pin_digest, action, path, NULL };
    struct str logged;
    if (arguments) {
        struct json_writer w = json_compact(&scratch);
        struct strv names = pin_variables(&scratch, use.pin);
        struct machine machine = launch->subject->machine;
        secret_list secrets = { 0 };
        if (keyring_lend(&scratch, launch->subject, &machine, err) < 0) {
            record_launch_refusal(launch->log, err);
            return -1;
        }
        EACH(grant, use.pin->grants.of[GRANT_ENV])
            strv_add_once(&scratch, &names, grant->name);
        EACH(name, names)
            secrets_add(&scratch, &secrets, *name, machine_variable(&machine, *name));
        json_open(&w, NULL, '[');
        EACH(word, *arguments) /* a flag names the word after it */
            json_put_str(&w, NULL,
                         excerpt_string(&scratch, &secrets,
                                        str_of(word > arguments->at ? word[-1] : ""),
                                        str_of(*word)));
        json_close(&w, ']');
        logged = excerpt_json(&scratch, &secrets, json_reread(&w));
        use.arguments = &logged;
    }
    return record_skill_use(launch->log, &use, err);
}

/* Running a script */

enum { IN, OUT, ERR, STREAMS };

struct script_stream {
    int from, to; /* -1 if that end is memory, or has closed */
    int *theirs;  /* the end that belongs to the script */
    size_t step;  /* how much `to` takes without blocking, once poll() says that it takes any */
    bool to_terminal;
    char *buffer;
    struct str pending;
};

struct running {
    const struct launch *launch;
    struct run *run;
    struct process process;
    struct script_stream streams[STREAMS];
    struct sha256 output_hash;
    struct buf ends[2]; /* of its stdout and its stderr */
    bool cut[2];
    char last_shown; /* the last byte that the terminal got, from either of those */
    const struct pin *pin;
    struct hash stamp; /* of when `pin` was last held against the policy */
};

static void note_output(struct running *r, size_t which, struct str bytes)
{
    if (which == OUT)
        sha256_add(&r->output_hash, bytes);
    struct buf *ends = &r->ends[which - OUT];
    if (ends->len > 3 * END_KEPT) {
        memmove(ends->ptr + END_KEPT, ends->ptr + ends->len - END_KEPT, END_KEPT);
        ends->len = 2 * END_KEPT;
    }
    buf_add(ends, bytes);
    if (r->run->captured) {
        struct buf *kept = &r->run->output[which - OUT];
        r->cut[which - OUT] |= bytes.len > CAPTURED_MAX - kept->len;
        buf_add(kept, str_head(bytes, CAPTURED_MAX - kept->len));
    }
}

static void end_stream(struct script_stream *s)
{
    fd_close(s->theirs);
    s->from = s->to = -1;
    s->pending = STR("");
}

static struct pollfd next_wait(struct script_stream *s)
{
    if (s->pending.len)
        return (struct pollfd){ s->to, POLLOUT, 0 };
    if (s->from < 0)
        end_stream(s);
    return (struct pollfd){ s->from, POLLIN, 0 };
}

/* A terminal joins the pieces of both streams, so each is disarmed just as it is written. */
static ssize_t write_pending(struct running *r, struct script_stream *s)
{
    size_t len = LESSER(s->pending.len, s->step);
    if (!s->to_terminal)
        return write(s->to, s->pending.ptr, len);
    char *piece = s->buffer + (s->pending.ptr - s->buffer);
    /* A colour that was cut in two would not pass. */
    const char *escape = len < s->pending.len ? memrchr(piece + 1, '\033', len - 1) : NULL;
    len = escape ? (size_t)(escape - piece) : len;
    text_disarm(r->last_shown, piece, len);
    ssize_t n = write(s->to, piece, len);
    if (n > 0)
        r->last_shown = piece[n - 1];
    return n;
}

/* A reader that has left is passed on to the script, as a closed pipe. Of any other loss of its
 * output the script cannot be told, and so it must not seem to succeed. */
static int pump(struct running *r, size_t which, struct error *err)
{
    struct script_stream *s = &r->streams[which];
    bool writing = s->pending.len;
    ssize_t n = writing ? write_pending(r, s) : read(s->from, s->buffer, CHUNK);
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (n < 0 && writing && which == OUT && errno != EPIPE && errno != ECONNRESET)
        return error_errno(err, "cannot write all of its output");
    if (n <= 0) {
        end_stream(s);
    } else if (writing) {
        s->pending = str_from(s->pending, (size_t)n);
    } else {
        if (which != IN)
            note_output(r, which, (struct str){ s->buffer, (size_t)n });
        s->pending = (struct str){ s->buffer, s->to < 0 ? 0 : (size_t)n };
    }
    return 0;
}

/* A script may run for long. A policy that is half written does not end it. */
static int check_revoked(struct running *r, struct error *err)
{
    struct hash stamp = pin_stamp(r->launch->subject);
    if (hash_equal(&stamp, &r->stamp))
        return 0;
    r->stamp = stamp;
    record_policy(r->launch->log);
    if (revoked_check_code(r->launch->subject, r->pin, err) < 0 && err->reason == ERR_REVOKED)
        return error_prefix(err, "it was stopped");
    return 0;
}

static int check_time(const struct running *r, int64_t began, struct error *err)
{
    if (clock_elapsed() - began >= (int64_t)r->run->timeout)
        return error_refuse(err, "it was stopped at its time limit of %s; --timeout sets another",
                            unit_format(UNIT_TIME, r->run->timeout).text);
    return 0;
}

static int relay(struct running *r, struct error *err)
{
    AUTO_CLOSE int signals = monitor_catch_signals(err);
    if (signals < 0)
        return -1;
    struct reaper *reaper = &r->process.sandbox.reaper;
    /* The time limit is an age: it bounds how long after its check a script may still act. */
    int64_t began = clock_elapsed() - r->run->time_spent;
    int64_t next_tick = clock_now() + (int64_t)LESSER(TICK, r->run->timeout);
    while (reaper->lifeline >= 0 || r->process.output >= 0 || r->process.errors >= 0) {
        struct pollfd fds[] = { [STREAMS] = { signals, POLLIN, 0 },
                                { r->run->abort, POLLIN, 0 },
                                { reaper->lifeline, POLLIN, 0 },
                                { process_denials_fd(&r->process), POLLIN, 0 } };
        for (size_t i = 0; i < STREAMS; i++)
            fds[i] = next_wait(&r->streams[i]);
        if (poll(fds, COUNT_OF(fds), reaper->ended ? -1 : clock_timeout(next_tick)) < 0 &&
            errno != EINTR)
            return error_errno(err, "poll");
        if (fds[STREAMS].revents || fds[STREAMS + 1].revents)
            return error_set(err, "it was interrupted");
        for (size_t i = 0; i < STREAMS; i++)
            if (fds[i].revents && pump(r, i, err) < 0)
                return -1;
        if (fds[STREAMS + 2].revents)
            process_wait(&r->process, 0);
        if (fds[STREAMS + 3].revents)
            process_drain_denials(&r->process);
        if (!reaper->ended && clock_now() >= next_tick) {
            process_check(&r->process);
            if (check_time(r, began, err) < 0 || check_revoked(r, err) < 0)
                return -1;
            next_tick = clock_now() + TICK;
        }
    }
    return 0;
}

static int supervise(struct arena *arena, struct running *r, const struct open_skill *skill,
                     struct error *err)
{
    struct run *run = r->run;
    struct process *p = &r->process;
    bool own = !run->captured;
    r->streams[IN] = (struct script_stream){ own ? STDIN_FILENO : -1, p->input, &p->input,
                                             .pending = run->input };
    r->streams[OUT] =
        (struct script_stream){ p->output, own ? STDOUT_FILENO : -1, &p->output, .step = 0 };
    r->streams[ERR] =
        (struct script_stream){ p->errors, own ? STDERR_FILENO : -1, &p->errors, .step = 0 };
    for (struct script_stream *s = r->streams; s < r->streams + STREAMS; s++) {
        struct stat st;
        size_t room = 0;
        s->buffer = arena_reserve(arena, NULL, &room, CHUNK, 1);
        bool never_blocks = s == &r->streams[IN] || (fstat(s->to, &st) == 0 && S_ISREG(st.st_mode));
        s->step = never_blocks ? CHUNK : PIPE_BUF;
        s->to_terminal = isatty(s->to);
    }

    int status = relay(r, err);
    if (status < 0 && err->refusal)
        process_kill(&r->process); /* what is over a limit gets no grace */
    sandbox_terminate(&p->sandbox);
    process_stop(&r->process, STOP_GRACE);
    if (process_verdict(&r->process, err) < 0)
        status = -1;
    run->status = process_status(&r->process);
    record_script_result(r->launch->log, run->status, sha256_finish(&r->output_hash),
                         status < 0 ? err : NULL);
    for (size_t i = 0; i < COUNT_OF(r->cut); i++)
        if (r->cut[i])
            buf_printf(&run->output[i], "\n[pinlatch kept only the first %zu bytes]", CAPTURED_MAX);
    buf_putc(&r->ends[0], '\n');
    buf_add(&r->ends[0], buf_str(&r->ends[1]));
    if (status == 0)
        run_remark(arena, skill->pin, &r->process, buf_str(&r->ends[0]), run);
    return status;
}

/* This and prepare_command() set what is to be started, and record that. */
static int prepare_script(struct arena *arena, const struct launch *launch,
                          const struct open_skill *skill, const struct run *run,
                          struct start_request *request, struct error *err)
{
    const char *script;
    if (choose_script(arena, skill, launch->subject->places, run->entry, &script, err) < 0)
        return -1;
    request->modules = module_folder(arena, skill, script);
    if (script_command(arena, launch->subject, skill, script, &request->argv, err) < 0 ||
        skill_record_use(launch, skill, "script", script, &run->arguments, err) < 0)
        return error_prefix(err, "%s", launch->subject->name);
    strv_add_all(arena, &request->argv, run->arguments.at);
    return 0;
}

static int prepare_command(struct arena *arena, const struct launch *launch,
                           const struct open_skill *skill, const struct run *run,
                           struct start_request *request, struct error *err)
{
    struct strv arguments = { run->command.at + 1, run->command.len - 1, 0 };
    request->modules = skill->root.stored; /* a skill's text has the agent import from there */
    if (own_command(arena, launch->subject, skill->pin, &run->command, &request->argv, err) < 0 ||
        skill_record_use(launch, skill, "command", run->command.at[0], &arguments, err) < 0)
        return error_prefix(err, "%s", launch->subject->name);
    return 0;
}

int skill_run(struct arena *arena, const struct launch *launch, const struct open_skill *skill,
              struct run *run, struct error *err)
{
    struct running r = { launch, run, PROCESS_NONE,
                         .ends = { { .arena = arena }, { .arena = arena } } };
    struct start_request request = { .code = skill->code,
                                     .publishes = true,
                                     .packages = skill->packages };
    r.pin = skill->pin;
    run->output[0].arena = run->output[1].arena = arena;
    sha256_start(&r.output_hash);
    if ((run->command.len ? prepare_command : prepare_script)(arena, launch, skill, run, &request,
                                                              err) < 0)
        return -1;

    int status = subject_start(launch, &request, &r.process, err);
    if (status < 0)
        record_launch_refusal(launch->log, err);
    else
        status = supervise(arena, &r, skill, err);
    process_free(&r.process);
    return status < 0 ? error_prefix(err, "%s", launch->subject->name) : 0;
}
