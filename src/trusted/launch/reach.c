/* What a subject's sandbox shows: its grants and its code, and the guard over them. */
#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/planner.h"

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

/* Nobody approved this very folder, so it is given only if it could be a project's. */
static bool may_have_caller_folder(const struct planner *p)
{
    const struct places *places = p->subject->places;
    const char *in_home = path_below(places->cwd, places->home);
    bool is_projects =
        p->subject->machine.workspace && path_below(places->cwd, p->subject->machine.workspace);
    for (const char *const *folder =
             WORDS("/etc", "/proc", "/sys", "/dev", "/run", "/boot", "/var/lib");
         *folder; folder++)
        if (path_below(places->cwd, *folder) && !is_projects && !in_home)
            return false;
    return !path_below(places->home, places->cwd) && !path_below(places->cwd, places->state) &&
           !root_holding(p, places->cwd) &&
           !strstr(str_format(p->arena, "%s/", places->cwd), "/.git/") &&
           (is_projects || (!view_is_system(places->cwd) && !(in_home && in_home[0] == '.')));
}

static int add_granted(struct planner *p, enum grant_kind kind, const char *path, struct error *err)
{
    struct view *view = &p->plan->view;
    bool writable = kind == GRANT_WRITE && !p->request->preview;
    if (view_add(p->arena, view, writable ? MOUNT_WRITE : MOUNT_READ, path, path, err) < 0)
        return err->code == ELOOP
                   ? error_refuse(err,
                                  "%s now leads through a link, to somewhere that was not approved",
                                  path)
                   : -1;
    view->mounts.at[view->mounts.len - 1].is_granted = true;
    strv_add(p->arena, &p->process->granted[false], path);
    if (writable)
        strv_add(p->arena, &p->process->granted[true], path);
    return 0;
}

static int plan_caller_folder(struct planner *p, enum grant_kind kind, struct error *err)
{
    const struct places *places = p->subject->places;
    if (!may_have_caller_folder(p))
        return 0;
    if (path_below(places->state, places->cwd))
        view_hide(p->arena, &p->plan->view, places->state, true);
    return add_granted(p, kind, places->cwd, err);
}

static int plan_grant(struct planner *p, enum grant_kind kind, const char *grant, struct error *err)
{
    const char *path;
    if (strcmp(grant, CALLER_FOLDER) == 0)
        return plan_caller_folder(p, kind, err);
    if (portable_expand(p->arena, &p->subject->machine, grant, &path, err) < 0 ||
        subject_check_path(p->subject->places, path, err) < 0)
        return -1;
    const struct placed *root = root_holding(p, path);
    if (root && kind == GRANT_WRITE)
        return error_set(err, "it is part of its pinned code, %s, which cannot be written",
                         root->origin);
    if (root)
        return 0; /* it gets the approved copy */
    return add_granted(p, kind, path, err);
}

static int plan_grants(struct planner *p, struct error *err)
{
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++) {
        EACH(grant, p->pin->grants.of[kind]) {
            if (plan_grant(p, kind, *grant, err) == 0)
                continue;
            error_prefix(err, "the grant --%s %s", grant_kind_name(kind), *grant);
            if (file_exists(p->subject->pin_path))
                error_advise(err, "mend that, or `pinlatch approve %s --revoke '%s'`", p->pin->name,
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

/* A mount inside a grant follows its folder when that is renamed outside, and leaves the old path
 * to whatever is put there. Such a skill is run from a second mount, which nobody can move. */
static int plan_skill_folder(struct planner *p, struct error *err)
{
    const struct placed *own = p->code->roots.at;
    if (p->pin->kind != SUBJECT_SKILL || p->plan->mode != SANDBOX_NAMESPACES)
        return 0;
    const struct mount *around = view_find(&p->plan->view, own->origin);
    p->skill = own->origin;
    if (!around || !around->is_granted)
        return 0;
    p->skill = path_join(p->arena, INSIDE "/skill", path_base(own->origin));
    return view_add(p->arena, &p->plan->view, MOUNT_READ, own->stored, p->skill, err);
}

static int plan_packages(struct planner *p, struct error *err)
{
    struct view *view = &p->plan->view;
    const char *python = p->packages[RUNTIME_PYTHON];
    const char *node = p->packages[RUNTIME_NODE];
    if (python &&
        view_add(p->arena, view, MOUNT_READ, p->request->packages[RUNTIME_PYTHON], python, err) < 0)
        return -1;
    if (!node)
        return 0;
    /* Node's `import` looks only above the script, so the packages appear in the skill's folder.
     * An empty folder is in no digest, and gives the mount its place. */
    if (p->skill) {
        node = p->packages[RUNTIME_NODE] = p->skill;
        if (dir_make(path_join(p->arena, p->code->roots.at[0].stored, "node_modules"), 0700, err) <
            0)
            return -1;
    }
    return view_add(p->arena, view, MOUNT_READ,
                    path_join(p->arena, p->request->packages[RUNTIME_NODE], "node_modules"),
                    path_join(p->arena, node, "node_modules"), err);
}

/* A script's files go where it starts. In its private home they would seem to vanish, so a skill
 * that is not granted the caller's folder starts in its own, where a write fails. */
static void plan_start_folder(struct planner *p)
{
    const char *cwd = p->subject->places->cwd;
    const struct mount *here = view_find(&p->plan->view, cwd);
    const struct placed *root = root_holding(p, cwd);
    if (here && here->is_granted && !root) {
        p->plan->cwd = cwd;
    } else if (p->pin->kind == SUBJECT_SKILL) {
        const struct placed *own = p->code->roots.at;
        const char *below = root ? path_below(cwd, own->origin) : "";
        below = file_is_dir(path_join(p->arena, own->stored, below)) ? below : "";
        p->plan->cwd = path_join(p->arena, p->skill ? p->skill : own->stored, below);
    }
}

static int plan_code(struct planner *p, struct error *err)
{
    struct view *view = &p->plan->view;
    bool in_place = p->plan->mode == SANDBOX_NAMESPACES;
    EACH(root, p->code->roots) {
        if (view_add(p->arena, view, MOUNT_READ, root->stored,
                     in_place ? root->origin : root->stored, err) < 0)
            return -1;
        /* A copy leaves out .venv, and the interpreter in it needs a place to be mounted. */
        const char *venv =
            in_place && p->program.venv ? path_below(p->program.venv, root->origin) : NULL;
        if (venv && dir_make(path_join(p->arena, root->stored, venv), 0700, err) < 0)
            return -1;
    }
    return p->code->frozen ? view_add(p->arena, view, MOUNT_READ, p->code->frozen, p->frozen, err)
                           : 0;
}

/* What else runs later, outside, or decides what does. */
static struct strv also_guarded(const struct planner *p)
{
    struct strv paths = strv_copy(p->arena, &p->program.folders);
    strv_add_all(p->arena, &paths,
                 WORDS("/proc/self/exe", p->subject->pins,
                       path_parent(p->arena, p->subject->places->user_pins)));
    for (struct str rest = str_of(getenv("PATH")), folder; str_next(&rest, ':', &folder);)
        if (str_starts(folder, "/"))
            strv_add(p->arena, &paths, str_dup(p->arena, folder));
    return paths;
}

int plan_reach(struct planner *p, struct error *err)
{
    struct sandbox_plan *plan = p->plan;
    const struct places *places = p->subject->places;
    bool has_network = p->pin->grants.of[GRANT_NET].len && !p->request->preview;
    if (has_network && plan->mode == SANDBOX_LANDLOCK) {
        error_refuse(err, "Landlock alone cannot hold it to the hosts that it is granted");
        return error_because(err, ERR_CANNOT_ENFORCE);
    }
    if (plan_grants(p, err) < 0 || plan_skill_folder(p, err) < 0)
        return -1;
    plan_start_folder(p);
    p->process->may_have_cwd = may_have_caller_folder(p);
    plan->may_fork = p->pin->grants.of[GRANT_EXEC].len;
    p->process->roots = granted_roots(p);
    surround_hide_private(p->arena, places, plan);
    struct strv also = also_guarded(p);
    if (plan_code(p, err) < 0 || plan_packages(p, err) < 0 ||
        (has_network && surround_with_certificates(p->arena, plan, err) < 0))
        return -1;
    return guard_find(p->arena, &p->process->guard, &plan->view, &also, err);
}
