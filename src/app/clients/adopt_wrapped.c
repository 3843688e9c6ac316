/* What `init` does with an entry that starts the gate already. */
#include "app/clients/adopt.h"
#include "app/hook/pins.h"
#include "base/file.h"
#include "base/path.h"

/* The pin that a wrapped entry serves. */
struct served {
    struct places places;
    struct subject subject;
    struct pin_state state;
};

static int served_pin(const struct init *init, const struct entry *entry, struct served *out,
                      struct error *err)
{
    struct places *places = &out->places;
    *out = (struct served){ .places = init->in->places };
    if (entry->pins && entry->pins[0] == '/' &&
        path_resolve_partly(init->arena, entry->pins, &places->only_pins, err) < 0)
        return -1;
    if (subject_find(init->arena, places, entry->pin, &out->subject, err) < 0)
        return error_set(err, "its pin is gone, %s; %s",
                         init->undo ? "and `init` did not wrap it here" : "so it will not start",
                         entry_remedy(init->arena, places, entry));
    if (pin_state_read(init->arena, &out->subject, &out->state, err) < 0)
        return -1;
    return out->state.acceptance == ACCEPTED ? 0 : error_set(err, NOT_ACCEPTED);
}

const char *init_advice_on_start(const struct init *init, const struct subject *subject,
                                 const struct pin_state *state)
{
    struct error why = { 0 };
    if (state->forbidden)
        return str_format(init->arena, "but it will not start: %s", state->forbidden);
    if (pin_check_source(subject, state->accepted, &init->in->limits, &why) == 0)
        return NULL;
    return str_format(init->arena,
                      "but its code has changed, so it will not start; see `pinlatch diff %s`",
                      subject->name);
}

/* A variable that is added to a wrapped entry gets as far as the gate, and no further. */
static const char *advice_on_variables(const struct init *init, const struct entry *entry,
                                       const struct pin *pin)
{
    struct variables variables = { init->arena, entry, .home = init->in->places.home };
    struct strv used = pin_variables(init->arena, pin);
    struct buf flags = { .arena = init->arena };
    struct error ignored;
    if (pin->source.url || pin->settings.no_sandbox ||
        variables_read_entry(&variables, &ignored) < 0)
        return NULL;
    EACH(grant, pin->grants.of[GRANT_ENV])
        strv_add(init->arena, &used, str_dup(init->arena, variable_name(*grant)));
    EACH(variable, variables.all)
        if (variable->for_server && !strv_has(&used, variable->name) &&
            is_variable_name(str_of(variable->name)) && strcmp(variable->name, "PATH") != 0 &&
            !variable_name_overrides_gate(variable->name))
            buf_printf(&flags, " --env %s%s", variable->name,
                       is_loader_variable(str_of(variable->name)) ? "=…" : "");
    return flags.len
               ? str_format(init->arena,
                            "to give the server all of its variables, run `pinlatch approve %s%s`",
                            entry->pin, buf_str(&flags).ptr)
               : NULL;
}

int init_check_wrapped(const struct init *init, struct task *task, struct error *err)
{
    const struct entry *entry = task->entry;
    struct served served;
    const char *program = entry->command.at[0];
    if (program[0] == '/' && !file_exists(program))
        return error_set(err,
                         "it starts %s, which is gone; run `pinlatch init --undo`, then this again",
                         program);
    if (entry->pin && init->amends)
        return error_set(err, "it is wrapped already; give those flags to `pinlatch approve %s`",
                         entry->pin);
    if (!entry->pin)
        return 0;
    if (served_pin(init, entry, &served, err) < 0)
        return -1;
    task->advice = init_advice_on_start(init, &served.subject, &served.state);
    if (!task->advice)
        task->advice = advice_on_variables(init, entry, served.state.accepted);
    return 0;
}

void init_undo_server(struct init *init, struct task *task)
{
    struct rewriting r = task_rewriting(init, task);
    struct unwrapping unwrapping = { .entry = task->entry, .workspace = init->root };
    struct error err = { 0 };
    struct served served;
    if (served_pin(init, task->entry, &served, &err) < 0)
        unwrapping.why_no_pin = str_dup(init->arena, str_of(err.text));
    else
        unwrapping.pin = served.state.accepted;
    if (rewrite(&r, entry_unwrap, &unwrapping, &err) < 0)
        task_leave(init, task, &err);
    else if (!init->dry_run)
        task->status = TASK_DONE;
    task->edit = unwrapping.edit;
}
