#include "app/check/exposure.h"

#include "core/secret/secret.h"

/* A pin has a variable's name and not its value, so the name is tried with a made-up key. */
static bool names_a_credential(const char *name)
{
    return secret_is_named(str_of(name), STR("q7Zk2Lm9Xw4Rt8Vb3Nc6"));
}

/* Files, a service on this machine, or an account. Most remote servers serve an account. */
static bool has_private_data(struct arena *arena, const struct pin *pin)
{
    struct strv variables = pin_variables(arena, pin);
    EACH_GRANT(grant, pin->grants) {
        if (grant->kind == GRANT_READ || grant->kind == GRANT_WRITE || grant->kind == GRANT_PROJECT)
            return true;
        if (grant->kind == GRANT_NET && str_starts(str_of(grant->text), "localhost:"))
            return true;
        if (grant->kind == GRANT_ENV && !grant->value)
            strv_add(arena, &variables, grant->name);
    }
    EACH(name, variables)
        if (names_a_credential(*name))
            return true;
    return pin_is_remote(pin);
}

/* A grant does not say what a host serves or accepts, so any host but this machine counts. */
static bool reaches_a_host(const struct pin *pin)
{
    EACH_GRANT(grant, pin->grants)
        if (grant->host && !str_starts(str_of(grant->text), "localhost:"))
            return true;
    return pin_is_remote(pin);
}

static void add_subject(struct arena *arena, struct exposure *exposure, const struct pin *pin)
{
    const bool has[LEGS] = {
        [LEG_PRIVATE_DATA] = has_private_data(arena, pin),
        [LEG_UNTRUSTED_INPUT] = reaches_a_host(pin),
        [LEG_WAY_OUT] = reaches_a_host(pin),
    };
    for (enum leg leg = 0; leg < LEGS; leg++)
        if (has[leg] || plugin_reaches_everything(pin))
            strv_add_once(arena, &exposure->subjects[leg], pin->name);
}

static struct exposure *exposure_of(struct arena *arena, exposure_list *all,
                                    const struct client *client)
{
    EACH(exposure, *all)
        if (exposure->client == client)
            return exposure;
    VEC_ADD(arena, all, { .client = client });
    return &all->at[all->len - 1];
}

exposure_list exposures_find(struct arena *arena, const overview_list *pinned)
{
    exposure_list all = { 0 };
    exposure_list complete = { 0 };
    EACH(overview, *pinned)
        EACH(use, overview->uses)
            if (overview->pin)
                add_subject(arena, exposure_of(arena, &all, use->client), overview->pin);
    EACH(exposure, all)
        if (exposure->subjects[LEG_PRIVATE_DATA].len &&
            exposure->subjects[LEG_UNTRUSTED_INPUT].len && exposure->subjects[LEG_WAY_OUT].len)
            VEC_ADD(arena, &complete, *exposure);
    return complete;
}
