/* A plan is made in three parts: the command, what the sandbox shows, and the variables. */
#include "trusted/launch/subject.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/hide.h"
#include "trusted/launch/image.h"
#include "trusted/launch/keyring.h"
#include "trusted/launch/program.h"
#include "trusted/launch/project.h"
#include "trusted/launch/venv.h"
#include "trusted/state/stops.h"
#include "trusted/state/subject_data.h"

#define PLACEHOLDER "pinlatch-preview-placeholder"
#define SYSTEM_FOLDERS WORDS("/etc", "/proc", "/sys", "/dev", "/run", "/boot", "/var/lib")

struct planner {
    struct arena *arena;
    struct process *process;
    struct sandbox_plan *plan;
    const struct subject *subject;
    const struct start_request *request;
    const struct checked_code *code;
    const struct pin *pin;
    struct machine machine;
    struct program program;
    struct reach reach;
    struct strv inputs; /* variables whose values the subject gets */

    /* As the subject sees them. */
    const char *skill; /* the folder that a skill's script is run from */
    const char *packages[RUNTIMES];
};

static bool is_publishing(const struct start_request *request)
{
    const struct checked_code *code = verified_code(request->code);
    return request->publishes && code->is_honoured && code->pin->grants.of[GRANT_PUBLISH].len;
}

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

static int plan_home(struct planner *p, struct error *err)
{
    const struct places *places = p->subject->places;
    const char *kept = p->code->is_preview ? NULL : home_path(p->arena, p->subject);
    const char *scratch = NULL;
    if (kept && places_make(places, kept, err) < 0)
        return -1;
    if (sandbox_needs_scratch(p->plan)) {
        if (workplace_make(p->arena, places, &p->process->scratch, err) < 0)
            return -1;
        scratch = p->process->scratch.path;
    }
    if (sandbox_add_home(p->plan, places->home, kept, scratch, err) < 0)
        return -1;
    p->machine.data = p->plan->home;
    return 0;
}

static int plan_command(struct planner *p, struct error *err)
{
    const struct frozen *frozen = &p->pin->code.frozen;
    struct strv argv = strv_copy(p->arena, &p->request->argv);
    if (p->pin->source.runner.interpreter)
        strv_add(p->arena, &argv, p->pin->source.runner.interpreter);
    const char *word;
    if (frozen->python && venv_add_program(p->arena, p->subject, p->code, &argv, err) < 0)
        return -1;
    if (p->code->frozen && !frozen->python)
        strv_add(p->arena, &argv, path_join(p->arena, p->code->frozen, frozen->entry));
    for (size_t i = p->pin->source.runner.first_argument; i < p->pin->source.command.len; i++) {
        if (expand(p, p->pin->source.command.at[i], &word, err) < 0)
            return -1;
        strv_add(p->arena, &argv, word);
    }
    if (program_resolve(p->arena, p->subject, &argv, &p->program, err) < 0)
        return -1;
    bool starts_others = str_is(str_of(program_language(p->program.path)), "sh") ||
                         (pin_is_folder(p->pin) && p->pin->grants.of[GRANT_EXEC].len);
    if (!starts_others || !sandbox_confines(p->plan->backend))
        return 0;
    struct build build =
        build_find(p->arena, p->subject, &p->pin->skill.packages[RUNTIME_PYTHON].frozen);
    return program_add_interpreters(p->arena, p->subject, build.python, &p->program, err);
}

int subject_check_path(const struct places *places, const char *path, struct error *err)
{
    if (path_below(places->state, path) || path_below(path, places->state))
        return error_set(err, "%s would show it pinlatch's own state, %s; name a narrower folder",
                         path, places->state);
    if (os_is_pseudo_file(path) || path_below(SANDBOX_OWN, path))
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

/* Nobody approved this very folder, so it is given only if it could be a project's. */
static bool may_have_folder(const struct planner *p, const char *folder)
{
    const struct places *places = p->subject->places;
    const char *workspace = p->subject->machine.workspace;
    const char *in_home = path_below(folder, places->home);
    bool is_projects = workspace && path_below(folder, workspace);
    for (const char *const *system = SYSTEM_FOLDERS; *system; system++)
        if (path_below(folder, *system) && !is_projects && !in_home)
            return false;
    if (path_below(places->home, folder) || path_below(folder, places->state))
        return false;
    if (root_holding(p, folder) || strstr(str_format(p->arena, "%s/", folder), "/.git/"))
        return false;
    bool is_hidden = in_home && in_home[0] == '.';
    return is_projects || !(is_hidden || view_is_system(folder));
}

static int add_granted(struct planner *p, enum grant_kind kind, const char *path, struct error *err)
{
    bool writable = kind == GRANT_WRITE && !p->code->is_preview;
    if (view_grant(p->arena, &p->plan->view, writable ? MOUNT_WRITE : MOUNT_READ, path, err) < 0) {
        if (err->code == ELOOP)
            error_refuse(err, "%s now leads through a link, to somewhere that was not approved",
                         path);
        return -1;
    }
    strv_add(p->arena, &p->reach.readable, path);
    if (writable)
        strv_add(p->arena, &p->reach.writable, path);
    return 0;
}

static int add_unnamed_folder(struct planner *p, enum grant_kind kind, const char *folder,
                              struct error *err)
{
    const char *state = p->subject->places->state;
    if (path_below(state, folder))
        view_hide(p->arena, &p->plan->view, state, true);
    return add_granted(p, kind, folder, err);
}

static int plan_grant(struct planner *p, enum grant_kind kind, const char *grant, struct error *err)
{
    const struct places *places = p->subject->places;
    const char *path;
    if (strcmp(grant, CALLER_FOLDER) == 0)
        return p->reach.may_have_cwd ? add_unnamed_folder(p, kind, places->cwd, err) : 0;
    if (portable_expand(p->arena, &p->subject->machine, grant, &path, err) < 0)
        return -1;
    if (subject_check_path(places, path, err) < 0)
        return -1;
    const struct placed *root = root_holding(p, path);
    if (root && kind == GRANT_WRITE)
        return error_set(err, "it is part of its pinned code, %s, which cannot be written",
                         root->origin);
    if (root)
        return 0; /* the subject gets the approved copy */
    return add_granted(p, kind, path, err);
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

/* The project as far as the subject may have it. Where the checkout could not be a project's, the
 * caller's folder stands in for it. */
static struct project find_project(const struct planner *p)
{
    const struct places *places = p->subject->places;
    struct project project = places_project(p->arena, places);
    if (!project.root || str_among(str_of(project.root), SYSTEM_FOLDERS))
        return (struct project){ 0 };
    bool may_have_root = may_have_folder(p, project.root);
    if (project.git && !path_below(project.common, project.root)) {
        /* The checkout that owns the git folder, or else a bare repository. */
        const char *inside = strstr(str_format(p->arena, "%s/", project.common), "/.git/");
        size_t len = strlen(project.common) + 1 - (inside ? strlen(inside) : 1);
        const char *owner = str_dup(p->arena, (struct str){ project.common, len });
        if (!len || !may_have_folder(p, owner) || path_below(places->state, project.common))
            project.git = project.common = NULL;
        /* Clients keep worktrees in hidden folders of their own. */
        may_have_root |= project.git && path_below(project.root, places->home) &&
                         !path_below(project.root, places->state) && !root_holding(p, project.root);
    }
    if (may_have_root)
        return project;
    return (struct project){ .root = p->reach.may_have_cwd ? places->cwd : NULL };
}

/* After the other grants, so as not to make read-only what one of those has made writable. */
static int plan_project(struct planner *p, struct error *err)
{
    enum grant_kind kind =
        grants_project(&p->pin->grants) == PROJECT_WRITE ? GRANT_WRITE : GRANT_READ;
    struct project project = find_project(p);
    if (!project.root)
        return 0;
    const struct mount *around = view_find(&p->plan->view, project.root);
    bool is_shown = around && around->is_granted;
    if (is_shown && kind == GRANT_WRITE)
        is_shown = around->kind == MOUNT_WRITE && strcmp(around->path, project.root) == 0;
    if (!is_shown && add_unnamed_folder(p, kind, project.root, err) < 0)
        return -1;
    p->reach.roots = granted_roots(p); /* a git folder is no root */
    if (!project.git || p->code->is_preview)
        return 0;
    return project_add_git(p->plan, p->subject, &project, kind == GRANT_WRITE, err);
}

/* A mount inside a grant follows its folder when that is renamed outside, and leaves the old path
 * to whatever is put there. So a skill inside a grant is run from a second mount, which nobody can
 * move. */
static int plan_skill_folder(struct planner *p, struct error *err)
{
    const struct placed *own = p->code->roots.at;
    const struct mount *around = view_find(&p->plan->view, own->origin);
    const char *wanted = own->origin;
    if (around && around->is_granted) {
        wanted = path_join(p->arena, SANDBOX_OWN "/skill", path_base(own->origin));
        if (sandbox_add_code(p->plan, own->stored, wanted, err) < 0)
            return -1;
    }
    p->skill = sandbox_place(p->plan, own->stored, wanted);
    return 0;
}

/* A script's files go where it starts. In its private home they would seem to vanish, so a skill
 * that is not granted the caller's folder starts in its own folder, where a write fails. */
static void plan_start_folder(struct planner *p)
{
    const char *cwd = p->subject->places->cwd;
    const struct mount *here = view_find(&p->plan->view, cwd);
    const struct placed *root = root_holding(p, cwd);
    if (here && here->is_granted && !root) {
        p->plan->cwd = cwd;
    } else if (pin_is_folder(p->pin)) {
        const struct placed *own = p->code->roots.at;
        const char *below = root ? path_below(cwd, own->origin) : "";
        below = file_is_dir(path_join(p->arena, own->stored, below)) ? below : "";
        p->plan->cwd = path_join(p->arena, p->skill, below);
    }
}

static int plan_code(struct planner *p, struct error *err)
{
    /* A server lasts long enough to have its code replaced. Under --dev that is expected. */
    bool needs_anchors =
        p->code->is_honoured && p->pin->kind == SUBJECT_SERVER && !p->pin->settings.dev_until;
    if (p->code->frozen && sandbox_add_code(p->plan, p->code->frozen, SANDBOX_OWN "/code", err) < 0)
        return -1;
    EACH(root, p->code->roots) {
        if (sandbox_add_code(p->plan, root->stored, root->origin, err) < 0)
            return -1;
        bool is_anchored =
            needs_anchors && sandbox_place(p->plan, root->stored, root->origin) == root->origin;
        struct stat st;
        EACH(granted, p->reach.readable)
            if (is_anchored && path_below(root->origin, *granted) && lstat(root->origin, &st) == 0)
                VEC_ADD(p->arena, &p->process->anchors,
                        { str_dup(p->arena, str_of(root->origin)), st.st_dev, st.st_ino });
        /* A copy leaves out .venv, and the interpreter in it needs a place to be mounted. */
        const char *venv = p->program.venv ? path_below(p->program.venv, root->origin) : NULL;
        if (venv && dir_make(path_join(p->arena, root->stored, venv), 0700, err) < 0)
            return -1;
    }
    return 0;
}

static int plan_skill_packages(struct planner *p, struct error *err)
{
    const char *python = p->packages[RUNTIME_PYTHON];
    const char *node = p->packages[RUNTIME_NODE];
    if (python) {
        p->packages[RUNTIME_PYTHON] = sandbox_place(p->plan, python, SANDBOX_OWN "/python");
        if (sandbox_show(p->plan, MOUNT_READ, python, SANDBOX_OWN "/python", err) < 0)
            return -1;
    }
    if (!node)
        return 0;
    /* Node's `import` looks only above the script, so the packages appear in the skill's folder.
     * An empty folder is in no digest, and gives the mount its place. */
    p->packages[RUNTIME_NODE] = sandbox_place(p->plan, node, p->skill);
    if (dir_make(path_join(p->arena, p->code->roots.at[0].stored, "node_modules"), 0700, err) < 0)
        return -1;
    return sandbox_show(p->plan, MOUNT_READ, path_join(p->arena, node, "node_modules"),
                        path_join(p->arena, p->skill, "node_modules"), err);
}

/* The subject's grants, its code and its guard. */
static int plan_reach(struct planner *p, struct error *err)
{
    struct sandbox_plan *plan = p->plan;
    bool is_skill = pin_is_folder(p->pin);
    bool has_network = p->pin->grants.of[GRANT_NET].len && !p->code->is_preview;
    if (has_network &&
        sandbox_require_egress(plan->backend, "hold it to the hosts that it is granted", err) < 0)
        return -1;
    if (is_publishing(p->request) &&
        sandbox_require_egress(plan->backend, "publish a port", err) < 0)
        return -1;
    plan->may_fork = p->pin->grants.of[GRANT_EXEC].len;

    p->reach.may_have_cwd = may_have_folder(p, p->subject->places->cwd);
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++) {
        EACH(grant, p->pin->grants.of[kind]) {
            if (plan_grant(p, kind, grant->text, err) == 0)
                continue;
            error_prefix(err, "the grant --%s %s", grant_kind_name(kind), grant->text);
            struct buf label = { .arena = p->arena };
            text_shell_quote(&label, grant_label(p->arena, kind, grant->text));
            bool is_personal = p->subject->machine.workspace && !p->subject->is_private &&
                               !str_starts(str_of(grant->text), "${workspace}");
            if (file_exists(p->subject->pin_path))
                error_advise(err, "mend that, or `pinlatch approve %s --revoke %s`%s", p->pin->name,
                             buf_str(&label).ptr,
                             is_personal ? "; add --local to leave the project's pin as it is"
                                         : "");
            return -1;
        }
    }
    p->reach.roots = granted_roots(p);
    if (p->pin->grants.of[GRANT_PROJECT].len && plan_project(p, err) < 0)
        return error_prefix(err, "the grant --project");
    if (is_skill && plan_skill_folder(p, err) < 0)
        return -1;
    plan_start_folder(p);
    sandbox_hide_private(plan, p->subject->places->state, p->subject->places->home);

    if (plan_code(p, err) < 0)
        return -1;
    if (is_skill && plan_skill_packages(p, err) < 0)
        return -1;
    if (hide_files(p->process, plan, &p->pin->settings.hidden, err) < 0)
        return error_prefix(err, "--hide");
    /* Its first host may be granted while it runs. */
    bool may_get_network = sandbox_has_egress(plan->backend) && !p->code->is_preview;
    if (may_get_network && surround_with_certificates(plan, err) < 0)
        return -1;
    return 0;
}

static int plan_guard(struct planner *p, struct error *err)
{
    /* What else runs later, outside, or decides what does. */
    struct strv *paths = &p->plan->view.guarded.paths;
    const char *user_pins = path_parent(p->arena, p->subject->places->user_pins);
    strv_add_all(p->arena, paths, WORDS(os_self, p->subject->pins, user_pins));
    EACH(folder, p->program.folders)
        strv_add(p->arena, paths, *folder);
    for (struct str rest = str_of(getenv("PATH")), folder; str_next(&rest, ':', &folder);)
        if (str_starts(folder, "/"))
            strv_add(p->arena, paths, str_dup(p->arena, folder));
    if (guard_start(&p->process->guard, p->plan, err) == 0)
        return 0;
    const char *culprit = guard_culprit(&p->process->guard);
    if (!culprit)
        return -1;
    record_guard_refusal(p->process->launch->log, culprit);
    return error_suffix(err, "`pinlatch log show %s --refusals` has the path", p->pin->name);
}

static void use_packages(struct planner *p, const char *tree, bool python)
{
    environment_put_on_path(p->plan,
                            path_join(p->arena, tree, python ? "bin" : "node_modules/.bin"));
    environment_set(p->plan, python ? "PYTHONPATH" : "NODE_PATH",
                    python ? tree : path_join(p->arena, tree, "node_modules"));
}

static int plan_variables(struct planner *p, struct error *err)
{
    if (p->code->frozen && !p->code->build.python)
        use_packages(p, sandbox_path_inside(p->plan, p->code->frozen), false);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        if (p->packages[kind])
            use_packages(p, p->packages[kind], kind == RUNTIME_PYTHON);
    if (p->request->modules) {
        struct strv folders = { 0 };
        strv_add_all(
            p->arena, &folders,
            WORDS(sandbox_path_inside(p->plan, p->request->modules), p->packages[RUNTIME_PYTHON]));
        environment_set(p->plan, "PYTHONPATH", strv_join(p->arena, &folders, ":"));
    }
    /* Node would take NODE_OPTIONS from that file, which is no pinned code, unless it is set. */
    EACH(word, p->pin->source.command)
        if (str_starts(str_of(*word), "--env-file"))
            environment_set(p->plan, "NODE_OPTIONS", "");
    EACH(grant, p->pin->grants.of[GRANT_ENV]) {
        const char *name = grant->name;
        const char *value = machine_variable(&p->machine, name);
        if (!grant->value)
            strv_add_once(p->arena, &p->inputs, name);
        else if (expand(p, grant->value, &value, err) < 0)
            return -1;
        if (value)
            environment_set(p->plan, name, value);
    }
    EACH(grant, p->pin->grants.of[GRANT_SECRET]) {
        const char *value = machine_variable(&p->machine, grant->secret->variable);
        if (value)
            environment_set(p->plan, grant->secret->variable, value);
    }
    EACH(name, p->inputs)
        if (!grants_secret(&p->pin->grants, str_of(*name)))
            secrets_add(p->arena, &p->process->secrets, *name,
                        machine_variable(&p->machine, *name));
    return custody_plan(p->process, p->plan, p->pin->source.kind == SOURCE_IMAGE, err);
}

/* An image has its own command, home and variables. Its grants are planned and guarded under their
 * names outside, as any subject's are, and only then moved into the image. */
static int plan_image(struct planner *p, struct error *err)
{
    struct image_plan image = { p->process, p->plan, p->code, &p->machine, .inputs = &p->inputs };
    struct checked_code beside_image = *p->code;
    beside_image.frozen = NULL;
    if (image_plan_begin(&image, err) < 0)
        return -1;
    p->machine.data = p->plan->home;
    p->code = &beside_image;
    int status = plan_reach(p, err) < 0 || plan_guard(p, err) < 0 ? -1 : plan_variables(p, err);
    p->code = image.code;
    if (status < 0)
        return -1;
    if (!p->code->is_preview)
        denials_plan(p->process, p->plan);
    if (image_plan_finish(&image, err) < 0)
        return -1;
    p->reach.roots = granted_roots(p);
    if (p->request->reach)
        *p->request->reach = p->reach;
    return custody_check(&p->process->custody, p->plan, err);
}

static int make_plan(struct process *process, const void *context, struct sandbox_plan *plan,
                     struct error *err)
{
    const struct start_request *request = context;
    const struct subject *subject = process->launch->subject;
    const struct checked_code *code = verified_code(request->code);
    struct planner p = { .arena = plan->arena,
                         .process = process,
                         .plan = plan,
                         .subject = subject,
                         .request = request,
                         .code = code,
                         .pin = code->pin,
                         .machine = subject->machine,
                         .reach.began = os_file_clock() };
    if (allowance_plan(process, plan, p.pin, code->is_preview, err) < 0)
        return -1;
    if (code->is_preview)
        p.machine.variable = placeholder;
    else if (keyring_lend(p.arena, subject, &p.machine, err) < 0 ||
             custody_begin(process, plan, p.pin, &p.machine, err) < 0)
        return -1;
    if (request->packages)
        memcpy(p.packages, request->packages, sizeof(p.packages));
    if (p.pin->source.kind == SOURCE_IMAGE)
        return plan_image(&p, err);

    if (plan_home(&p, err) < 0)
        return -1;
    if (plan_command(&p, err) < 0)
        return -1;
    if (surround(&p.program, plan, err) < 0)
        return -1;
    if (sandbox_confines(plan->backend) && plan_reach(&p, err) < 0)
        return -1;
    if (p.pin->source.cwd) {
        if (portable_expand(p.arena, &subject->machine, p.pin->source.cwd, &plan->cwd, err) < 0)
            return -1;
        plan->cwd = sandbox_path_inside(plan, plan->cwd);
    }
    if (sandbox_confines(plan->backend) && plan_guard(&p, err) < 0)
        return -1;
    if (code->build.python && venv_enter(process, code, plan, err) < 0)
        return -1;
    plan->program = sandbox_path_inside(plan, plan->program);
    EACH(word, plan->argv)
        *word = sandbox_path_inside(plan, *word);

    p.reach.home = plan->home;
    p.reach.private_home = plan->private_home;
    if (request->reach)
        *request->reach = p.reach;
    if (!code->is_preview)
        denials_plan(process, plan);
    return plan_variables(&p, err) < 0 ? -1 : custody_check(&process->custody, plan, err);
}

int subject_start(const struct launch *launch, const struct start_request *request,
                  struct process *out, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 }; /* not the process's, which each attempt frees */
    const struct checked_code *code = verified_code(request->code);
    struct start start = { .plan = make_plan, .context = request, .need = SANDBOX_REQUIRED };
    struct strv written;
    if (!code->is_preview && stop_read(&scratch, launch->subject, &written)) {
        error_refuse(err, "it is stopped, because a guarded name was written in its grants while "
                          "it was last running");
        return error_advise(err, "`pinlatch approve %s` shows what was written, and asks",
                            code->pin->name);
    }
    if (!code->is_preview) {
        start.need = code->pin->settings.no_sandbox ? SANDBOX_UNWANTED : SANDBOX_REQUIRED;
        start.egress.hosts = grants_hosts(&scratch, &code->pin->grants);
    }
    if (is_publishing(request))
        start.egress.published = grants_texts(&scratch, &code->pin->grants, GRANT_PUBLISH);
    egress_use_user_proxy(&start.egress);
    return process_start(launch, &start, out, err);
}
