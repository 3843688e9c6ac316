#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "core/pin/source.h"
#include "trusted/launch/planner.h"
#include "trusted/monitor/remote.h"
#include "trusted/state/home.h"

#define PLACEHOLDER "pinlatch-preview-placeholder"

static const char *placeholder(const void *context, const char *name)
{
    (void)context;
    return strcmp(name, "HOME") == 0 ? getenv(name) : PLACEHOLDER;
}

static int expand(struct planner *p, const char *word, const char **out, struct error *err)
{
    portable_variables(p->arena, word, &p->inputs);
    return portable_expand(p->arena, &p->machine, word, out, err);
}

/* Returns where its /tmp is. Without namespaces its home is the private folder's real path. */
static int plan_home(struct planner *p, const char **tmp, struct error *err)
{
    const struct places *places = p->subject->places;
    const char *private = home_path(p->arena, p->subject);
    enum sandbox_mode mode = p->plan->mode;
    *tmp = "/tmp";
    p->machine.data = private;
    if (!p->request->preview && places_make(places, private, err) < 0)
        return -1;
    if (mode == SANDBOX_NAMESPACES) {
        /* Accounts with no home of their own are often given / or a system folder for one. */
        bool usable = strchr(places->home + 1, '/') || strcmp(places->home, "/root") == 0;
        p->machine.data = usable ? places->home : "/home/pinlatch";
        p->plan->private_home = p->request->preview ? NULL : private;
    } else if (mode == SANDBOX_LANDLOCK) {
        if (workplace_make(p->arena, places, &p->process->scratch, err) < 0)
            return -1;
        *tmp = p->process->scratch.path;
        p->machine.data = p->request->preview ? *tmp : private;
        if (view_add(p->arena, &p->plan->view, MOUNT_WRITE, *tmp, *tmp, err) < 0)
            return -1;
        return view_add(p->arena, &p->plan->view, MOUNT_WRITE, p->machine.data, p->machine.data,
                        err);
    }
    return 0;
}

/* A wheel's program may be a native one. */
static bool is_script(const char *path)
{
    char head[2];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_exactly(fd, head, sizeof(head)) == 0 && memcmp(head, "#!", 2) == 0;
}

static int plan_command(struct planner *p, struct error *err)
{
    const struct frozen *frozen = &p->pin->code.frozen;
    struct strv argv = strv_copy(p->arena, &p->request->argv);
    const char *word;
    if (frozen->python && is_script(path_join(p->arena, p->code->frozen, frozen->entry))) {
        if (program_find_python(p->arena, p->subject, NULL, frozen->python, &word, err) < 0)
            return error_prefix(err, "its packages are for Python %s", frozen->python);
        strv_add(p->arena, &argv, word);
    }
    if (p->code->frozen)
        strv_add(p->arena, &argv, path_join(p->arena, p->code->frozen, frozen->entry));
    for (size_t i = p->pin->source.runner.first_argument; i < p->pin->source.command.len; i++) {
        if (expand(p, p->pin->source.command.at[i], &word, err) < 0)
            return -1;
        strv_add(p->arena, &argv, word);
    }
    if (program_resolve(p->arena, p->subject, &argv, &p->program, err) < 0)
        return -1;
    bool starts_others = str_is(str_of(program_language(p->program.path)), "sh") ||
                         (p->pin->kind == SUBJECT_SKILL && p->pin->grants.of[GRANT_EXEC].len);
    if (!starts_others || p->plan->mode == SANDBOX_NONE)
        return 0;
    return program_add_interpreters(p->arena, p->subject,
                                    p->pin->skill.packages[RUNTIME_PYTHON].frozen.python,
                                    &p->program, err);
}

/* Among namespaces a copy is mounted where its original is. Without them it is run where it lies.
 */
static const char *relocate(const struct planner *p, const char *word)
{
    const char *below = p->code->frozen ? path_below(word, p->code->frozen) : NULL;
    if (below)
        return path_join(p->arena, p->frozen, below);
    EACH(root, p->code->roots) {
        if (p->plan->mode == SANDBOX_NAMESPACES && (below = path_below(word, root->stored)))
            return path_join(p->arena, p->skill ? p->skill : root->origin, below);
        if (p->plan->mode == SANDBOX_LANDLOCK && (below = path_below(word, root->origin)) &&
            file_exists(path_join(p->arena, root->stored, below)))
            return path_join(p->arena, root->stored, below);
    }
    return word;
}

static void use_packages(struct planner *p, const char *tree, bool python)
{
    struct strv *environment = &p->plan->environment;
    const char *path = "";
    if (!tree)
        return;
    EACH(assignment, *environment)
        path = str_starts(str_of(*assignment), "PATH=") ? *assignment + strlen("PATH=") : path;
    environment_set(
        p->arena, environment, "PATH",
        str_format(p->arena, "%s/%s:%s", tree, python ? "bin" : "node_modules/.bin", path));
    environment_set(p->arena, environment, python ? "PYTHONPATH" : "NODE_PATH",
                    python ? tree : path_join(p->arena, tree, "node_modules"));
}

static int plan_variables(struct planner *p, struct error *err)
{
    struct strv *environment = &p->plan->environment;
    use_packages(p, p->frozen, p->pin->code.frozen.python);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        use_packages(p, p->packages[kind], kind == RUNTIME_PYTHON);
    if (p->request->modules) {
        struct strv folders = { 0 };
        strv_add_all(p->arena, &folders,
                     WORDS(relocate(p, p->request->modules), p->packages[RUNTIME_PYTHON]));
        environment_set(p->arena, environment, "PYTHONPATH", strv_join(p->arena, &folders, ":"));
    }
    /* Node would take NODE_OPTIONS from that file, which is no pinned code, unless it is set. */
    EACH(word, p->pin->source.command)
        if (str_starts(str_of(*word), "--env-file"))
            environment_set(p->arena, environment, "NODE_OPTIONS", "");
    EACH(grant, p->pin->grants.of[GRANT_ENV]) {
        const char *name = str_dup(p->arena, variable_name(*grant));
        const char *value = machine_variable(&p->machine, name);
        if (!(*grant)[strlen(name)])
            strv_add_once(p->arena, &p->inputs, name);
        else if (expand(p, *grant + strlen(name) + 1, &value, err) < 0)
            return -1;
        if (value)
            environment_set(p->arena, environment, name, value);
    }
    EACH(name, p->inputs)
        secrets_add(p->arena, &p->process->secrets, *name, machine_variable(&p->machine, *name));
    return 0;
}

static void place_packages(struct planner *p)
{
    bool mounted = p->plan->mode == SANDBOX_NAMESPACES;
    p->frozen = p->code->frozen && mounted ? INSIDE "/code" : p->code->frozen;
    for (enum runtime kind = 0; p->request->packages && kind < RUNTIMES; kind++) {
        p->packages[kind] = p->request->packages[kind];
        if (p->packages[kind] && mounted && kind == RUNTIME_PYTHON)
            p->packages[kind] = INSIDE "/python";
    }
}

static int make_plan(struct process *process, const void *context, struct sandbox_plan *plan,
                     struct error *err)
{
    const struct start_request *request = context;
    const struct subject *subject = process->launch->subject;
    struct planner p = { .arena = &process->arena,
                         .process = process,
                         .subject = subject,
                         .request = request,
                         .code = request->code,
                         .pin = request->code->pin,
                         .machine = subject->machine,
                         .plan = plan };
    const char *tmp;
    if (request->preview)
        p.machine.variable = placeholder;
    if (p.pin->kind == SUBJECT_SKILL)
        plan->memory = process->launch->limits.memory;
    place_packages(&p);
    if (plan_home(&p, &tmp, err) < 0 || plan_command(&p, err) < 0 ||
        surround(p.arena, &p.program, p.machine.data, tmp, plan, err) < 0 ||
        (plan->mode != SANDBOX_NONE && plan_reach(&p, err) < 0))
        return -1;
    if (p.pin->source.cwd &&
        portable_expand(p.arena, &subject->machine, p.pin->source.cwd, &plan->cwd, err) < 0)
        return -1;
    if (p.pin->source.cwd)
        plan->cwd = relocate(&p, plan->cwd);
    plan->program = relocate(&p, plan->program);
    EACH(word, plan->argv)
        *word = relocate(&p, *word);
    return plan_variables(&p, err);
}

int subject_verify(struct arena *arena, const struct launch *launch, const struct pin *pin,
                   struct verified *out, struct error *err)
{
    if (!pin->settings.dev_until)
        return code_verify(arena, launch, pin, out, err);
    struct pin *now = pin_copy(arena, pin);
    EACH(root, now->code.roots) {
        const char *origin;
        if (portable_expand(arena, &launch->subject->machine, root->path, &origin, err) < 0 ||
            store_import(launch->subject->places, &launch->limits, origin, &root->tree, err) < 0)
            return -1;
    }
    store_collect(launch->subject->places);
    return code_verify(arena, launch, now, out, err);
}

int subject_start(const struct launch *launch, const struct start_request *request,
                  struct process *out, struct error *err)
{
    const struct pin *pin = request->code->pin;
    bool unconfined = pin->settings.no_sandbox && !request->preview;
    struct start start = { .plan = make_plan,
                           .context = request,
                           .strongest = unconfined ? SANDBOX_NONE : SANDBOX_NAMESPACES,
                           .weakest = unconfined ? SANDBOX_NONE : SANDBOX_LANDLOCK };
    if (pin->source.url)
        return request->preview ? error_set(err, "nothing is sent to a URL before it is confirmed")
                                : remote_start(launch, pin, out, err);
    if (!request->preview)
        start.egress.hosts = pin->grants.of[GRANT_NET];
    egress_use_user_proxy(&start.egress);
    return process_start(launch, &start, out, err);
}
