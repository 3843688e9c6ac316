#include "app/review/command.h"

#include "app/review/amend.h"
#include "base/file.h"
#include "trusted/infer/infer.h"
#include "trusted/source/command.h"
#include "trusted/source/recipes.h"

/* The grants that `add` would propose for the pin's command. */
static int usual_grants(struct arena *arena, const struct subject *subject, const struct pin *pin,
                        bool reach, struct grants *out, struct error *err)
{
    struct pin *draft = pin_copy(arena, pin);
    struct error ignored; /* the old code may be gone, and the new is sought again later */
    draft->grants = (struct grants){ 0 };
    if (infer_code(arena, subject, (struct inferring){ .reach = reach }, draft, &ignored) < 0)
        draft->grants = (struct grants){ 0 };
    if (recipes_propose(arena, subject, reach, draft, err) < 0)
        return -1;
    *out = draft->grants;
    return 0;
}

static bool has_grant(const struct grants *grants, const struct grant *grant)
{
    EACH(other, grants->of[grant->kind])
        if (strcmp(other->text, grant->text) == 0)
            return true;
    return false;
}

/* Drops the code that the command brought with it, and any that no longer exists. What is left was
 * named with --code. */
static void drop_inferred_code(struct arena *arena, const struct subject *subject, struct pin *pin)
{
    struct pin *draft = pin_copy(arena, pin);
    struct error ignored;
    draft->code.roots.len = 0;
    if (infer_code(arena, subject, (struct inferring){ 0 }, draft, &ignored) < 0)
        draft->code.roots.len = 0; /* as when its script has been renamed */

    size_t kept = 0;
    EACH(root, pin->code.roots) {
        const char *path;
        bool is_gone =
            portable_expand(arena, &subject->machine, root->path, &path, &ignored) == 0 &&
            !file_exists(path);
        if (!is_gone && !code_holds(&draft->code, root->path))
            pin->code.roots.at[kept++] = *root;
    }
    pin->code.roots.len = kept;
}

/* The words before the server's own arguments say what is installed. */
static bool installs_the_same(const struct source *a, const struct source *b)
{
    if (a->kind != b->kind || a->runner.first_argument != b->runner.first_argument)
        return false;
    for (size_t i = 0; i < a->runner.first_argument; i++)
        if (strcmp(a->command.at[i], b->command.at[i]) != 0)
            return false;
    return true;
}

static int replace_command(struct arena *arena, const struct review_request *request,
                           const struct subject *subject, struct pin *pin, struct error *err)
{
    const struct amendments *amendments = &request->amendments;
    struct inferring how = { .reach = !amendments_give_reach(amendments),
                             .folder =
                                 !pin->source.cwd && !amendments_have(amendments, AMEND_CWD) };
    struct grants before;
    struct grants after;

    source_drop_added(arena, &pin->source);
    const struct source old = pin->source;
    if (usual_grants(arena, subject, pin, how.reach, &before, err) < 0)
        return -1;
    if (source_set_command(arena, subject, &request->command, pin, err) < 0 ||
        source_check_credentials(arena, pin, err) < 0 || infer_check_command(pin, err) < 0)
        return -1;

    /* Leave to run install scripts was given to one package, and does not pass to another. */
    if (!installs_the_same(&old, &pin->source)) {
        bool is_same_package = str_equal(str_of(source_package(arena, &old)),
                                         str_of(source_package(arena, &pin->source)));
        pin->code.frozen = (struct frozen){
            .scripts = pin->code.frozen.scripts && source_has_packages(&pin->source) &&
                       (is_same_package || amendments_have(amendments, AMEND_INSTALL_SCRIPTS))
        };
    }

    /* A recipe is followed for its arguments only, or it would bring back what was revoked. */
    struct pin *with_recipe = pin_copy(arena, pin);
    if (usual_grants(arena, subject, pin, how.reach, &after, err) < 0 ||
        recipes_propose(arena, subject, false, with_recipe, err) < 0)
        return -1;
    pin->source = with_recipe->source;
    EACH_GRANT(grant, before)
        if (!has_grant(&after, grant) && has_grant(&pin->grants, grant))
            grants_revoke(arena, &pin->grants, grant->kind, grant->text);
    EACH_GRANT(grant, after)
        if (!has_grant(&before, grant) &&
            grants_add(arena, &pin->grants, grant->kind, grant->text, err) < 0)
            return -1;
    how.reach = false;
    if (infer_code(arena, subject, how, pin, err) < 0)
        return -1;
    amendments_revoke_again(arena, amendments, subject, pin);
    return 0;
}

int amend_pin(struct arena *arena, const struct review_request *request,
              const struct subject *subject, struct pin *pin, struct error *err)
{
    if (!request->command.len)
        return amendments_apply(arena, &request->amendments, subject, pin, err);
    if (!pin->source.command.len)
        return error_set(err, "%s: %s", subject->name,
                         pin_is_remote(pin) ? "a remote server has no command; --url moves it"
                                            : "only a local server has a command");

    drop_inferred_code(arena, subject, pin);
    if (amendments_apply(arena, &request->amendments, subject, pin, err) < 0)
        return -1;
    if (replace_command(arena, request, subject, pin, err) < 0)
        return error_prefix(err, "%s", subject->name);
    return 0;
}
