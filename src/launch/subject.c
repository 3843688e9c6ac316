#include "launch/subject.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "launch/surroundings.h"
#include "model/runner.h"

#define PLACEHOLDER "pinlatch-preview-placeholder"

struct request {
    const struct verified *code;
    bool preview;
};

struct planner {
    struct arena *arena;
    struct process *process;
    const struct subject *subject;
    const struct verified *code;
    const struct pin *pin;
    bool preview;
    struct machine machine;
    struct sandbox_plan *plan;
    const char *frozen; /* where its packages are, to it */
    struct strv inputs; /* variables whose values it gets */
};

static const char *placeholder(const char *name)
{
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
    const char *private = path_join(p->arena, p->subject->state, "home");
    enum sandbox_mode mode = p->plan->mode;
    *tmp = "/tmp";
    p->machine.data = private;
    if (!p->preview && places_make(places, private, err) < 0)
        return -1;
    if (mode == SANDBOX_NAMESPACES) {
        /* Accounts with no home of their own are often given / or a system folder for one. */
        bool usable = strchr(places->home + 1, '/') || strcmp(places->home, "/root") == 0;
        p->machine.data = usable ? places->home : "/home/pinlatch";
        p->plan->private_home = p->preview ? NULL : private;
    } else if (mode == SANDBOX_LANDLOCK) {
        if (workplace_make(p->arena, places, &p->process->scratch, err) < 0)
            return -1;
        *tmp = p->process->scratch.path;
        p->machine.data = p->preview ? *tmp : private;
        if (view_add(p->arena, &p->plan->view, MOUNT_WRITE, *tmp, *tmp, err) < 0)
            return -1;
        return view_add(p->arena, &p->plan->view, MOUNT_WRITE, p->machine.data, p->machine.data,
                        err);
    }
    return 0;
}

static int plan_command(struct planner *p, struct program *program, struct error *err)
{
    const struct frozen *frozen = &p->pin->code.frozen;
    struct strv argv = { 0 };
    struct runner runner;
    const char *word;
    if (runner_parse(p->arena, &p->pin->command, &runner, err) < 0)
        return -1;
    if (frozen->python) {
        if (program_find_python(p->arena, p->subject, NULL, frozen->python, &word, err) < 0)
            return error_prefix(err, "its packages are for Python %s", frozen->python);
        strv_add(p->arena, &argv, word);
    }
    if (p->code->frozen)
        strv_add(p->arena, &argv, path_join(p->arena, p->code->frozen, frozen->entry));
    for (size_t i = runner.registry ? runner.first_argument : 0; i < p->pin->command.len; i++) {
        if (expand(p, p->pin->command.at[i], &word, err) < 0)
            return -1;
        strv_add(p->arena, &argv, word);
    }
    return program_resolve(p->arena, p->subject, &argv, program, err);
}

/* Among namespaces a copy is mounted where its original is. Without them it is run where it lies.
 */
static const char *relocate(const struct planner *p, const char *word)
{
    const char *below = p->code->frozen ? path_below(word, p->code->frozen) : NULL;
    if (below)
        return path_join(p->arena, p->frozen, below);
    if (p->plan->mode == SANDBOX_LANDLOCK)
        EACH(root, p->code->roots)
            if ((below = path_below(word, root->origin)) &&
                file_exists(path_join(p->arena, root->stored, below)))
                return path_join(p->arena, root->stored, below);
    return word;
}

static int plan_variables(struct planner *p, struct error *err)
{
    struct strv *environment = &p->plan->environment;
    if (p->code->frozen) {
        bool python = p->pin->code.frozen.python;
        const char *path = "";
        EACH(assignment, *environment)
            path = str_starts(str_of(*assignment), "PATH=") ? *assignment + strlen("PATH=") : path;
        environment_set(p->arena, environment, "PATH",
                        str_format(p->arena, "%s/%s:%s", p->frozen,
                                   python ? "bin" : "node_modules/.bin", path));
        if (python)
            environment_set(p->arena, environment, "PYTHONPATH", p->frozen);
    }
    EACH(grant, p->pin->grants.of[GRANT_ENV]) {
        const char *name = str_dup(p->arena, variable_name(*grant));
        const char *value = p->machine.variable(name);
        if (!(*grant)[strlen(name)])
            strv_add_once(p->arena, &p->inputs, name);
        else if (expand(p, *grant + strlen(name) + 1, &value, err) < 0)
            return -1;
        if (value)
            environment_set(p->arena, environment, name, value);
    }
    EACH(name, p->inputs)
        secrets_add(p->arena, &p->process->secrets, *name, p->machine.variable(*name));
    return 0;
}

int subject_check_path(const struct places *places, const char *path, struct error *err)
{
    if (path_below(places->state, path) || path_below(path, places->state))
        return error_set(err, "%s would show it pinlatch's own state, %s; name a narrower folder",
                         path, places->state);
    if (path_below(path, "/proc") || path_below(path, "/dev") || path_below(INSIDE, path))
        return error_set(err, "%s is one of the sandbox's own folders", path);
    return 0;
}

static const struct placed *root_holding(const struct planner *p, const char *path)
{
    EACH(root, p->code->roots)
        if (path_below(path, root->origin))
            return root;
    return NULL;
}

static int plan_grant(struct planner *p, enum grant_kind kind, const char *grant, struct error *err)
{
    struct view *view = &p->plan->view;
    const char *path;
    if (portable_expand(p->arena, &p->subject->machine, grant, &path, err) < 0 ||
        subject_check_path(p->subject->places, path, err) < 0)
        return -1;
    const struct placed *root = root_holding(p, path);
    if (root && kind == GRANT_WRITE)
        return error_set(err, "it is part of its pinned code, %s, which cannot be written",
                         root->origin);
    if (root)
        return 0; /* it gets the approved copy */
    if (view_add(p->arena, view, kind == GRANT_WRITE && !p->preview ? MOUNT_WRITE : MOUNT_READ,
                 path, path, err) < 0)
        return err->code == ELOOP
                   ? error_refuse(err,
                                  "%s now leads through a link, to somewhere that was not approved",
                                  path)
                   : -1;
    view->mounts.at[view->mounts.len - 1].is_granted = true;
    return 0;
}

static int plan_grants(struct planner *p, struct error *err)
{
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++) {
        EACH(grant, p->pin->grants.of[kind]) {
            if (plan_grant(p, kind, *grant, err) == 0)
                continue;
            error_prefix(err, "the grant --%s %s", grant_kind_name(kind), *grant);
            if (file_exists(p->subject->pin_path))
                error_suffix(err, "mend that, or `pinlatch approve %s --revoke '%s'`", p->pin->name,
                             grant_label(p->arena, kind, *grant));
            return -1;
        }
    }
    return 0;
}

static struct str granted_roots(const struct planner *p)
{
    struct json_writer w = json_compact(p->arena);
    json_open(&w, NULL, '[');
    /* Writable ones first: servers put their output in the first root. */
    for (int writable = 1; writable >= 0; writable--) {
        EACH(mount, p->plan->view.mounts) {
            if (!mount->is_granted || !mount->is_dir || (mount->kind == MOUNT_WRITE) != writable)
                continue;
            json_open(&w, NULL, '{');
            json_put_text(&w, "uri", path_uri(p->arena, mount->path));
            json_put_text(&w, "name", path_base(mount->path));
            json_close(&w, '}');
        }
    }
    json_close(&w, ']');
    return json_written(&w);
}

static int plan_code(struct planner *p, const struct program *program, struct error *err)
{
    struct view *view = &p->plan->view;
    bool in_place = p->plan->mode == SANDBOX_NAMESPACES;
    EACH(root, p->code->roots) {
        if (view_add(p->arena, view, MOUNT_READ, root->stored,
                     in_place ? root->origin : root->stored, err) < 0)
            return -1;
        /* A copy leaves out .venv, and the interpreter in it needs a place to be mounted. */
        const char *venv =
            in_place && program->venv ? path_below(program->venv, root->origin) : NULL;
        if (venv && dir_make(path_join(p->arena, root->stored, venv), 0700, err) < 0)
            return -1;
    }
    return p->code->frozen ? view_add(p->arena, view, MOUNT_READ, p->code->frozen, p->frozen, err)
                           : 0;
}

/* What else runs later, outside, or decides what does. */
static struct strv also_guarded(const struct planner *p, const struct program *program)
{
    struct strv paths = strv_copy(p->arena, &program->folders);
    strv_add_all(p->arena, &paths,
                 WORDS("/proc/self/exe", p->subject->pins,
                       path_parent(p->arena, p->subject->places->user_pins)));
    for (struct str rest = str_of(getenv("PATH")), folder; str_next(&rest, ':', &folder);)
        if (str_starts(folder, "/"))
            strv_add(p->arena, &paths, str_dup(p->arena, folder));
    return paths;
}

static int plan_reach(struct planner *p, const struct program *program, struct error *err)
{
    struct sandbox_plan *plan = p->plan;
    const struct places *places = p->subject->places;
    bool has_network = p->pin->grants.of[GRANT_NET].len && !p->preview;
    if (has_network && plan->mode == SANDBOX_LANDLOCK) {
        error_refuse(err, "Landlock alone cannot hold it to the hosts that it is granted");
        err->code = ENOTSUP;
        return -1;
    }
    if (plan_grants(p, err) < 0)
        return -1;
    const struct mount *here = view_find(&plan->view, places->cwd);
    if (here && here->is_granted && !root_holding(p, places->cwd))
        plan->cwd = places->cwd;
    plan->may_fork = p->pin->grants.of[GRANT_EXEC].len;
    p->process->roots = granted_roots(p);
    surround_hide_private(p->arena, places, plan);
    struct strv also = also_guarded(p, program);
    if (plan_code(p, program, err) < 0 ||
        (has_network && surround_with_certificates(p->arena, plan, err) < 0))
        return -1;
    return guard_survey(p->arena, &p->process->guard, &plan->view, &also, err);
}

static int make_plan(struct process *process, const void *context, struct sandbox_plan *plan,
                     struct error *err)
{
    const struct request *request = context;
    const struct subject *subject = process->launch->subject;
    struct planner p = { &process->arena,
                         process,
                         subject,
                         request->code,
                         request->code->pin,
                         request->preview,
                         subject->machine,
                         plan,
                         .frozen = plan->mode == SANDBOX_NAMESPACES ? INSIDE "/code"
                                                                    : request->code->frozen };
    struct program program;
    const char *tmp;
    if (p.preview)
        p.machine.variable = placeholder;
    if (plan_home(&p, &tmp, err) < 0 || plan_command(&p, &program, err) < 0 ||
        surround(p.arena, &program, p.machine.data, tmp, plan, err) < 0 ||
        (plan->mode != SANDBOX_NONE && plan_reach(&p, &program, err) < 0))
        return -1;
    plan->program = relocate(&p, plan->program);
    EACH(word, plan->argv)
        *word = relocate(&p, *word);
    return plan_variables(&p, err);
}

int subject_start(const struct launch *launch, const struct verified *code, bool preview,
                  struct process *out, struct error *err)
{
    bool unconfined = code->pin->settings.no_sandbox && !preview;
    struct request request = { code, preview };
    struct start start = { .plan = make_plan,
                           .context = &request,
                           .strongest = unconfined ? SANDBOX_NONE : SANDBOX_NAMESPACES,
                           .weakest = unconfined ? SANDBOX_NONE : SANDBOX_LANDLOCK };
    if (!preview)
        start.egress.hosts = code->pin->grants.of[GRANT_NET];
    egress_use_user_proxy(&start.egress);
    return process_start(launch, &start, out, err);
}
