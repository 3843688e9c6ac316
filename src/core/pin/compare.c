#include "core/pin/compare.h"

enum item_status item_status(const struct pin *pin, const struct item *live)
{
    if (settings_withhold(&pin->settings, live->kind, live->name))
        return ITEM_IS_WITHHELD;
    if (live->doubled)
        return ITEM_IS_DOUBLED;
    if (live->digest.state != DIGEST_KNOWN)
        return ITEM_IS_NO_DIGEST;
    if (catalog_match(&pin->words.catalog, live))
        return ITEM_IS_APPROVED;
    return catalog_forms(&pin->words.catalog, live->kind, live->name).len ? ITEM_IS_CHANGED
                                                                          : ITEM_IS_NEW;
}

bool catalog_differs(const struct pin *pin, const struct catalog *live, unsigned kinds)
{
    EACH(item, *live) {
        enum item_status status = item_status(pin, item);
        if (status != ITEM_IS_APPROVED && status != ITEM_IS_WITHHELD)
            return true;
    }
    EACH(item, pin->words.catalog)
        if (kinds & KIND_BIT(item->kind) && item->offer == OFFER_ALWAYS &&
            !catalog_forms(live, item->kind, item->name).len)
            return true;
    return false;
}

const char *change_action_name(enum change_action action)
{
    static const char *const names[] = { "added", "removed", "changed" };
    return names[action];
}

const char *change_kind_name(const struct change *change)
{
    static const char *const names[] = { NULL,   "command", "url",  "grant",      "setting",
                                         "code", "package", "file", "capability", "skill",
                                         "hook", "server",  "part" };
    const struct item *item = change->observed ? change->observed : change->pinned;
    return change->kind == CHANGE_OF_ITEM ? item_kind_name(item->kind) : names[change->kind];
}

struct change item_change(struct arena *arena, const struct pin *pin, const struct item *live)
{
    struct catalog forms = { 0 };
    if (pin)
        forms = catalog_forms(&pin->words.catalog, live->kind, live->name);
    struct change change = { .kind = CHANGE_OF_ITEM,
                             .name = live->name,
                             .after = live->definition };
    change.observed = live;

    /* Of several approved forms, the one that makes for the shortest diff. */
    change.pinned = forms.at;
    for (size_t i = 0, fewest = SIZE_MAX; forms.len > 1 && i < forms.len; i++) {
        AUTO_ARENA struct arena scratch = { 0 };
        size_t count = json_diff(&scratch, forms.at[i].definition, live->definition).len;
        if (count < fewest)
            change.pinned = &forms.at[i];
        fewest = LESSER(fewest, count);
    }
    if (change.pinned) {
        change.action = CHANGE_CHANGED;
        change.before = change.pinned->definition;
        definition_widenings(arena, live->kind, change.before, change.after, &change.widens);
    } else {
        strv_add(arena, &change.widens, str_format(arena, "new %s", item_kind_name(live->kind)));
    }
    return change;
}

/* Returns the change so that the caller can say how it widens, or NULL if the two are equal. */
static struct change *add_value_change(struct arena *arena, enum change_kind kind, struct str name,
                                       const struct json *before, const struct json *after,
                                       change_list *out)
{
    if (json_equal(before, after))
        return NULL;
    enum change_action action = after ? CHANGE_CHANGED : CHANGE_REMOVED;
    VEC_ADD(arena, out, { before ? action : CHANGE_ADDED, kind, name, before, .after = after });
    return &out->at[out->len - 1];
}

static void add_missing_grants(struct arena *arena, const struct pin *from, const struct pin *other,
                               enum change_action action, change_list *out)
{
    EACH_GRANT(grant, from->grants) {
        bool is_in_other = false;
        EACH(same, other->grants.of[grant->kind])
            is_in_other |= strcmp(same->text, grant->text) == 0;
        if (is_in_other)
            continue;
        struct change change = { .action = action,
                                 .kind = CHANGE_OF_GRANT,
                                 .name = str_of(grant_label(arena, grant->kind, grant->text)) };
        if (action == CHANGE_ADDED && !grants_cover(&other->grants, grant->kind, grant->text))
            strv_add(arena, &change.widens, "new grant");
        if (action == CHANGE_REMOVED && pin_loss_widens(other, grant))
            strv_add(arena, &change.widens, pin_loss_widens(other, grant));
        VEC_ADD(arena, out, change);
    }
}

static const struct pin nothing;

static const struct json *settings_of(struct arena *arena, const struct pin *pin)
{
    struct json_writer w = json_compact(arena);
    settings_write(&w, NULL, &pin->settings);
    return json_reread(&w);
}

void launch_changes(struct arena *arena, const struct pin *old, const struct pin *new,
                    change_list *out)
{
    if (new->kind == SUBJECT_SERVER) {
        enum change_kind kind = pin_is_remote(new) ? CHANGE_OF_URL : CHANGE_OF_COMMAND;
        const struct json *before =
            old ? json_new_string(arena, str_of(source_line(arena, &old->source))) : NULL;
        const struct json *after = json_new_string(arena, str_of(source_line(arena, &new->source)));
        struct change *source = add_value_change(arena, kind, STR(""), before, after, out);
        if (source && pin_is_remote(new))
            strv_add(arena, &source->widens, "calls and headers go to this address");
    }
    old = old ? old : &nothing;
    struct change *sandbox = add_value_change(arena, CHANGE_OF_SETTING, STR("sandbox"),
                                              json_get(settings_of(arena, old), "sandbox"),
                                              json_get(settings_of(arena, new), "sandbox"), out);
    if (sandbox && new->settings.no_sandbox)
        strv_add(arena, &sandbox->widens, "no sandbox: it can reach all that you can");
    add_missing_grants(arena, new, old, CHANGE_ADDED, out);
    add_missing_grants(arena, old, new, CHANGE_REMOVED, out);
}

static const char *setting_widening(struct str key, const struct settings *old,
                                    const struct settings *new)
{
    if (str_is(key, "on_change") && old->stop_on_any_change)
        return "a change now stops only the item that changed";
    if (str_is(key, "recheck") && new->recheck > old->recheck)
        return "definitions are checked less often";
    if (str_is(key, "dev_until") && new->dev_until)
        return "its words and bytes may change without a review, until then";
    if (str_is(key, "waive") && strv_lacks_any(&old->waived, &new->waived))
        return "a finding is waived";
    if (str_is(key, "bare") && strv_lacks_any(&new->bare, &old->bare))
        return "an item's prose is shown again";
    if (str_is(key, "args") && strv_lacks_any(&new->value_rules, &old->value_rules))
        return "a rule for an argument is gone, or has changed";
    if (str_is(key, "confirm") && strv_lacks_any(&new->confirmed, &old->confirmed))
        return "a tool's calls no longer wait for a person";
    if (str_is(key, "hide") && strv_lacks_any(&new->hidden, &old->hidden))
        return "files that were hidden can be read";
    if (str_is(key, "allow_args") && strv_lacks_any(&old->allowed_args, &new->allowed_args))
        return "a tool takes an argument that its schema does not declare";
    return NULL;
}

void words_changes(struct arena *arena, const struct pin *old, const struct pin *new,
                   change_list *out)
{
    old = old ? old : &nothing;
    const struct json *before = settings_of(arena, old);
    JSON_EACH(after, settings_of(arena, new)) {
        if (str_is(after->key, "sandbox"))
            continue; /* part of the launch */
        struct change *change = add_value_change(arena, CHANGE_OF_SETTING, after->key,
                                                 json_member(before, after->key), after, out);
        const char *widening = setting_widening(after->key, &old->settings, &new->settings);
        if (change && widening)
            strv_add(arena, &change->widens, widening);
    }
    JSON_EACH(setting, before) {
        if (json_member(settings_of(arena, new), setting->key))
            continue;
        struct change *change =
            add_value_change(arena, CHANGE_OF_SETTING, setting->key, setting, NULL, out);
        const char *widening = setting_widening(setting->key, &old->settings, &new->settings);
        if (widening)
            strv_add(arena, &change->widens, widening);
    }
    add_value_change(arena, CHANGE_OF_SETTING, STR("published"), old->words.published,
                     new->words.published, out);

    EACH(item, new->words.catalog) {
        const struct item *same = catalog_match(&old->words.catalog, item);
        if (same && same->quarantined == item->quarantined)
            continue;
        struct change change = item_change(arena, old, item);
        if (same && !item->quarantined)
            strv_add(arena, &change.widens, "out of quarantine");
        if (item->quarantined)
            change.note = "in quarantine";
        VEC_ADD(arena, out, change);
    }
    EACH(item, old->words.catalog) {
        bool first_form = catalog_forms(&old->words.catalog, item->kind, item->name).at == item;
        if (first_form && !catalog_forms(&new->words.catalog, item->kind, item->name).len &&
            !settings_withhold(&new->settings, item->kind, item->name))
            VEC_ADD(
                arena, out,
                { CHANGE_REMOVED, CHANGE_OF_ITEM, item->name, item->definition, .pinned = item });
    }
}
