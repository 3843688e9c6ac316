#include "app/clients/renew.h"

#include "app/review/command.h"

static bool is_same_server(struct arena *arena, const struct pin *a, const struct pin *b)
{
    if (a->kind != b->kind || a->source.kind != b->source.kind)
        return false;
    if (pin_is_remote(a))
        return strcmp(a->source.url, b->source.url) == 0;
    return str_equal(str_of(source_package(arena, &a->source)),
                     str_of(source_package(arena, &b->source)));
}

/* The copy still has the variables that the entry used to set. */
static int revoke_variables(struct arena *arena, const struct subject *subject,
                            const struct entry *copy, struct pin *pin, struct error *err)
{
    struct variables before = { arena, copy, .home = subject->places->home };
    if (variables_read_entry(&before, err) < 0)
        return -1;
    EACH(variable, before.all)
        grants_revoke(arena, &pin->grants, GRANT_ENV, variable->name);
    return 0;
}

struct pin *pin_renewed(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        const struct pin *draft, const struct pin *old)
{
    struct review_request request = { .command = plan->command };
    struct pin *pin = pin_copy(arena, old);
    struct error ignored; /* a pin of its own meets the same fault, and reports it */
    if (!is_same_server(arena, draft, old) ||
        revoke_variables(arena, subject, plan->entry->hidden_by, pin, &ignored) < 0 ||
        amend_pin(arena, &request, subject, pin, &ignored) < 0)
        return NULL;
    pin->source.headers = draft->source.headers;
    EACH_GRANT(grant, draft->grants)
        if (!grants_cover(&pin->grants, grant->kind, grant->text) &&
            grants_add(arena, &pin->grants, grant->kind, grant->text, &ignored) < 0)
            return NULL;
    return draft_is_met(draft, pin) ? pin : NULL;
}
