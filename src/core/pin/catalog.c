#include "core/pin/catalog.h"

#include "base/text.h"

static const struct {
    const char *name;
    const char *name_key; /* NULL for a kind of which there is one */
    enum json_type type;
} kinds[ITEM_KINDS] = {
    [ITEM_SERVER] = { "server", NULL, JSON_OBJECT },
    [ITEM_INSTRUCTIONS] = { "instructions", NULL, JSON_STRING },
    [ITEM_TOOL] = { "tool", "name", JSON_OBJECT },
    [ITEM_PROMPT] = { "prompt", "name", JSON_OBJECT },
    [ITEM_TEMPLATE] = { "template", "uriTemplate", JSON_OBJECT },
    [ITEM_SKILL] = { "skill", "uri", JSON_OBJECT },
};

static const char *const offer_names[] = { "always", "sometimes", "in-session" };

const char *item_kind_name(enum item_kind kind)
{
    return kinds[kind].name;
}

bool item_kind_parse(struct str name, enum item_kind *out)
{
    for (*out = 0; *out < ITEM_KINDS; (*out)++)
        if (str_is(name, kinds[*out].name))
            return true;
    return false;
}

bool item_make(enum item_kind kind, const struct json *definition, struct item *out)
{
    struct str name = STR("");
    if (!json_is(definition, kinds[kind].type))
        return false;
    if (kinds[kind].name_key) {
        name = json_string(json_get(definition, kinds[kind].name_key));
        if (!name.len || !utf8_valid(name) || str_find(name, STR("\0")))
            return false;
    }
    if (kind == ITEM_SKILL && !json_is(json_get(definition, "resources"), JSON_ARRAY))
        return false; /* a "dynamic" skill has no digests that it could be held to */
    *out = (struct item){
        .kind = kind, .name = name, .definition = definition, .digest = digest_of_json(definition)
    };
    return true;
}

const char *item_label(struct arena *arena, enum item_kind kind, struct str name)
{
    return name.len ? str_format(arena, "%s:%s", kinds[kind].name, str_dup(arena, name))
                    : kinds[kind].name;
}

static int name_order(const struct item *item, enum item_kind kind, struct str name)
{
    return item->kind != kind ? (int)item->kind - (int)kind : str_compare(item->name, name);
}

static bool same_name(const struct item *a, const struct item *b)
{
    return name_order(a, b->kind, b->name) == 0;
}

static int item_order(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    int order = name_order(a, b->kind, b->name);
    return order ? order : strcmp(a->digest.value.hex, b->digest.value.hex);
}

void catalog_mark_doubles(struct catalog *listing)
{
    VEC_SORT(listing, item_order);
    for (size_t i = 1; i < listing->len; i++)
        if (same_name(&listing->at[i - 1], &listing->at[i]))
            listing->at[i - 1].doubled = listing->at[i].doubled = true;
}

void catalog_merge(struct catalog *catalog)
{
    VEC_SORT(catalog, item_order);
    size_t kept = 0;
    EACH(item, *catalog) {
        if (kept && item_order(&catalog->at[kept - 1], item) == 0) {
            struct item *last = &catalog->at[kept - 1];
            last->offer = LESSER(last->offer, item->offer);
            last->doubled |= item->doubled;
            last->quarantined |= item->quarantined;
        } else {
            catalog->at[kept++] = *item;
        }
    }
    catalog->len = kept;
}

/* The first position whose name is not before this one; with `after`, beyond it. */
static size_t bound(const struct catalog *catalog, enum item_kind kind, struct str name, bool after)
{
    size_t low = 0;
    for (size_t high = catalog->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (name_order(&catalog->at[middle], kind, name) < (after ? 1 : 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct catalog catalog_forms(const struct catalog *catalog, enum item_kind kind, struct str name)
{
    size_t first = bound(catalog, kind, name, false);
    size_t count = bound(catalog, kind, name, true) - first;
    return (struct catalog){ .at = count ? catalog->at + first : NULL, .len = count };
}

const struct item *catalog_match(const struct catalog *catalog, const struct item *item)
{
    struct catalog forms = catalog_forms(catalog, item->kind, item->name);
    EACH(form, forms)
        if (digest_match(&form->digest, &item->digest))
            return form;
    return NULL;
}

size_t catalog_count(const struct catalog *catalog, enum item_kind kind)
{
    size_t count = 0;
    EACH(item, *catalog)
        count += item->kind == kind && (item == catalog->at || !same_name(item - 1, item));
    return count;
}

void item_write(struct json_writer *w, const struct item *item)
{
    json_open(w, NULL, '{');
    json_put_text(w, "kind", kinds[item->kind].name);
    if (item->name.len)
        json_put_str(w, "name", item->name);
    if (item->offer != OFFER_ALWAYS)
        json_put_text(w, "offered", offer_names[item->offer]);
    if (item->quarantined)
        json_put_bool(w, "quarantined", true);
    if (item->doubled)
        json_put_bool(w, "doubled", true);
    digest_write(w, "digest", &item->digest);
    json_put(w, "definition", item->definition);
    json_close(w, '}');
}

void catalog_write(struct json_writer *w, const char *key, const struct catalog *catalog)
{
    json_open(w, key, '[');
    EACH(item, *catalog)
        item_write(w, item);
    json_close(w, ']');
}

int item_read(const struct json *entry, struct item *out, struct error *err)
{
    enum item_kind kind;
    if (!item_kind_parse(json_string(json_get(entry, "kind")), &kind))
        return error_set(err, "an item is of no known kind");
    if (!item_make(kind, json_get(entry, "definition"), out))
        return error_set(err, "an item of kind %s has no usable definition", kinds[kind].name);
    for (size_t i = 0; i < COUNT_OF(offer_names); i++)
        if (str_is(json_string(json_get(entry, "offered")), offer_names[i]))
            out->offer = (enum item_offer)i;
    out->quarantined = json_is_true(json_get(entry, "quarantined"));
    out->doubled = json_is_true(json_get(entry, "doubled"));
    return 0;
}

int catalog_read(struct arena *arena, const struct json *list, struct catalog *out,
                 struct error *err)
{
    *out = (struct catalog){ 0 };
    if (!json_is(list, JSON_ARRAY))
        return error_set(err, "`items` is not a list");
    JSON_EACH(entry, list) {
        struct item item;
        if (item_read(entry, &item, err) < 0)
            return -1;
        VEC_ADD(arena, out, item);
    }
    catalog_merge(out);
    return 0;
}
