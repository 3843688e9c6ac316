#include "trusted/launch/image.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/launch/program.h"
#include "trusted/policy/policy.h"
#include "trusted/state/subject_data.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define SPARE_HOME "/home/pinlatch"
#define WRITABLE_NAMES_MAX 64 /* each name in a writable folder costs a mount */

int image_outside_path(struct arena *arena, const struct subject *subject, const char *written,
                       const char **out, struct error *err)
{
    const char *path;
    if (portable_expand(arena, &subject->machine, written, &path, err) < 0)
        return -1;
    if (!*path)
        return error_set(err, "%s is empty", written);
    return path_resolve(arena, path_from(arena, subject->places->cwd, path), out, err);
}

const char *image_name_inside(struct arena *arena, const struct subject *subject,
                              const struct pin *pin, const char *path)
{
    if (pin->source.kind != SOURCE_IMAGE)
        return path;
    EACH(volume, pin->source.runner.container->volumes) {
        const char *outside;
        const char *inside;
        struct error ignored; /* the launch reports it */
        if (volume->kind == VOLUME_BIND &&
            image_outside_path(arena, subject, volume->source, &outside, &ignored) == 0 &&
            path_below(path, outside) &&
            portable_expand(arena, &subject->machine, volume->target, &inside, &ignored) == 0)
            return path_tidy(arena, path_join(arena, inside, path_below(path, outside)));
    }
    return path;
}

static int expand(const struct image_plan *image, const char *word, const char **out,
                  struct error *err)
{
    portable_variables(image->plan->arena, word, image->inputs);
    return portable_expand(image->plan->arena, image->machine, word, out, err);
}

static const struct container *container_of(const struct image_plan *image)
{
    return image->code->pin->source.runner.container;
}

/* Where an absolute path leads inside, through the image's links. The store holds no link that
 * leaves its tree, so the kernel can follow them from here. */
static const char *inside_path(const struct image_plan *image, const char *path)
{
    struct arena *arena = image->plan->arena;
    const char *real;
    struct error ignored;
    path = path_tidy(arena, path_from(arena, "/", path));
    if (path_resolve_partly(arena, path_join(arena, image->root, path + 1), &real, &ignored) < 0 ||
        !path_below(real, image->root))
        return path;
    return path_join(arena, "/", path_below(real, image->root));
}

static const char *stored_path(const struct image_plan *image, const char *path)
{
    return path_join(image->plan->arena, image->root, inside_path(image, path) + 1);
}

static struct strv setting_list(const struct image_plan *image, const char *key)
{
    struct strv list = { 0 };
    JSON_EACH(word, json_get(image->settings, key))
        strv_add(image->plan->arena, &list, str_dup(image->plan->arena, json_string(word)));
    return list;
}

/* The home of the user that the image names, since that is where its volumes and files expect it.
 */
static const char *home_of_user(const struct image_plan *image, struct str passwd)
{
    struct str user = str_until(json_string(json_get(image->settings, "User")), ":");
    user = user.len ? user : STR("0");
    for (struct str line; str_next(&passwd, '\n', &line);) {
        struct str fields[6] = { 0 }; /* name, password, id, group, comment and home */
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            str_next(&line, ':', &fields[i]);
        if (str_equal(fields[0], user) || str_equal(fields[2], user))
            return str_dup(image->plan->arena, fields[5]);
    }
    return SPARE_HOME;
}

/* As an engine puts it together. */
static int plan_arguments(const struct image_plan *image, struct error *err)
{
    const struct source *source = &image->code->pin->source;
    const char *entrypoint = container_of(image)->entrypoint;
    struct sandbox_plan *plan = image->plan;
    const char *word;
    if (!entrypoint)
        plan->argv = setting_list(image, "Entrypoint");
    else if (expand(image, entrypoint, &word, err) < 0)
        return -1;
    else if (*word)
        strv_add(plan->arena, &plan->argv, word);
    for (size_t i = source->runner.first_argument; i < source->command.len; i++) {
        if (expand(image, source->command.at[i], &word, err) < 0)
            return -1;
        strv_add(plan->arena, &plan->argv, word);
    }
    struct strv usual = setting_list(image, "Cmd");
    EACH(argument, usual)
        if (!entrypoint && source->runner.first_argument == source->command.len)
            strv_add(plan->arena, &plan->argv, *argument);
    if (!plan->argv.len)
        return error_set(err, "its image names no program; put one after the image's name");
    return 0;
}

/* `passwd` is the text of the image's /etc/passwd. */
static int follow_settings(const struct image_plan *image, struct str passwd, struct error *err)
{
    struct sandbox_plan *plan = image->plan;
    environment_set(plan, "PATH", DEFAULT_PATH);
    environment_set(plan, "HOME", home_of_user(image, passwd));
    environment_set(plan, "PYTHONDONTWRITEBYTECODE", "1");
    environment_set(plan, "GIT_OPTIONAL_LOCKS", "0");
    environment_set(plan, "FASTMCP_CHECK_FOR_UPDATES", "off");
    struct strv variables = setting_list(image, "Env");
    EACH(variable, variables)
        if (strchr(*variable, '='))
            environment_set(plan, str_dup(plan->arena, variable_name(*variable)),
                            strchr(*variable, '=') + 1);
    plan->tmp = "/tmp";
    plan->cwd = plan->home = inside_path(image, environment_get(plan, "HOME"));
    if (word_in(str_of(plan->home), "/ /etc /run") || os_is_pseudo_file(plan->home)) {
        plan->cwd = plan->home = SPARE_HOME;
        environment_set(plan, "HOME", plan->home);
    }
    return plan_arguments(image, err);
}

int image_plan_begin(struct image_plan *image, struct error *err)
{
    struct arena *arena = image->plan->arena;
    struct json *settings;
    struct str passwd;
    struct error ignored;
    const char *tree;
    if (sandbox_require_own_root(image->plan->backend, err) < 0 ||
        path_resolve(arena, image->code->frozen, &tree, err) < 0 ||
        json_read_file(arena, path_join(arena, tree, IMAGE_SETTINGS), &settings, err) < 0)
        return -1;
    image->root = path_join(arena, tree, IMAGE_ROOT);
    image->settings = settings;
    if (file_read(arena, stored_path(image, "/etc/passwd"), MIB, &passwd, &ignored) < 0)
        passwd = STR("");
    return follow_settings(image, passwd, err);
}

/* A flag gives nothing by itself: the path that it names must be granted, or be pinned code. */
static int find_granted(const struct image_plan *image, const char *written, const char **out,
                        struct error *err)
{
    const struct subject *subject = image->process->launch->subject;
    if (image_outside_path(image->plan->arena, subject, written, out, err) < 0)
        return -1;
    const struct mount *mount = view_find(&image->plan->view, *out);
    if (mount && mount->kind != MOUNT_HIDDEN)
        return 0;
    error_refuse(err, "its command names %s, which is not granted", *out);
    return error_advise(err, "grant it with `pinlatch approve %s --read PATH`, or with --write",
                        subject->name);
}

/* Takes the next line of the form NAME=VALUE, which has no quoting. A bare name is passed over: it
 * would take a variable of ours, which only a grant may give. */
static bool next_variable(struct str *rest, struct str *name, struct str *value)
{
    while (str_next(rest, '\n', value)) {
        *value = str_from(*value, bytes_span(*value, BYTE_BLANK));
        value->len -= str_ends(*value, "\r");
        if (str_find(*value, STR("=")) && str_next(value, '=', name) && is_variable_name(*name))
            return true;
    }
    return false;
}

/* The file is not pinned, so it may choose no code. */
static int read_variables(const struct image_plan *image, const char *written, struct error *err)
{
    struct arena *arena = image->plan->arena;
    const char *path;
    struct str text;
    struct policy policy;
    if (find_granted(image, written, &path, err) < 0 ||
        file_read(arena, path, MIB, &text, err) < 0 ||
        policy_read(arena, image->process->launch->subject->places, &policy, err) < 0)
        return -1;
    const char *forbidding = policy_forbids(&policy, "plain-secret");
    text = text_skip_bom(text);
    for (struct str name, written_value; next_variable(&text, &name, &written_value);) {
        if (is_loader_variable(name) || str_is(name, "PATH"))
            return error_refuse(err, "%s sets %.*s, which can load code; move that to a -e flag",
                                path, STR_ARG(name));
        const char *key = str_dup(arena, name);
        const char *value = str_dup(arena, written_value);
        const struct grant *grant = grants_variable(&image->code->pin->grants, name);
        if (grants_secret(&image->code->pin->grants, name))
            return error_refuse(
                err, "%s sets the secret %s, and it can read that file; take the line out", path,
                key);
        if (forbidding && written_value.len && policy_names_credential(name))
            return error_refuse(err,
                                "the policy %s forbids `plain-secret`, and %s sets %s; take the "
                                "line out, and give the key with --secret %s@HOST",
                                forbidding, path, key, key);
        if (grant && (grant->value || machine_variable(image->machine, key)))
            continue;
        environment_set(image->plan, key, value);
        secrets_add(arena, &image->process->secrets, key, value);
    }
    return 0;
}

/* A preview needs the real place, so a place may hold no secret. */
static int place_inside(const struct image_plan *image, const char *written, const char **out,
                        struct error *err)
{
    const struct machine *machine = &image->process->launch->subject->machine;
    struct strv names = { 0 };
    portable_variables(image->plan->arena, written, &names);
    EACH(name, names)
        if (grants_secret(&image->code->pin->grants, str_of(*name)))
            return error_refuse(err,
                                "a folder's name would give it the real value of the secret "
                                "%s; take that variable out of the name",
                                *name);
    if (portable_expand(image->plan->arena, machine, written, out, err) < 0)
        return -1;
    *out = inside_path(image, *out);
    return 0;
}

static int rename_volumes(const struct image_plan *image, rename_list *renames, struct error *err)
{
    EACH(volume, container_of(image)->volumes) {
        struct rename rename = { .is_read_only = volume->is_read_only };
        if (volume->kind != VOLUME_BIND)
            continue;
        if (find_granted(image, volume->source, &rename.outside, err) < 0 ||
            place_inside(image, volume->target, &rename.inside, err) < 0)
            return -1;
        VEC_ADD(image->plan->arena, renames, rename);
    }
    return root_rename(image->plan->arena, &image->plan->view, renames, err);
}

static int add_own_volume(const struct image_plan *image, const struct volume *volume,
                          struct error *err)
{
    const struct subject *subject = image->process->launch->subject;
    struct arena *arena = image->plan->arena;
    const char *kept = NULL;
    const char *path;
    if (place_inside(image, volume->target, &path, err) < 0)
        return -1;
    if (volume->kind == VOLUME_SCRATCH && word_in(str_of(path), "/tmp /run /dev/shm"))
        return 0; /* the sandbox has its own */
    if (volume->kind == VOLUME_NAMED && !image->code->is_preview) {
        const char *home = home_path(arena, subject);
        kept = path_join(arena, home, volume->source);
        if (places_make(subject->places, kept, err) < 0)
            return -1;
    }
    return root_add_private(arena, &image->plan->view, kept, path, err);
}

/* An engine lets a container write anywhere until it ends. Here that holds in the folders where an
 * image most likely does so, and only for new names. */
static int add_scratch_folders(const struct image_plan *image, struct error *err)
{
    struct sandbox_plan *plan = image->plan;
    struct strv folders = { 0 };
    strv_add_all(plan->arena, &folders, WORDS(plan->home, plan->cwd));
    JSON_EACH(volume, json_get(image->settings, "Volumes"))
        strv_add(plan->arena, &folders, inside_path(image, str_dup(plan->arena, volume->key)));
    EACH(folder, folders) {
        const struct mount *taken = view_find(&plan->view, *folder);
        struct strv names = { 0 };
        struct error ignored;
        if (word_in(str_of(*folder), "/ /etc /run /tmp") ||
            (taken && (taken->fd >= 0 || str_is(str_of(*folder), taken->path))))
            continue;
        if (dir_list(plan->arena, stored_path(image, *folder), &names, &ignored) < 0 ||
            (names.len > WRITABLE_NAMES_MAX && *folder != plan->home))
            continue;
        if (root_add_private(plan->arena, &plan->view, NULL, *folder, err) < 0)
            return -1;
    }
    return 0;
}

static int find_program(const struct image_plan *image, struct error *err)
{
    struct sandbox_plan *plan = image->plan;
    const char *name = plan->argv.at[0];
    if (strchr(name, '/')) {
        plan->program = path_from(plan->arena, plan->cwd, name);
        return 0;
    }
    for (struct str rest = str_of(environment_get(plan, "PATH")), folder;
         str_next(&rest, ':', &folder);) {
        plan->program = path_join(
            plan->arena, path_from(plan->arena, plan->cwd, str_dup(plan->arena, folder)), name);
        const char *stored = stored_path(image, plan->program);
        if (file_is_regular(stored) && access(stored, X_OK) == 0)
            return 0;
    }
    return error_set(err, "its image has no program %.100s on its PATH", name);
}

/* What a volume holds is not pinned, and the review has said that the server's code is. */
static int check_code(const struct image_plan *image, const rename_list *renames, struct error *err)
{
    const struct sandbox_plan *plan = image->plan;
    EACH(word, plan->argv) {
        bool is_program = word == plan->argv.at;
        if (!is_program && !is_source_file(*word))
            continue;
        const char *path = inside_path(
            image, is_program ? plan->program : path_from(plan->arena, plan->cwd, *word));
        const struct rename *rename = root_find_rename(renames, path);
        if (!rename)
            continue;
        path = path_join(plan->arena, rename->outside, path_below(path, rename->inside));
        bool is_pinned = false;
        EACH(root, image->code->roots)
            is_pinned |= path_below(path, root->origin) != NULL;
        if (is_pinned || !file_exists(path))
            continue;
        error_refuse(err, "it runs %s from a volume, and that is not pinned", path);
        return error_advise(err, "pin its folder with --code");
    }
    return 0;
}

/* The watcher sees the names inside. The monitor keeps its plan of the names outside, and turns
 * each sighting back. */
static void rename_watch(const struct image_plan *image, const rename_list *renames)
{
    struct sandbox_plan *plan = image->plan;
    struct denials *denials = &image->process->denials;
    denials->plan.stand_in = NULL;
    denials->renames = *renames;
    denials->is_in_image = true;
    plan->watch = (struct watch_plan){ .is_wanted = plan->watch.is_wanted, .home = plan->home };
    watch_plan_view(plan->arena, &plan->watch, &plan->view);
}

int image_plan_finish(struct image_plan *image, struct error *err)
{
    const struct container *container = container_of(image);
    struct sandbox_plan *plan = image->plan;
    rename_list renames = { 0 };
    EACH(file, container->files)
        if (read_variables(image, *file, err) < 0)
            return -1;
    plan->cwd = inside_path(
        image, str_dup(plan->arena, json_string(json_get(image->settings, "WorkingDir"))));
    if (container->workdir && place_inside(image, container->workdir, &plan->cwd, err) < 0)
        return -1;

    if (rename_volumes(image, &renames, err) < 0)
        return -1;
    EACH(volume, container->volumes)
        if (volume->kind != VOLUME_BIND && add_own_volume(image, volume, err) < 0)
            return -1;
    if (add_scratch_folders(image, err) < 0 ||
        root_fill(plan->arena, &plan->view, image->root, err) < 0)
        return -1;
    if (find_program(image, err) < 0 || check_code(image, &renames, err) < 0)
        return -1;
    rename_watch(image, &renames);
    return 0;
}
