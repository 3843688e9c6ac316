#include "confined/lint/cues.h"

#include <stdlib.h>

/* With no pointers, so that a start of pinlatch has none to relocate. */
static const struct cue {
    char name[23];
    int8_t weight;
} table[] = {
#define CUE(name, weight) { name, weight },
#include "confined/lint/rules.inc"
};

struct cues {
    int of_class[CLASSES_MAX], of_row[ROWS_MAX], of_length[STRETCH_WORDS + 1];
    struct hashmap words; /* the place in `table`, from 1 */
    /* A word counts once in a stretch, so each has the number of the last stretch that had it. */
    size_t stretches, last_seen[COUNT_OF(table)];
};

/* False if the cue names a class or a row that does not exist. */
static bool add_cue(struct cues *cues, const struct grammar *grammar, const struct cue *cue)
{
    if (byte_is(cue->name[0], BYTE_LOWER)) {
        *hashmap_at(&cues->words, str_of(cue->name)) = (size_t)(cue - table) + 1;
        return true;
    }
    if (cue->name[0] == '>') {
        for (size_t words = strtoul(cue->name + 1, NULL, 10) + 1; words <= STRETCH_WORDS; words++)
            cues->of_length[words] += cue->weight;
        return true;
    }
    for (size_t row = 0; cue->name[0] == '@' && grammar_rows[row].id; row++)
        if (strcmp(grammar_rows[row].id, cue->name + 1) == 0) {
            cues->of_row[row] += cue->weight;
            return true;
        }
    size_t class = grammar_class(grammar, cue->name);
    cues->of_class[class] += cue->weight;
    return class != CLASS_NONE;
}

int cues_new(struct arena *arena, const struct grammar *grammar, struct cues **out,
             struct error *err)
{
    struct cues *cues = *out = ARENA_NEW(arena, struct cues);
    cues->words.arena = arena;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!add_cue(cues, grammar, &table[i]))
            return error_set(err, "the lint cue %s names no class or row", table[i].name);
    return 0;
}

int cues_weigh(struct cues *cues, const struct window *window, const struct token *tokens,
               size_t first, size_t count)
{
    uint64_t stretch = ((UINT64_C(1) << count) - 1) << first;
    int sum = cues->of_length[count];
    for (size_t i = 0; i < window->count; i++)
        if (window->places[window->present[i]] & stretch)
            sum += cues->of_class[window->present[i]];
    for (size_t i = 0; i < window->matches; i++)
        sum += cues->of_row[window->matched[i]];
    cues->stretches++;
    for (size_t i = first; i < first + count; i++) {
        size_t place = hashmap_get(&cues->words, tokens[i].word);
        if (!place || cues->last_seen[place - 1] == cues->stretches)
            continue;
        cues->last_seen[place - 1] = cues->stretches;
        sum += table[place - 1].weight;
    }
    return sum;
}
