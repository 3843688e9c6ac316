#include "core/interop/digest_set.h"

#define NAMED_MAX 5

static const struct json *capture_of_listing(struct arena *arena, const struct json *document,
                                             bool complete)
{
    const struct json *negotiated = json_get(json_get(document, "initialize"), "protocolVersion");
    struct json_writer w = json_compact(arena);
    if (json_is(json_get(document, "capture"), JSON_OBJECT))
        return json_get(document, "capture");
    if (!negotiated && complete)
        return NULL;
    json_open(&w, NULL, '{');
    if (negotiated) {
        json_open(&w, "protocol", '{');
        json_put(&w, "negotiated", negotiated);
        json_close(&w, '}');
    }
    json_open(&w, "pages", '{');
    json_put_bool(&w, "complete", complete);
    json_close(&w, '}');
    json_close(&w, '}');
    return json_reread(&w);
}

static bool is_incomplete(const struct json *capture)
{
    const struct json *complete = json_get(json_get(capture, "pages"), "complete");
    return complete && !json_is_true(complete);
}

int digest_set_of_listing(struct arena *arena, const struct digest *like,
                          const struct json *document, struct digest_set *out, struct error *err)
{
    const struct json *result = json_get(document, "result");
    const struct json *body = result ? result : document;
    const struct json *list = document->type == JSON_ARRAY ? document : json_get(body, "tools");
    const struct json *cursor = json_get(body, "nextCursor");
    json_list tools = { 0 };
    *out = (struct digest_set){ 0 };
    if (list && !result && json_get(document, "name") &&
        (json_get(document, "description") || json_get(document, "inputSchema")))
        return error_set(err,
                         "it is described like a manifest and has `tools` like a listing; put a "
                         "manifest in an array, or give the listing alone");
    if (json_get(document, "error") && json_get(document, "jsonrpc")) {
        out->digests.set = *like; /* the server gave no list */
        return 0;
    }
    if (!json_is(list, JSON_ARRAY) && (list || result || !json_get(document, "name")))
        return error_set(err, "it is no manifest, list of tools, or tools/list result");
    JSON_EACH(tool, list)
        VEC_ADD(arena, &tools, tool);
    /* With both `tools` and `result`, the document itself counts as a tool with no name. */
    if (!list || (result && json_get(document, "tools")))
        VEC_ADD(arena, &tools, list ? json_new_string(arena, STR("")) : document);
    bool complete = !cursor || cursor->type == JSON_NULL;
    const struct json *capture = list ? capture_of_listing(arena, document, complete) : NULL;
    out->digests = profile_digest(arena, like, &tools, complete && !is_incomplete(capture));
    if (capture)
        VEC_ADD(arena, &out->captures, capture);
    return 0;
}

struct digest_set digest_set_of_pin(struct arena *arena, const struct digest *like,
                                    const struct pin *pin, bool every_form)
{
    struct digest_set out = { 0 };
    json_list tools = { 0 };
    bool whole = pin->kind == SUBJECT_SERVER;
    EACH(label, pin->settings.withheld)
        whole &= !str_starts(str_of(*label), "tool:");
    EACH(item, pin->words.catalog) {
        if (item->kind != ITEM_TOOL)
            continue;
        if (item->offer == OFFER_ALWAYS || every_form)
            VEC_ADD(arena, &tools, item->definition);
        out.varies |=
            !every_form && (item->offer != OFFER_ALWAYS ||
                            catalog_forms(&pin->words.catalog, ITEM_TOOL, item->name).len > 1);
    }
    out.digests = profile_digest(arena, like, &tools, true);
    if (!whole) /* a withheld tool is not in the pin */
        out.digests.set = out.digests.extras = *like;
    JSON_EACH(capture, pin->words.captures)
        VEC_ADD(arena, &out.captures, capture);
    return out;
}

int digest_set_read(struct arena *arena, const struct json *document, struct digest_set *out,
                    struct error *err)
{
    const struct json *set = json_get(document, "profile") ? document : json_get(document, "set");
    *out = (struct digest_set){ .varies = json_is_true(json_get(document, "varies")) };
    if (!json_is(set, JSON_OBJECT))
        return error_set(err,
                         "it has no `set` digest with a profile; `pinlatch digest FILE` makes one "
                         "from a listing");
    out->digests.set = digest_read_any(arena, set);
    out->omits_extras = !json_get(document, "extras");
    out->digests.has_extras = json_is(json_get(document, "extras"), JSON_OBJECT);
    if (out->digests.has_extras)
        out->digests.extras = digest_read_any(arena, json_get(document, "extras"));
    const struct json *tools = json_get(document, "tools");
    JSON_EACH(tool, json_is(tools, JSON_OBJECT) ? tools : NULL)
        VEC_ADD(arena, &out->digests.tools, { tool->key, digest_read_any(arena, tool) });
    if (json_is(json_get(document, "capture"), JSON_OBJECT))
        VEC_ADD(arena, &out->captures, json_get(document, "capture"));
    JSON_EACH(capture, json_get(document, "other_captures"))
        VEC_ADD(arena, &out->captures, capture);
    return 0;
}

void digest_set_write(struct json_writer *w, const struct digest_set *set)
{
    const struct set_digests *digests = &set->digests;
    json_open(w, NULL, '{');
    digest_write(w, "set", &digests->set);
    if (digests->has_extras)
        digest_write(w, "extras", &digests->extras);
    else if (digests->set.profile == PROFILE_TOOL_SET)
        json_put(w, "extras", NULL);
    json_open(w, "tools", '{');
    EACH(tool, digests->tools) {
        json_key(w, tool->name);
        digest_write(w, NULL, &tool->digest);
    }
    json_close(w, '}');
    if (set->varies)
        json_put_bool(w, "varies", true);
    if (set->captures.len)
        json_put(w, "capture", set->captures.at[0]);
    if (set->captures.len > 1) {
        json_open(w, "other_captures", '[');
        for (size_t i = 1; i < set->captures.len; i++)
            json_put(w, NULL, set->captures.at[i]);
        json_close(w, ']');
    }
    json_close(w, '}');
}

/* Those that must be the same even in being unknown, and those that count when both sides know. */
static const struct condition {
    const char *group, *key;
    bool always;
} conditions[] = {
    { "protocol", "negotiated", true },    { "protocol", "versionHeader", true },
    { NULL, "clientCapabilities", false }, { "launch", "resolvedVersion", false },
    { "launch", "args", false },           { "launch", "envNames", false },
    { "launch", "envValues", false },      { "launch", "network", false },
};

static const struct json *condition_in(const struct json *capture,
                                       const struct condition *condition)
{
    const struct json *value =
        json_get(condition->group ? json_get(capture, condition->group) : capture, condition->key);
    return json_is(value, JSON_NULL) ? NULL : value;
}

/* The first condition in which two captures differ, or NULL. */
static const char *first_difference(const struct json *a, const struct json *b)
{
    for (const struct condition *c = conditions; c < conditions + COUNT_OF(conditions); c++) {
        const struct json *x = condition_in(a, c);
        const struct json *y = condition_in(b, c);
        if ((c->always || (x && y)) && !json_equal(x, y))
            return c->key;
    }
    return NULL;
}

static const char *conditions_differ(const struct digest_set *a, const struct digest_set *b)
{
    const char *difference = NULL;
    for (size_t i = 0; i < GREATER(a->captures.len, 1U); i++)
        for (size_t j = 0; j < GREATER(b->captures.len, 1U); j++)
            if (!(difference = first_difference(a->captures.len ? a->captures.at[i] : NULL,
                                                b->captures.len ? b->captures.at[j] : NULL)))
                return NULL;
    return difference;
}

static bool any_incomplete(const struct digest_set *set)
{
    EACH(capture, set->captures)
        if (is_incomplete(*capture))
            return true;
    return false;
}

static void add_differing(struct arena *arena, const struct set_digests *these,
                          const struct set_digests *those, struct strv *names)
{
    for (size_t i = 0;
         those->tools.len && i < LESSER(these->tools.len, 10000U) && names->len < NAMED_MAX; i++) {
        const struct tool_digest *tool = &these->tools.at[i];
        bool same = false;
        EACH(other, those->tools)
            same |=
                str_equal(tool->name, other->name) && digest_match(&tool->digest, &other->digest);
        if (!same)
            strv_add_once(arena, names, str_format(arena, "%.*s", STR_ARG(tool->name)));
    }
}

static struct digest_result gap(const char *rule, const char *reason)
{
    return (struct digest_result){ COMPARISON_GAP, rule, reason };
}

static struct digest_result gap_in_digests(struct arena *arena, const struct digest *a,
                                           const struct digest *b)
{
    const struct digest *missing = a->state != DIGEST_KNOWN ? a : b;
    const char *state = missing->state == DIGEST_NOT_OBSERVED ? "not_observed" : "not_digestible";
    if (a->profile == PROFILE_UNKNOWN || b->profile == PROFILE_UNKNOWN)
        return gap("G-DESC-004", "one has a profile or an algorithm that pinlatch does not know");
    if (a->profile != b->profile)
        return gap("G-DESC-004", str_format(arena, "%s and %s cover different things",
                                            profile_name(a->profile), profile_name(b->profile)));
    return gap("G-DESC-001",
               str_format(arena, "the %s has no digest: %s%s%s", missing == a ? "first" : "second",
                          state, missing->code ? ", " : "", str_of(missing->code).ptr));
}

struct digest_result digest_sets_compare(struct arena *arena, const struct digest_set *a,
                                         const struct digest_set *b)
{
    const struct set_digests *x = &a->digests;
    const struct set_digests *y = &b->digests;
    const char *profile = profile_name(x->set.profile);
    enum comparison status = digest_compare(&x->set, &y->set);
    if (status == COMPARISON_GAP)
        return gap_in_digests(arena, &x->set, &y->set);
    if (any_incomplete(a) || any_incomplete(b))
        return gap(NULL, "one is of a listing that was not read to its end");

    bool both_state_extras =
        x->set.profile == PROFILE_TOOL_SET && !a->omits_extras && !b->omits_extras;
    if (status == COMPARISON_MATCH && both_state_extras && (x->has_extras || y->has_extras))
        status = x->has_extras == y->has_extras ? digest_compare(&x->extras, &y->extras)
                                                : COMPARISON_CONTRADICTED;
    if (status == COMPARISON_GAP)
        return gap_in_digests(arena, &x->extras, &y->extras);
    if (status == COMPARISON_MATCH) {
        const char *but =
            a->varies || b->varies ? ", but some clients get tools that it leaves out" : "";
        return (struct digest_result){ status, NULL,
                                       str_format(arena, "the same under %s%s", profile, but) };
    }

    const char *condition = conditions_differ(a, b);
    if (condition)
        return gap(NULL,
                   str_format(arena, "they differ, but so do the conditions of their capture (%s)",
                              condition));
    if (a->varies || b->varies)
        return gap(NULL, "they differ, but this server's tools vary by client");
    struct strv names = { 0 };
    add_differing(arena, x, y, &names);
    add_differing(arena, y, x, &names);
    const char *reason = str_format(arena, "they differ under %s%s%s", profile,
                                    names.len ? ", in " : "", strv_join(arena, &names, ", "));
    return (struct digest_result){ status, NULL, reason };
}

struct digest_result digest_set_compare_pin(struct arena *arena, const struct digest_set *other,
                                            const struct pin *pin)
{
    struct digest like = { .profile = PROFILE_DEFINITION };
    struct error ignored;
    if (other->digests.set.profile != PROFILE_UNKNOWN &&
        profile_choose(profile_name(other->digests.set.profile), NULL, &like, &ignored) < 0)
        like = (struct digest){ .profile = PROFILE_DEFINITION };
    struct digest_set own = digest_set_of_pin(arena, &like, pin, false);
    return digest_sets_compare(arena, &own, other);
}
