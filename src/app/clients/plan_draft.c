/* The pin that a plan suggests. */
#include "app/clients/plan.h"

#include "base/path.h"
#include "trusted/infer/infer.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/command.h"
#include "trusted/source/shown.h"

struct drafting {
    struct arena *arena;
    const struct subject *subject;
    const struct plan *plan;
    struct pin *pin;
};

static const char *portable(const struct drafting *d, const char *path)
{
    return portable_path(d->arena, &d->subject->machine, path);
}

/* For a list of folders that modules are loaded from. Each is anchored, and is pinned as code. */
static const char *module_folders(const struct drafting *d, const char *value)
{
    struct strv folders = { 0 };
    for (struct str rest = str_of(value), part; str_next(&rest, ':', &part);) {
        const char *path = str_dup(d->arena, part);
        path = path_tidy(d->arena, path_from(d->arena, d->plan->cwd, path));
        const char *real;
        struct error ignored;
        if (path_resolve(d->arena, path, &real, &ignored) == 0 && !view_is_system(real) &&
            infer_check_root(d->subject, real, &ignored) == 0)
            code_add_root(d->arena, &d->pin->code, portable(d, real));
        /* ~ is expanded only at the start, and a variable that loads code may not use ${HOME}. */
        strv_add(d->arena, &folders,
                 folders.len && *portable(d, path) == '~' ? path : portable(d, path));
    }
    return strv_join(d->arena, &folders, ":");
}

static int grant_variable(const struct drafting *d, const struct variable *variable, bool reach,
                          struct error *err)
{
    const char *name = variable->name;
    const char *value = variable->value ? variable->value : "";
    const char *fixed = NULL;
    bool overrides = variable_overrides_gate(variable, d->subject->places->home);
    bool is_relative = variable->is_literal && !d->plan->follows_caller &&
                       (str_starts(str_of(value), "./") || str_starts(str_of(value), "../"));
    if (!overrides && word_in(str_of(name), "PATH HOME"))
        return 0; /* the sandbox has its own */
    if (is_loader_variable(str_of(name)) && !variable->is_literal)
        return error_set(err, "%s can load code, so its entry must give its value outright", name);
    if (word_in(str_of(name), "PYTHONPATH NODE_PATH"))
        return grants_add(d->arena, &d->pin->grants, GRANT_ENV,
                          str_format(d->arena, "%s=%s", name, module_folders(d, value)), err);
    if (is_relative)
        value = path_tidy(d->arena, path_join(d->arena, d->plan->cwd, value));
    if (overrides || is_relative || is_loader_variable(str_of(name)))
        fixed = *value == '/' ? portable(d, value) : value;
    /* A relative path in a user's own entry is in whichever project is open. */
    if (reach && !is_loader_variable(str_of(name)) &&
        !(*value == '.' && !d->plan->entry->folder && !d->plan->has_cwd))
        shown_propose_variable(d->arena, d->subject, (struct shown_value){ name, value }, d->pin);
    if (grants_add(d->arena, &d->pin->grants, GRANT_ENV,
                   fixed ? str_format(d->arena, "%s=%s", name, fixed) : name, err) < 0)
        return error_prefix(err, "%s", name);
    return 0;
}

/* A password may hold anything, and so must not be taken for a part of the URL around it. */
static const char *public_value(const void *context, const char *name)
{
    const struct plan *plan = context;
    EACH(variable, plan->variables)
        if (strcmp(variable->name, name) == 0 && variable->value && !variable->is_secret &&
            !name_has_any(name, WORDS("PASS", "TOKEN", "SECRET", "KEY")))
            return variable->value;
    return "*";
}

static void propose_hosts(const struct drafting *d)
{
    struct machine machine = d->subject->machine;
    shown_list values = { 0 };
    struct error ignored;
    machine.variable = public_value;
    machine.context = d->plan;
    shown_in_command(d->arena, &d->plan->command, &values);
    EACH(word, values)
        if (portable_expand(d->arena, &machine, word->value, &word->value, &ignored) < 0)
            word->value = "";
    EACH(variable, d->plan->variables)
        if (variable->for_server && variable->value)
            VEC_ADD(d->arena, &values, { variable->name, variable->value });
    shown_propose_hosts(d->arena, &values, d->pin);
}

int draft_from_plan(struct arena *arena, const struct subject *subject, const struct plan *plan,
                    bool reach, struct pin *pin, struct error *err)
{
    struct drafting d = { arena, subject, plan, pin };
    if (plan->url) {
        EACH(header, plan->headers)
            if (source_set_header(arena, *header, pin, err) < 0)
                return -1;
        return source_set_url(arena, subject, plan->url, pin, err);
    }
    /* A path in a container's variable is one inside the image. */
    struct source typed = { 0 };
    bool is_image =
        source_set_words(arena, &typed, plan->command, err) == 0 && typed.kind == SOURCE_IMAGE;
    EACH(variable, plan->variables)
        if (variable->for_server && grant_variable(&d, variable, reach && !is_image, err) < 0)
            return -1;

    struct strv words = plan->command;
    if (source_find_meant(arena, subject, &words, err) < 0 ||
        source_set_command(arena, subject, &words, pin, err) < 0)
        return -1;
    for (size_t i = 1; i < LESSER(words.len, pin->source.command.len); i++) {
        const char *value = strchr(words.at[i], '=');
        value = value && words.at[i][0] == '-' ? value + 1 : words.at[i];
        bool is_volume = is_image && (str_starts(str_of(value), ".:") || strstr(value, "=.,"));
        if (plan->follows_caller && (path_below(value, ".") || is_volume))
            pin->source.command.at[i] = words.at[i];
    }
    if (is_image && source_set_words(arena, &pin->source, pin->source.command, err) < 0)
        return -1;
    if (reach)
        propose_hosts(&d);
    if (reach && plan->follows_caller && !is_image)
        return grants_add(arena, &pin->grants, GRANT_WRITE, CALLER_FOLDER, err);
    return 0;
}

void draft_start_folder(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        struct pin *pin)
{
    struct drafting d = { arena, subject, plan, pin };
    const char *folder = portable(&d, plan->cwd);
    bool is_code = code_holds(&pin->code, folder);
    if (plan->has_cwd && !is_code && !grants_cover(&pin->grants, GRANT_READ, folder))
        shown_grant_path(arena, subject, GRANT_READ, plan->cwd, pin);
    if (plan->has_cwd && !plan->follows_caller && !pin->source.cwd &&
        (is_code || grants_cover(&pin->grants, GRANT_READ, folder)))
        pin->source.cwd = folder;
}

bool draft_is_met(const struct pin *draft, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv typed = source_as_typed(&scratch, &pin->source);
    if (pin_is_folder(pin) || !strv_equal(&draft->source.command, &typed) ||
        !str_is(str_of(draft->source.url), pin->source.url) ||
        !strv_equal(&draft->source.headers, &pin->source.headers))
        return false;
    EACH_GRANT(grant, draft->grants)
        if ((grant->kind == GRANT_ENV || !pin->settings.no_sandbox) &&
            !(grant->kind == GRANT_ENV && grants_secret(&pin->grants, str_of(grant->text))) &&
            !grants_cover(&pin->grants, grant->kind, grant->text))
            return false;
    return true;
}
