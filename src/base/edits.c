/* Myers's O(ND) difference algorithm, keeping each round so that the path can be walked back. */
#include "base/edits.h"

#define DISTANCE_MAX 1024

struct span {
    const struct str *at;
    ptrdiff_t len;
};

/* In round `d`, `reach[k]` is how far into `before` a path of d edits gets on diagonal k. */
static bool came_by_insert(const ptrdiff_t *previous, ptrdiff_t d, ptrdiff_t k)
{
    return k == -d || (k != d && previous[k - 1] < previous[k + 1]);
}

/* Fills `rounds` and returns the edit distance, or -1 if it is beyond DISTANCE_MAX. */
static ptrdiff_t search(struct arena *scratch, struct span a, struct span b, ptrdiff_t **rounds)
{
    for (ptrdiff_t d = 0; d <= DISTANCE_MAX; d++) {
        ptrdiff_t *reach = arena_alloc(scratch, (size_t)(2 * d + 1) * sizeof(*reach));
        rounds[d] = reach += d;
        for (ptrdiff_t k = -d; k <= d; k += 2) {
            ptrdiff_t x = 0;
            if (d > 0)
                x = came_by_insert(rounds[d - 1], d, k) ? rounds[d - 1][k + 1]
                                                        : rounds[d - 1][k - 1] + 1;
            while (x < a.len && x - k < b.len && str_equal(a.at[x], b.at[x - k]))
                x++;
            reach[k] = x;
            if (x >= a.len && x - k >= b.len)
                return d;
        }
    }
    return -1;
}

static void add_reversed(struct arena *arena, edit_list *edits, enum edit_action action,
                         const struct str *tokens, ptrdiff_t from, ptrdiff_t to)
{
    while (to > from)
        VEC_ADD(arena, edits, { action, tokens[--to] });
}

/* Adds the edits from `a` to `b`, last first. */
static void add_middle(struct arena *arena, edit_list *edits, struct span a, struct span b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    ptrdiff_t *rounds[DISTANCE_MAX + 1];
    ptrdiff_t d = search(&scratch, a, b, rounds);
    if (d < 0) {
        add_reversed(arena, edits, EDIT_INSERT, b.at, 0, b.len);
        add_reversed(arena, edits, EDIT_DELETE, a.at, 0, a.len);
        return;
    }
    ptrdiff_t x = a.len;
    for (ptrdiff_t k = a.len - b.len; d > 0; d--) {
        bool insert = came_by_insert(rounds[d - 1], d, k);
        k += insert ? 1 : -1;
        ptrdiff_t from = rounds[d - 1][k];
        add_reversed(arena, edits, EDIT_KEEP, a.at, insert ? from : from + 1, x);
        if (insert)
            add_reversed(arena, edits, EDIT_INSERT, b.at, from - k, from - k + 1);
        else
            add_reversed(arena, edits, EDIT_DELETE, a.at, from, from + 1);
        x = from;
    }
    add_reversed(arena, edits, EDIT_KEEP, a.at, 0, x);
}

edit_list edits_between(struct arena *arena, const token_list *before, const token_list *after)
{
    struct span a = { before->at, (ptrdiff_t)before->len };
    struct span b = { after->at, (ptrdiff_t)after->len };
    ptrdiff_t head = 0;
    while (a.len && b.len && str_equal(a.at[a.len - 1], b.at[b.len - 1]))
        a.len--, b.len--;
    edit_list edits = { 0 };
    add_reversed(arena, &edits, EDIT_KEEP, before->at, a.len, (ptrdiff_t)before->len);
    for (; a.len && b.len && str_equal(*a.at, *b.at); head++)
        a.at++, a.len--, b.at++, b.len--;
    add_middle(arena, &edits, a, b);
    add_reversed(arena, &edits, EDIT_KEEP, before->at, 0, head);

    for (size_t i = 0; i < edits.len / 2; i++) {
        struct edit first = edits.at[i];
        edits.at[i] = edits.at[edits.len - 1 - i];
        edits.at[edits.len - 1 - i] = first;
    }
    return edits;
}
