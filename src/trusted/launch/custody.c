#include "trusted/launch/custody.h"

#include "core/secret/placeholder.h"
#include "trusted/launch/authorities.h"
#include "trusted/launch/process.h"
#include "trusted/launch/trust.h"

static struct str name_of(const struct held_secret *held)
{
    return str_until(str_of(held->grant), "@");
}

static const struct held_secret *find_held(const struct custody *custody, const char *name)
{
    EACH(held, custody->setup.secrets)
        if (str_is(name_of(held), name))
            return held;
    return NULL;
}

static const char *variable_inside(const void *context, const char *name)
{
    const struct custody *custody = context;
    const struct held_secret *held = find_held(custody, name);
    return held ? held->placeholder.ptr : machine_variable(&custody->real, name);
}

static int draw_placeholder(struct arena *arena, struct held_secret *held, struct error *err)
{
    struct buf random = { .arena = arena };
    for (char digits[SHA256_HEX_LEN + 1]; random.len < 2 * held->value.len;
         buf_puts(&random, digits))
        if (random_hex(digits, sizeof(digits), err) < 0)
            return -1;
    held->placeholder = placeholder_make(arena, held->value, buf_str(&random).ptr);
    return 0;
}

/* A variable that serves several hosts has one placeholder. One that is unset or empty stays so. */
static int hold(struct process *process, const struct grant *grant, struct error *err)
{
    struct custody *custody = &process->custody;
    struct arena *arena = &process->arena;
    const char *name = str_dup(arena, str_of(grant->secret->variable));
    const struct held_secret *earlier = find_held(custody, name);
    const char *value = machine_variable(&custody->real, name);
    struct held_secret held = { .placeholder.ptr = value ? "" : NULL };
    if (earlier) {
        held = *earlier;
    } else if (value && *value) {
        held.value = str_copy(arena, str_of(value));
        if (placeholder_check(held.value, err) < 0) {
            error_prefix(err, "--secret %s", name);
            return error_advise(err, "mend it, or give the value itself with --env %s", name);
        }
        if (draw_placeholder(arena, &held, err) < 0)
            return -1;
        secrets_add(arena, &process->secrets, name, value);
    }
    held.grant = str_dup(arena, str_of(grant->text));
    VEC_ADD(arena, &custody->setup.secrets, held);
    return 0;
}

int custody_check_pin(const struct pin *pin, struct error *err)
{
    const grant_list *of = pin->grants.of;
    if (!pin->settings.no_sandbox || (!of[GRANT_SECRET].len && !of[GRANT_REQUEST].len))
        return 0;
    error_refuse(err, "with no sandbox, nothing keeps a secret from it or limits its requests");
    return error_advise(err, "give each secret with --env NAME, and drop the rules with --revoke "
                             "request");
}

int custody_begin(struct process *process, const struct sandbox_plan *plan, const struct pin *pin,
                  struct machine *machine, struct error *err)
{
    struct custody *custody = &process->custody;
    struct arena *arena = &process->arena;
    custody->setup.hosts = grants_guarded_hosts(arena, &pin->grants);
    if (!custody->setup.hosts.len)
        return 0;
    if (custody_check_pin(pin, err) < 0 ||
        sandbox_require_egress(plan->backend, "keep a secret from it, or limit its requests", err) <
            0)
        return -1;
    custody->real = *machine;
    EACH(grant, pin->grants.of[GRANT_SECRET])
        if (hold(process, grant, err) < 0)
            return -1;
    custody->setup.rules = grants_texts(arena, &pin->grants, GRANT_REQUEST);
    machine->variable = variable_inside;
    machine->context = custody;
    return authorities_read(arena, &custody->setup.authorities, err);
}

int custody_plan(struct process *process, struct sandbox_plan *plan, bool is_image,
                 struct error *err)
{
    struct custody *custody = &process->custody;
    if (!custody->setup.hosts.len)
        return 0;
    if (workplace_make(&process->arena, process->launch->subject->places, &custody->trust, err) <
            0 ||
        trust_plan(plan, custody->trust.path, err) < 0)
        return -1;
    return is_image ? 0 : trust_cover_bundles(plan, custody->trust.path, err);
}

int custody_check(const struct custody *custody, const struct sandbox_plan *plan, struct error *err)
{
    EACH(held, custody->setup.secrets) {
        struct str where = STR("");
        if (!held->value.len)
            continue;
        EACH(word, plan->argv)
            if (str_find(str_of(*word), held->value))
                where = STR("its command");
        EACH(assignment, plan->environment)
            if (str_find(str_of(strchr(*assignment, '=')), held->value))
                where = variable_name(*assignment);
        if (where.len) {
            error_refuse(err, "%.*s would give it the real value of the secret %.*s",
                         STR_ARG(where), STR_ARG(name_of(held)));
            return error_advise(err, "write ${%.*s} there, which becomes the placeholder",
                                STR_ARG(name_of(held)));
        }
    }
    return 0;
}
