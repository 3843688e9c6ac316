#include "cli/amend.h"

#include "base/path.h"
#include "launch/subject.h"
#include "source/command.h"
#include "source/infer.h"

static bool is_path(enum grant_kind kind)
{
    return kind == GRANT_READ || kind == GRANT_WRITE;
}

static int grant(struct arena *arena, const struct subject *subject, struct pin *pin,
                 enum grant_kind kind, const char *value, struct error *err)
{
    const char *path;
    if (is_path(kind) && (source_path(arena, subject, value, &value, err) < 0 ||
                          portable_expand(arena, &subject->machine, value, &path, err) < 0 ||
                          subject_check_path(subject->places, path, err) < 0))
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
    if (!pin->command.len)
        return 0; /* `add` has yet to propose its grants */
    return error_set(err, "the pin has no such grant; `pinlatch show %s` lists them", pin->name);
}

/* An item is named by its label, or by its bare name. */
static const char *find_label(struct arena *arena, const struct strv *labels, const char *name)
{
    if (strv_has(labels, name))
        return name;
    for (enum item_kind kind = ITEM_TOOL; kind < ITEM_KINDS; kind++)
        if (strv_has(labels, item_label(arena, kind, str_of(name))))
            return item_label(arena, kind, str_of(name));
    return NULL;
}

static int amend_one(struct arena *arena, const struct subject *subject, struct pin *pin,
                     const struct flag_use *use, struct error *err)
{
    struct settings *settings = &pin->settings;
    if (use->flag >= FLAG_READ && use->flag <= FLAG_METHOD)
        return grant(arena, subject, pin, (enum grant_kind)(use->flag - FLAG_READ), use->value,
                     err);
    switch (use->flag) {
    case FLAG_REVOKE:
        return revoke(arena, subject, pin, use->value, err);
    case FLAG_CODE:
        return add_code(arena, subject, pin, use->value, err);
    case FLAG_INSTALL_SCRIPTS:
        if (!pin->code.frozen.scripts)
            pin->code.frozen =
                (struct frozen){ .scripts = true }; /* so that it is installed again */
        return 0;
    case FLAG_ON_CHANGE:
        return settings_set(settings, "on_change", str_of(use->value), err);
    case FLAG_RECHECK:
        return settings_set(settings, "recheck", str_of(use->value), err);
    case FLAG_UNKNOWN_ARGS:
        return settings_set(settings, "unknown_args", str_of(use->value), err);
    case FLAG_RESTORE: {
        const char *label = find_label(arena, &settings->withheld, use->value);
        return label && strv_remove(&settings->withheld, label)
                   ? 0
                   : error_set(err, "it is not withheld");
    }
    case FLAG_NO_SANDBOX:
    case FLAG_SANDBOX:
        settings->no_sandbox = use->flag == FLAG_NO_SANDBOX;
        return 0;
    default:
        return 0;
    }
}

int amend_pin(const struct invocation *in, const struct subject *subject, struct pin *pin,
              struct error *err)
{
    EACH(use, in->flags)
        if (amend_one(in->arena, subject, pin, use, err) < 0)
            return error_prefix(
                err, "%s: --%s %.*s", subject->name, flag_name(use->flag),
                STR_ARG(use->flag == FLAG_ENV ? variable_name(use->value) : str_of(use->value)));
    return 0;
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

int amend_withheld(const struct invocation *in, struct pin *pin, struct error *err)
{
    struct strv labels = strv_copy(in->arena, &pin->settings.withheld);
    EACH(item, pin->words.catalog)
        strv_add(in->arena, &labels, item_label(in->arena, item->kind, item->name));
    EACH(use, in->flags) {
        if (use->flag != FLAG_WITHHOLD)
            continue;
        const char *label = find_label(in->arena, &labels, use->value);
        if (!label)
            return error_set(err, "%s: --withhold %s: the server offers nothing of that name",
                             pin->name, use->value);
        strv_add_once(in->arena, &pin->settings.withheld, label);
    }
    strv_sort(&pin->settings.withheld);
    return 0;
}
