#include "core/gate/gate.h"

#include "core/gate/arguments.h"
#include "core/gate/values.h"
#include "core/pin/bare.h"

unsigned gate_kinds_to_list(const struct pin *pin, enum item_kind kind)
{
    return pin->settings.stop_on_any_change ? ALL_KINDS : KIND_BIT(kind);
}

struct decision gate_refuse(const struct pin *pin, const struct call *call, enum verdict verdict)
{
    return (struct decision){ .verdict = verdict,
                              .pinned =
                                  catalog_forms(&pin->words.catalog, call->kind, call->name).at };
}

/* --dev lets words change. It does not let out what is in quarantine. */
static bool dev_admits(const struct pin *pin, const struct item *live)
{
    if (!pin->settings.dev_until)
        return false;
    const struct item *same = catalog_match(&pin->words.catalog, live);
    return !same || !same->quarantined;
}

static enum verdict definition_verdict(const struct pin *pin, const struct offer *offer,
                                       const struct call *call, struct decision *decision)
{
    unsigned needed = gate_kinds_to_list(pin, call->kind);
    if (settings_withhold(&pin->settings, call->kind, call->name))
        return VERDICT_WITHHELD;
    if (!offer->catalog || (offer->kinds & needed) != needed)
        return VERDICT_LISTING_FAILED;
    decision->observed = catalog_forms(offer->catalog, call->kind, call->name).at;
    if (decision->observed && !decision->observed->doubled && dev_admits(pin, decision->observed)) {
        decision->pinned = decision->observed;
        return VERDICT_ALLOW;
    }
    if (!decision->pinned)
        return VERDICT_NOT_APPROVED;
    if (!decision->observed)
        return VERDICT_NOT_OFFERED;
    enum item_status status = item_status(pin, decision->observed);
    if (status != ITEM_IS_APPROVED)
        return status == ITEM_IS_DOUBLED ? VERDICT_DOUBLED : VERDICT_CHANGED;
    decision->pinned = catalog_match(&pin->words.catalog, decision->observed);
    if (decision->pinned->quarantined)
        return VERDICT_QUARANTINED;
    if (pin->settings.stop_on_any_change && catalog_differs(pin, offer->catalog, offer->kinds))
        return VERDICT_CATALOG_CHANGED;
    return VERDICT_ALLOW;
}

struct decision gate_call(const struct pin *pin, const struct offer *offer, struct call *call)
{
    struct decision decision = gate_refuse(pin, call, VERDICT_UNDECIDED);
    decision.verdict = definition_verdict(pin, offer, call, &decision);
    if (decision.verdict != VERDICT_ALLOW)
        return decision;

    if (call->kind == ITEM_TOOL && (decision.broken_rule = values_broken_rule(
                                        &pin->settings.value_rules, call->name, call->arguments))) {
        decision.verdict = VERDICT_VALUE_NOT_ALLOWED;
        return decision;
    }
    bool strip = pin->settings.strip_unknown_args;
    const struct json *undeclared;
    if (!arguments_check(decision.pinned, call->arguments, strip, &undeclared)) {
        decision.verdict = VERDICT_UNCHECKABLE_ARGUMENTS;
    } else if (undeclared) {
        decision.undeclared = undeclared->key;
        decision.stripped = strip;
        decision.verdict = strip ? VERDICT_ALLOW : VERDICT_UNDECLARED_ARGUMENT;
    }
    return decision;
}

const struct item *gate_shown(const struct pin *pin, const struct item *live)
{
    if (settings_withhold(&pin->settings, live->kind, live->name))
        return NULL;
    if (live->definition && dev_admits(pin, live))
        return live;
    const struct item *same = catalog_match(&pin->words.catalog, live);
    if (same)
        return same->quarantined ? NULL : same;
    struct catalog forms = catalog_forms(&pin->words.catalog, live->kind, live->name);
    EACH(form, forms)
        if (!form->quarantined)
            return form;
    return NULL;
}

const struct json *gate_shown_definition(struct arena *arena, const struct pin *pin,
                                         const struct item *live)
{
    const struct item *shown = gate_shown(pin, live);
    if (!shown)
        return NULL;
    return settings_bare(&pin->settings, shown->kind, shown->name) ? item_bare(arena, shown)
                                                                   : shown->definition;
}
