#include "confined/scan/bindings.h"

static int binding_order(const void *left, const void *right)
{
    const struct binding *a = left, *b = right;
    int order = str_compare(a->name, b->name);
    return order ? order : (a->at > b->at) - (a->at < b->at);
}

void bindings_sort(struct bindings *bindings)
{
    VEC_SORT(bindings, binding_order);
}

static void consider(struct candidates *found, struct binding *binding, uint32_t at)
{
    if (at < binding->scope_start || at >= binding->scope_end)
        return;
    uint32_t size = binding->scope_end - binding->scope_start;
    uint32_t best = found->len ? found->at[0]->scope_end - found->at[0]->scope_start : size;
    if (size < best)
        found->len = 0;
    if (size <= best && found->len < COUNT_OF(found->at))
        found->at[found->len++] = binding;
}

struct candidates bindings_find(const struct bindings *bindings, struct str name, TSNode use)
{
    struct binding key = { .name = name, .at = ts_node_start_byte(use) };
    struct candidates found = { .len = 0 };
    size_t low = 0;
    for (size_t high = bindings->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (binding_order(&bindings->at[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i-- && str_equal(bindings->at[i].name, name);)
        consider(&found, &bindings->at[i], key.at);
    for (size_t i = low; i < bindings->len && str_equal(bindings->at[i].name, name); i++)
        consider(&found, &bindings->at[i], key.at);
    return found;
}
