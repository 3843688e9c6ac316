#include "core/gate/methods.h"

#include "base/text.h"

static const struct row {
    enum sender sender;
    const char *method;
    struct method_rule rule;
} rows[] = {
    { FROM_CLIENT, "tools/call", { TREAT_CALL, ITEM_TOOL } },
    { FROM_CLIENT, "prompts/get", { TREAT_CALL, ITEM_PROMPT } },
    { FROM_CLIENT, "tools/list", { TREAT_LIST, ITEM_TOOL } },
    { FROM_CLIENT, "prompts/list", { TREAT_LIST, ITEM_PROMPT } },
    { FROM_CLIENT, "resources/templates/list", { TREAT_LIST, ITEM_TEMPLATE } },
    { FROM_CLIENT, "skills/list", { TREAT_LIST, ITEM_SKILL } },
    { FROM_CLIENT, "skills/get", { TREAT_LIST, ITEM_SKILL } },
    { FROM_CLIENT, "initialize", { .treatment = TREAT_OPEN } },
    { FROM_CLIENT, "server/discover", { .treatment = TREAT_OPEN } },
    { FROM_CLIENT, "subscriptions/listen", { .treatment = TREAT_SUBSCRIBE } },
    { FROM_CLIENT, "ping", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "resources/list", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "resources/read", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "resources/subscribe", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "resources/unsubscribe", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "completion/complete", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "logging/setLevel", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "tasks/get", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "tasks/result", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "tasks/list", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "tasks/update", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "tasks/cancel", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "notifications/cancelled", { .treatment = TREAT_CANCEL } },
    { FROM_CLIENT, "notifications/initialized", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "notifications/progress", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "notifications/roots/list_changed", { .treatment = TREAT_PASS } },
    { FROM_CLIENT, "notifications/tasks/status", { .treatment = TREAT_PASS } },

    { FROM_SERVER, "sampling/createMessage", { .treatment = TREAT_SAMPLING } },
    { FROM_SERVER, "roots/list", { .treatment = TREAT_ROOTS } },
    { FROM_SERVER, "elicitation/create", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "ping", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "tasks/get", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "tasks/result", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "tasks/list", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "tasks/cancel", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/cancelled", { .treatment = TREAT_CANCEL } },
    { FROM_SERVER, "notifications/subscriptions/acknowledged", { .treatment = TREAT_ACKNOWLEDGE } },
    { FROM_SERVER, "notifications/tools/list_changed", { .treatment = TREAT_HINT } },
    { FROM_SERVER, "notifications/prompts/list_changed", { .treatment = TREAT_HINT } },
    { FROM_SERVER, "notifications/resources/list_changed", { .treatment = TREAT_HINT } },
    { FROM_SERVER, "notifications/resources/updated", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/progress", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/message", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/elicitation/complete", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/tasks", { .treatment = TREAT_PASS } },
    { FROM_SERVER, "notifications/tasks/status", { .treatment = TREAT_PASS } },
};

/* Go and Java also fold a few letters beyond ASCII into it. */
static int32_t fold(int32_t c)
{
    if (c == 0x130 || c == 0x131)
        return 'i';
    if (c == 0x17f)
        return 's';
    if (c == 0x212a)
        return 'k';
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

bool could_be_read_as(struct str text, const char *word)
{
    for (; *word; word++)
        if (!text.len || fold(utf8_next(&text)) != fold(*word))
            return false;
    return !text.len || text.ptr[0] == '\0';
}

struct method_rule method_rule(const struct grants *grants, enum sender sender, bool is_request,
                               struct str method)
{
    const struct method_rule deny = { .treatment = TREAT_DENY };
    const struct method_rule pass = { .treatment = TREAT_PASS };
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->sender != sender || !could_be_read_as(method, row->method))
            continue;
        /* No grant opens a way round a row, whether by its case or by its form. */
        if (!str_is(method, row->method) || is_request == str_starts(method, "notifications/"))
            return deny;
        if (row->rule.treatment == TREAT_SAMPLING)
            return grants->of[GRANT_SAMPLING].len ? pass : deny;
        return row->rule;
    }
    EACH(granted, grants->of[GRANT_METHOD])
        if (str_is(method, granted->text))
            return pass;
    return deny;
}
