#include "core/gate/gate.h"

unsigned gate_kinds_to_list(const struct pin *pin, enum item_kind kind)
{
    return pin->settings.stop_on_any_change ? ALL_KINDS : KIND_BIT(kind);
}

struct decision gate_refuse(const struct pin *pin, const struct call *call, enum verdict verdict)
{
    struct catalog forms = catalog_forms(&pin->words.catalog, call->kind, call->name);
    return (struct decision){ .verdict = verdict, .pinned = forms.at };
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

    if (call->kind == ITEM_TOOL)
        decision.broken_rule =
            values_broken_rule(&pin->settings.value_rules, call->name, call->arguments);
    if (decision.broken_rule) {
        decision.verdict = VERDICT_VALUE_NOT_ALLOWED;
        return decision;
    }
    bool strip = pin->settings.strip_unknown_args;
    const struct json *undeclared;
    if (!arguments_check(decision.pinned, &pin->settings, call->arguments, strip, &undeclared)) {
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

static const struct {
    const char *id;
    const char *why;
    const char *command; /* what the user runs next, before the subject's name */
    const char *advice;  /* for the model, if it can mend the call itself */
} verdicts[VERDICT_COUNT] = {
    [VERDICT_UNDECIDED] = { "undecided", "no decision was reached", "check", NULL },
    [VERDICT_ALLOW] = { "approved", "it is approved", "show", NULL },
    [VERDICT_CHANGED] = { "definition-changed", "its definition has changed since it was approved",
                          "diff", NULL },
    [VERDICT_NOT_APPROVED] = { "not-approved", "nothing of that name has been approved", "diff",
                               NULL },
    [VERDICT_NOT_OFFERED] = { "not-offered", "the server no longer offers it", "diff", NULL },
    [VERDICT_DOUBLED] = { "doubled", "the server now lists it more than once", "diff", NULL },
    [VERDICT_WITHHELD] = { "withheld", "the user has withheld it", "show", NULL },
    [VERDICT_QUARANTINED] = { "quarantined",
                              "its documentation reads like an instruction, and is in quarantine",
                              "approve", NULL },
    [VERDICT_VALUE_NOT_ALLOWED] = { "value-not-allowed",
                                    "an argument has a value that the user's rule does not allow",
                                    "show", NULL },
    [VERDICT_CATALOG_CHANGED] = { "catalog-changed",
                                  "the server's definitions have changed since they were approved, "
                                  "and its pin stops every call when any of them does",
                                  "diff", NULL },
    [VERDICT_UNDECLARED_ARGUMENT] = { "undeclared-argument",
                                      "it has an argument that the approved definition does not "
                                      "declare",
                                      "log show",
                                      "Call it with only the declared arguments, or else" },
    [VERDICT_UNCHECKABLE_ARGUMENTS] = { "uncheckable-arguments",
                                        "its arguments are not an object, or are too complex to "
                                        "check against the approved definition",
                                        "show", "Call it with simpler arguments, or else" },
    [VERDICT_LISTING_FAILED] = { "listing-failed", "the server's definitions could not be checked",
                                 "check", NULL },
    [VERDICT_NO_HANDSHAKE] = { "no-handshake", "the session has not been initialized", "log show",
                               NULL },
    [VERDICT_PIN_NOT_HONOURED] = { "pin-not-honoured",
                                   "the pin file is missing, damaged or not accepted on this "
                                   "machine",
                                   "diff", NULL },
    [VERDICT_SUPERSEDED] = { "superseded", "the pin was removed, so the server was stopped", "show",
                             NULL },
    [VERDICT_FORBIDDEN] = { "forbidden", "the policy does not allow it now, so it was stopped",
                            "check", NULL },
    [VERDICT_REVOKED] = { "revoked", "it was stopped", "check", NULL },
    [VERDICT_NOT_RECORDED] = { "not-recorded", "it could not be written to the evidence log", NULL,
                               NULL },
    [VERDICT_METHOD_DENIED] = { "method-denied", "it needs a method that has not been granted",
                                "log show", NULL },
    [VERDICT_HOLDS_SECRET] = { "holds-secret", "its arguments hold the value of a secret",
                               "log show", NULL },
    [VERDICT_HOLDS_MASK] = { "holds-mask",
                             "its arguments hold the text that masks a secret, which would be "
                             "saved in the place of the real value",
                             "log show", "Edit around that text without repeating it, or else" },
    [VERDICT_UNCONFIRMED] = { "unconfirmed", "it needs the user's confirmation", "show", NULL },
};

const char *verdict_id(enum verdict verdict)
{
    return verdicts[verdict].id;
}

bool has_blank_schema(const struct item *item)
{
    JSON_EACH(keyword, json_get(item->definition, "inputSchema"))
        if (!str_is(keyword->key, "$schema"))
            return false;
    return item->kind == ITEM_TOOL;
}

const char *gate_refusal_text(struct arena *arena, const struct pin *pin,
                              const struct decision *decision, const char *cause)
{
    const __typeof__(verdicts[0]) *row = &verdicts[decision->verdict];
    struct buf text = { .arena = arena };
    buf_puts(&text, "pinlatch refused ");
    if (decision->pinned && !decision->pinned->quarantined)
        buf_printf(&text, "this call to the %s \"%.*s\" of", item_kind_name(decision->pinned->kind),
                   STR_ARG(decision->pinned->name));
    else
        buf_puts(&text, "this request to");
    buf_printf(&text, " the server \"%s\": %s", pin->name, row->why);
    if (decision->broken_rule)
        buf_printf(&text, " (%.*s)", (int)strcspn(decision->broken_rule, "="),
                   decision->broken_rule);
    if (decision->verdict == VERDICT_WITHHELD && decision->pinned &&
        tool_is_among(&pin->settings.withheld_by_policy, decision->pinned->name))
        cause = "by the policy";
    if (cause)
        buf_printf(&text, " (%s)", cause);
    if (decision->verdict == VERDICT_UNDECLARED_ARGUMENT && decision->pinned &&
        has_blank_schema(decision->pinned)) {
        buf_printf(&text,
                   ". Its schema is blank. If it needs arguments, tell the user which, who can run "
                   "`pinlatch approve %s --allow-arg TOOL.ARGUMENT` for each.",
                   pin->name);
        return buf_str(&text).ptr;
    }
    if (decision->verdict == VERDICT_NOT_RECORDED) {
        buf_puts(&text, ". Do not work around this. Please tell the user, who can run "
                        "`pinlatch doctor`.");
        return buf_str(&text).ptr;
    }
    if (decision->ticket) {
        buf_printf(&text,
                   ". Do not work around this. The same call will pass once it is allowed, so "
                   "please tell the user, who can run `pinlatch allow %s`.",
                   decision->ticket);
        return buf_str(&text).ptr;
    }
    buf_printf(&text, ". %s tell the user, who can run `pinlatch %s %s`.",
               row->advice ? row->advice : "Do not work around this. Please", row->command,
               pin->name);
    return buf_str(&text).ptr;
}
