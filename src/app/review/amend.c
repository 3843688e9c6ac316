#include "app/review/amend.h"

#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/subject.h"
#include "trusted/policy/policy.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"
#include "trusted/source/recipes.h"
#include "trusted/source/url.h"

#define DEV_DEFAULT (480 * MINUTES)
#define DEV_MAX (MINUTES * 60 * 24 * 7)

static bool is_path(enum grant_kind kind)
{
    return kind == GRANT_READ || kind == GRANT_WRITE;
}

static int grant(struct arena *arena, const struct subject *subject, struct pin *pin,
                 enum grant_kind kind, const char *value, struct error *err)
{
    const char *path;
    if (is_path(kind) && strcmp(value, CALLER_FOLDER) != 0 &&
        (source_path(arena, subject, value, &value, err) < 0 ||
         portable_expand(arena, &subject->machine, value, &path, err) < 0 ||
         subject_check_path(subject->places, path, err) < 0))
        return -1;
    if (kind == GRANT_WRITE && pin->kind == SUBJECT_SERVER &&
        infer_take_out(arena, subject, pin, value, err) < 0)
        return -1;
    return grants_add(arena, &pin->grants, kind, value, err);
}

static int add_code(struct arena *arena, const struct subject *subject, struct pin *pin,
                    const char *typed, struct error *err)
{
    const char *portable;
    const char *path;
    if (source_path(arena, subject, typed, &portable, err) < 0 ||
        portable_expand(arena, &subject->machine, portable, &path, err) < 0 ||
        infer_check_root(subject, path, err) < 0)
        return -1;
    code_add_root(arena, &pin->code, portable);
    return 0;
}

static int revoke(struct arena *arena, const struct subject *subject, struct pin *pin,
                  const char *label, struct error *err)
{
    const char *colon = strchr(label, ':');
    const char *value = colon ? colon + 1 : NULL;
    enum grant_kind kind;
    if (!grant_kind_parse((struct str){ label, strcspn(label, ":") }, &kind))
        return error_set(err, "the kinds are read, write, net, env, exec, sampling and method");
    if (grants_revoke(arena, &pin->grants, kind, value))
        return 0;
    /* A path may be spelled otherwise than in the pin, and may no longer exist. */
    if (value && is_path(kind) &&
        portable_expand(arena, &subject->machine, value, &value, err) == 0 &&
        path_resolve_partly(arena, value, &value, err) == 0 &&
        grants_revoke(arena, &pin->grants, kind, portable_path(arena, &subject->machine, value)))
        return 0;
    if (!file_exists(subject->pin_path))
        return 0; /* `add` has yet to propose its grants */
    return error_set(err, "the pin has no such grant; `pinlatch show %s` lists them", pin->name);
}

static bool is_for(enum flag flag, const struct pin *pin)
{
    switch (flag) {
    case FLAG_CODE:
    case FLAG_CWD:
    case FLAG_SAMPLING:
    case FLAG_METHOD:
    case FLAG_ON_CHANGE:
    case FLAG_RECHECK:
    case FLAG_UNKNOWN_ARGS:
    case FLAG_WITHHOLD:
    case FLAG_PUBLISHED:
    case FLAG_BARE:
    case FLAG_ARG:
        return pin->kind == SUBJECT_SERVER;
    case FLAG_WITH:
    case FLAG_WITHOUT:
    case FLAG_NO_PACKAGES:
        return pin->kind == SUBJECT_SKILL;
    default:
        return true;
    }
}

static int amend_one(struct arena *arena, const struct subject *subject, struct pin *pin,
                     const struct flag_use *use, struct error *err)
{
    struct settings *settings = &pin->settings;
    size_t lasting = DEV_DEFAULT;
    if (!is_for(use->flag, pin))
        return error_set(err, "that is not for a %s", subject_kind_name(pin->kind));
    if (use->flag >= FLAG_READ && use->flag <= FLAG_METHOD)
        return grant(arena, subject, pin, (enum grant_kind)(use->flag - FLAG_READ), use->value,
                     err);
    switch (use->flag) {
    case FLAG_REVOKE:
        return revoke(arena, subject, pin, use->value, err);
    case FLAG_CODE:
        return add_code(arena, subject, pin, use->value, err);
    case FLAG_CWD:
        pin->source.cwd = NULL;
        return *use->value ? source_path(arena, subject, use->value, &pin->source.cwd, err) : 0;
    case FLAG_INSTALL_SCRIPTS:
        if (!pin->code.frozen.scripts && pin->kind == SUBJECT_SERVER) {
            pin->code.frozen.scripts = true;
            pin->code.frozen.tree = (struct digest){ 0 }; /* so that it is installed again */
        }
        return 0;
    case FLAG_NO_PACKAGES:
        pin->skill.own_packages_off = true;
        return 0;
    case FLAG_DEV:
        if (*use->value && (!unit_parse(UNIT_TIME, str_of(use->value), &lasting) ||
                            lasting < SECONDS || lasting > DEV_MAX))
            return error_set(err, "it lasts from 1s to 7d");
        settings->dev_until = time(NULL) + (int64_t)lasting / SECONDS;
        return 0;
    case FLAG_ON_CHANGE:
        return settings_set(settings, "on_change", str_of(use->value), err);
    case FLAG_RECHECK:
        return settings_set(settings, "recheck", str_of(use->value), err);
    case FLAG_UNKNOWN_ARGS:
        return settings_set(settings, "unknown_args", str_of(use->value), err);
    case FLAG_RESTORE:
        return amend_restore(arena, settings, use->value, err);
    case FLAG_NO_SANDBOX:
    case FLAG_SANDBOX:
        settings->no_sandbox = use->flag == FLAG_NO_SANDBOX;
        return 0;
    default:
        return 0;
    }
}

/* Neither flag's value is quoted in an error, as it may hold a credential. */
int amend_remote(const struct invocation *in, const struct subject *subject, struct pin *pin,
                 struct error *err)
{
    const char *url = flag_value(in, FLAG_URL);
    if (url && (pin->source.command.len || pin->kind == SUBJECT_SKILL || in->tail.len))
        return error_set(err, "%s: --url is not for a skill or a server with a command",
                         subject->name);
    if (url && source_set_url(in->arena, subject, url, pin, err) < 0)
        return error_prefix(err, "%s: --url", subject->name);
    EACH(use, in->flags) {
        if (use->flag == FLAG_HEADER && !pin->source.url)
            return error_set(err, "%s: --header is for a remote server", subject->name);
        if (use->flag == FLAG_HEADER && source_set_header(in->arena, use->value, pin, err) < 0)
            return error_prefix(err, "%s: --header", subject->name);
    }
    return 0;
}

int amend_pin(const struct invocation *in, const struct subject *subject, struct pin *pin,
              struct error *err)
{
    if (amend_remote(in, subject, pin, err) < 0)
        return -1;
    EACH(use, in->flags)
        if (amend_one(in->arena, subject, pin, use, err) < 0)
            return error_prefix(
                err, "%s: --%s %.*s", subject->name, flag_name(use->flag),
                STR_ARG(use->flag == FLAG_ENV ? variable_name(use->value) : str_of(use->value)));
    return pin->source.url && pin_check_remote(pin, err) < 0
               ? error_prefix(err, "%s", subject->name)
               : 0;
}

bool amend_grants_reach(const struct invocation *in)
{
    return flag_value(in, FLAG_READ) || flag_value(in, FLAG_WRITE) || flag_value(in, FLAG_NET);
}

void amend_revoke_again(const struct invocation *in, const struct subject *subject, struct pin *pin)
{
    struct error ignored;
    EACH(use, in->flags)
        if (use->flag == FLAG_REVOKE)
            revoke(in->arena, subject, pin, use->value, &ignored);
}

bool amend_may_propose_exec(const struct invocation *in)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct policy policy;
    struct error ignored; /* the review reports it */
    return policy_read(&scratch, &in->places, &policy, &ignored) == 0 &&
           !policy_forbids(&policy, "exec");
}

int amend_propose(const struct invocation *in, const struct subject *subject, struct pin *pin,
                  struct error *err)
{
    bool exec = !pin->settings.no_sandbox && amend_may_propose_exec(in);
    struct inferring how = { .reach = !amend_grants_reach(in),
                             .folder = !flag_value(in, FLAG_CWD) };
    if (infer_code(in->arena, subject, how, pin, err) < 0 ||
        recipes_propose(in->arena, subject, how.reach, pin, err) < 0 ||
        (exec && grants_add(in->arena, &pin->grants, GRANT_EXEC, "", err) < 0))
        return -1;
    amend_revoke_again(in, subject, pin);
    return 0;
}

/* A bare name is PyPI's, unless the skill has only JavaScript. */
static enum runtime usual_runtime(struct arena *arena, const struct places *places,
                                  const struct pin *pin)
{
    struct tree files = { 0 };
    struct error ignored;
    enum runtime kind = RUNTIME_PYTHON;
    if (store_manifest(arena, places, &pin_skill_root(pin)->tree, &files, &ignored) < 0)
        return kind;
    EACH(entry, files) {
        struct str ending = str_of(strrchr(entry->path, '.'));
        if (str_is(ending, ".py"))
            return RUNTIME_PYTHON;
        if (str_among(ending, WORDS(".js", ".mjs", ".cjs", ".ts")))
            kind = RUNTIME_NODE;
    }
    return kind;
}

int amend_packages(const struct invocation *in, const struct places *places, struct pin *pin,
                   struct error *err)
{
    struct strv *with = &pin->skill.with;
    EACH(use, in->flags) {
        if (use->flag != FLAG_WITH && use->flag != FLAG_WITHOUT)
            continue;
        struct str text = str_of(use->value);
        bool prefixed = str_starts(text, "npm:") || str_starts(text, "pypi:");
        enum runtime kind = str_starts(text, "npm:") || str_starts(text, "@") ? RUNTIME_NODE
                            : prefixed                                        ? RUNTIME_PYTHON
                                       : usual_runtime(in->arena, places, pin);
        const char *requirement = prefixed ? strchr(use->value, ':') + 1 : use->value;
        const char *spec =
            str_format(in->arena, "%s:%s", kind == RUNTIME_NODE ? "npm" : "pypi", requirement);
        const char *name;
        if (requirement_name(in->arena, kind, requirement, &name, err) < 0)
            return error_prefix(err, "%s: --%s", pin->name, flag_name(use->flag));
        if (use->flag == FLAG_WITH)
            strv_add_once(in->arena, with, spec);
        else if (!strv_remove(with, spec))
            return error_set(err, "%s: --without %s: the pin has no such --with", pin->name,
                             use->value);
    }
    strv_sort(with);
    return 0;
}
