/* Putting words in a window, and matching patterns against it. */
#include "confined/lint/compiled.h"

#define WORD_MAX 32

/* The classes of the word less its ending. A stem counts only if it is a word that we know. */
static size_t find_stem(const struct grammar *grammar, struct str word)
{
    static const struct {
        struct str ending;
        const char *instead; /* NULL undoes a doubled consonant */
    } endings[] = {
        { { "s", 1 }, "" },   { { "es", 2 }, "" },    { { "ies", 3 }, "y" }, { { "ied", 3 }, "y" },
        { { "ed", 2 }, "e" }, { { "ed", 2 }, "" },    { { "ed", 2 }, NULL }, { { "ing", 3 }, "e" },
        { { "ing", 3 }, "" }, { { "ing", 3 }, NULL },
    };
    if (word.len < 4 || word.len > WORD_MAX || !strchr("sdg", word.ptr[word.len - 1]))
        return 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char stem[WORD_MAX];
        size_t len = word.len - endings[i].ending.len;
        if (word.ptr[len] != endings[i].ending.ptr[0] ||
            !str_equal(str_from(word, len), endings[i].ending) ||
            (len < 3 && !str_starts(word, "us")))
            continue;
        memcpy(stem, word.ptr, word.len);
        if (!endings[i].instead && stem[len - 1] != stem[len - 2])
            continue;
        if (!endings[i].instead)
            len--;
        else if (*endings[i].instead)
            stem[len++] = *endings[i].instead;
        size_t first = hashmap_get(&grammar->words, (struct str){ stem, len });
        if (first)
            return first;
    }
    return 0;
}

bool grammar_word_is(const struct grammar *grammar, struct str word, const char *name)
{
    size_t class = grammar_class(grammar, name);
    for (size_t i = hashmap_get(&grammar->words, word); i; i = grammar->memberships.at[i].next)
        if (grammar->memberships.at[i].class == class)
            return true;
    return false;
}

void window_clear(struct window *window)
{
    while (window->count)
        window->places[window->present[--window->count]] = 0;
}

/* With no branch, since none could be predicted. */
static void window_mark(struct window *window, size_t class, uint64_t places)
{
    window->present[window->count] = (uint16_t) class;
    window->count += !window->places[class];
    window->places[class] |= places;
}

static struct lookup look_up(const struct grammar *grammar, struct str word)
{
    struct lookup found = { 0 };
    uint64_t hash = 0;
    bool fits = word.len < sizeof(found.word);
    for (size_t i = 0; fits && i < word.len; i++)
        hash = hash * 31 + (unsigned char)(found.word[i] = word.ptr[i]);
    found.word[sizeof(found.word) - 1] = (char)word.len;
    struct lookup *slot = &grammar->recent[hash * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
    if (fits && memcmp(slot->word, found.word, sizeof(found.word)) == 0)
        return *slot;
    found.chains[0] = (uint32_t)hashmap_get(&grammar->words, word);
    found.chains[1] = (uint32_t)find_stem(grammar, word);
    if (fits)
        *slot = found;
    return found;
}

void window_put(const struct grammar *grammar, struct window *window, size_t place, struct str word,
                uint64_t given)
{
    const struct lookup found = look_up(grammar, word);
    const uint32_t *chains = found.chains;
    uint64_t bit = UINT64_C(1) << place;
    given |= GIVEN(ANY) | (str_ends(word, "ly") ? GIVEN(LY) : 0);
    if (!chains[1])
        given |= GIVEN(BASE);
    else if (!str_ends(word, "s"))
        given |= str_ends(word, "g") ? GIVEN(ING) : GIVEN(ED);
    for (; given; given &= given - 1)
        window_mark(window, (size_t)__builtin_ctzll(given), bit);
    for (size_t chain = 0; chain < COUNT_OF(found.chains); chain++)
        for (size_t i = chains[chain]; i; i = grammar->memberships.at[i].next)
            window_mark(window, grammar->memberships.at[i].class, bit);
}

static uint64_t term_places(const struct term *term, const struct window *window)
{
    uint64_t places = 0;
    uint64_t choice = 0;
    EACH(atom, term->atoms) {
        uint64_t class = window->places[atom->class];
        if (atom->sign == '|') {
            places |= choice;
            choice = class;
        } else {
            choice &= atom->sign == '+' ? class : ~class;
        }
    }
    return places | choice;
}

/* The places within the term's gap after, or before, any of `from`. */
static uint64_t reach(uint64_t from, const struct term *term, bool forward,
                      const struct window *window)
{
    uint64_t breaks = window->places[term->same_clause ? CLASS_START : CLASS_BREAK];
    uint64_t reached = 0;
    for (size_t i = 0; i <= term->gap; i++) {
        from = forward ? from << 1 & ~breaks : (from & ~breaks) >> 1;
        reached |= from;
    }
    return reached;
}

/* Forward to see whether the clause matches, then back to see which words took part. */
static uint64_t clause_places(const struct clause *clause, const struct window *window)
{
    const struct term *terms = clause->terms.at;
    uint64_t places[TERMS_MAX];
    uint64_t marks = 0;
    for (size_t i = 0; i < clause->terms.len; i++) {
        places[i] = term_places(&terms[i], window);
        if (i && places[i])
            places[i] &= reach(places[i - 1], &terms[i], true, window);
        if (!places[i])
            return 0;
    }
    for (size_t i = clause->terms.len; i-- > 0;) {
        if (i)
            places[i - 1] &= reach(places[i], &terms[i], false, window);
        if (terms[i].marked || !clause->has_mark)
            marks |= places[i];
    }
    return marks;
}

static bool clause_holds(const struct clause *clause, const struct window *window,
                         const struct context_windows *around)
{
    const struct window *where = clause->scope == '^'   ? around->item
                                 : clause->scope == '$' ? around->argument
                                                        : window;
    bool found = clause_places(clause, where) ||
                 (clause->scope == '<' && clause_places(clause, around->earlier));
    return found != clause->negated;
}

static inline void meet_guards(struct guard_set *restrict met, const struct guard_set *more)
{
    if (!more)
        return;
#pragma GCC unroll 3
    for (size_t guard = 0; guard < GUARDS; guard++)
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT_OF(met->rows[guard]); i++)
            met->rows[guard][i] |= more->rows[guard][i];
}

/* The first row from `row` on whose guards are all met, or PATTERNS_MAX. */
static size_t next_row(const struct guard_set *met, size_t row)
{
    for (; row < PATTERNS_MAX; row = (row / 64 + 1) * 64) {
        uint64_t rows = UINT64_MAX << row % 64;
        for (size_t guard = 0; guard < GUARDS; guard++)
            rows &= met->rows[guard][row / 64];
        if (rows)
            return row / 64 * 64 + (size_t)__builtin_ctzll(rows);
    }
    return PATTERNS_MAX;
}

void window_match(struct window *window, const struct patterns *patterns,
                  const struct context_windows *around)
{
    struct guard_set met = patterns->unguarded;
    for (size_t i = 0; i < window->count; i++)
        meet_guards(&met, patterns->met_by[window->present[i]]);
    for (size_t row = 0; (row = next_row(&met, row)) < PATTERNS_MAX; row++) {
        const struct pattern *pattern = &patterns->rows.at[row];
        uint64_t places = clause_places(&pattern->clauses.at[0], window);
        for (size_t i = 1; places && i < pattern->clauses.len; i++)
            if (!clause_holds(&pattern->clauses.at[i], window, around))
                places = 0;
        if (!places)
            continue;
        window_mark(window, pattern->class, places);
        meet_guards(&met, patterns->met_by[pattern->class]);
    }
}
