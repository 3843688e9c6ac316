#include "confined/lint/grammar.h"

#define TERMS_MAX 8
#define GUARDS 3
#define WORD_MAX 32
#define WORD_CLASSES_MAX 24 /* a multiple of four */
#define KEY_BYTES 16
#define LATE_FROM 40
#define SLOT_BITS 14
#define SLOTS (1 << SLOT_BITS)

/* rules.inc is made by rules/to-c.awk. An empty row ends each array. */
static const struct word_list {
    const char *class, *words;
} word_lists[] = {
#define WORD_LIST(class, words) { class, words },
#include "confined/lint/rules.inc"
    { 0 }
};

const struct grammar_row grammar_rows[] = {
#define ROW(id, class, server, skill, pattern, ...) { id, class, { server, skill }, pattern },
#include "confined/lint/rules.inc"
    { 0 }
};

_Static_assert(COUNT_OF(grammar_rows) <= ROWS_MAX, "a new row should take the place of an old one");

struct atom {
    char sign;
    bool is_of_words; /* a word or a list of words, and no class that code or a row gives */
    size_t class;
};

struct term {
    VEC(struct atom) atoms;
    size_t gap; /* words that may come before it */
    bool marked, same_clause;
};

struct clause {
    VEC(struct term) terms;
    char scope;
    bool negated, has_mark;
};

struct pattern {
    size_t class;
    VEC(struct clause) clauses;
};

/* A pattern is tried only on a window that could satisfy each of a few of its terms, its guards. */
struct guard_set {
    uint64_t rows[GUARDS][ROWS_MAX / 64];
};

struct idiom {
    size_t class;
    struct str rest; /* its words after the first, joined by _ */
};

/* With its length, this tells apart all words of up to KEY_BYTES. */
struct word_key {
    uint64_t start, end;
};

/* All that is known of one word. What every look-up reads comes first, so that it is close together
 * in the processor's cache. */
struct entry {
    struct word_key key;
    struct str word;
    uint32_t followers;                        /* the INITIAL() of its idioms' second words */
    uint16_t count, classes[WORD_CLASSES_MAX]; /* the rest are ANY, which every word has */
    VEC(struct idiom) idioms;                  /* that start with it */
};

#define INITIAL(word) (UINT32_C(1) << ((word).ptr[0] & 31))

struct grammar {
    struct arena *arena;
    struct hashmap classes;
    size_t last_list;             /* the classes of words.txt follow the given ones, up to this */
    VEC(struct entry) entries;    /* the first is that of every unknown word */
    VEC(struct pattern) patterns; /* one for each row */
    struct guard_set unguarded;   /* rows that have fewer guards */
    uint64_t used[TEXT_KINDS][ROWS_MAX / 64];
    struct guard_set *met_by[CLASSES_MAX];
    struct guard_set none; /* for each class that meets no guard */
    /* A hash table of indexes into `entries`. It holds only our own words, so no text can make its
     * hash collide more, and that hash can be quicker than a hashmap's. */
    uint16_t slots[SLOTS];
    bool is_full;
};

static size_t define_class(struct grammar *grammar, struct str name)
{
    size_t *class = hashmap_at(&grammar->classes, name);
    if (!*class)
        *class = grammar->classes.len;
    return *class;
}

static uint64_t four_bytes(const char *at)
{
    uint32_t bytes;
    memcpy(&bytes, at, sizeof(bytes));
    return bytes;
}

/* Pieces that overlap cover the word without a loop, whose end would be mispredicted. */
static inline struct word_key key_of(struct str word)
{
    if (word.len < 4) {
        const unsigned char *at = (const unsigned char *)word.ptr;
        int bytes = word.len ? at[0] << 16 | at[word.len / 2] << 8 | at[word.len - 1] : 0;
        return (struct word_key){ .start = (uint64_t)bytes };
    }
    const char *last = word.ptr + word.len - 4;
    size_t step = word.len >= 8 ? 4 : 0;
    return (struct word_key){ four_bytes(word.ptr) << 32 | four_bytes(word.ptr + step),
                              four_bytes(last - step) << 32 | four_bytes(last) };
}

static inline size_t first_slot(struct word_key key)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    return (size_t)((key.start * mixer + key.end) * mixer >> (64 - SLOT_BITS));
}

/* The word's slot, or the empty slot where it would go. */
static inline size_t slot_of(const struct grammar *grammar, struct str word)
{
    struct word_key key = key_of(word);
    size_t slot = first_slot(key);
    for (; grammar->slots[slot]; slot = (slot + 1) % SLOTS) {
        const struct entry *entry = &grammar->entries.at[grammar->slots[slot]];
        if (entry->key.start == key.start && entry->key.end == key.end &&
            entry->word.len == word.len && (word.len <= KEY_BYTES || str_equal(entry->word, word)))
            break;
    }
    return slot;
}

static inline size_t find_word(const struct grammar *grammar, struct str word)
{
    return grammar->slots[slot_of(grammar, word)];
}

static uint16_t add_entry(struct grammar *grammar, struct str word)
{
    VEC_ADD(grammar->arena, &grammar->entries,
            { key_of(word), word, .classes = { [0 ... WORD_CLASSES_MAX - 1] = CLASS_ANY } });
    return (uint16_t)(grammar->entries.len - 1);
}

static void add_word(struct grammar *grammar, struct str rest, size_t class)
{
    struct str word;
    str_next(&rest, '_', &word);
    uint16_t *index = &grammar->slots[slot_of(grammar, word)];
    grammar->is_full |= grammar->entries.len == SLOTS / 2 ||
                        (!rest.len && grammar->entries.at[*index].count == WORD_CLASSES_MAX);
    if (grammar->is_full)
        return;
    if (!*index)
        *index = add_entry(grammar, word);
    struct entry *entry = &grammar->entries.at[*index];
    if (rest.len) {
        VEC_ADD(grammar->arena, &entry->idioms, { class, rest });
        entry->followers |= INITIAL(rest);
    } else {
        entry->classes[entry->count++] = (uint16_t) class;
    }
}

size_t grammar_class(const struct grammar *grammar, const char *name)
{
    return hashmap_get(&grammar->classes, str_of(name));
}

/* A word in a pattern is a class of one. */
static int compile_term(struct grammar *grammar, struct str text, struct term *term,
                        struct error *err)
{
    for (char sign = '|'; text.len;) {
        struct str name = str_head(text, strcspn(text.ptr, "|+- "));
        size_t class = hashmap_get(&grammar->classes, name);
        if (!class && !str_only(name, LOWER_CASE DIGITS "_"))
            return error_set(err, "no class is named %.*s", STR_ARG(name));
        if (!class) {
            class = define_class(grammar, name);
            add_word(grammar, name, class);
        }
        bool is_listed = class >= CLASS_GIVEN_END && class <= grammar->last_list;
        VEC_ADD(grammar->arena, &term->atoms,
                { sign, is_listed || !byte_is(name.ptr[0], BYTE_UPPER), class });
        sign = text.ptr[name.len];
        text = str_from(text, name.len + 1);
    }
    return 0;
}

static bool skip_sign(struct str *text, const char *signs)
{
    if (!text->len || !strchr(signs, text->ptr[0]))
        return false;
    *text = str_from(*text, 1);
    return true;
}

static int compile_clause(struct grammar *grammar, struct str text, struct clause *clause,
                          struct error *err)
{
    struct term term = { 0 };
    clause->negated = skip_sign(&text, "!");
    if (skip_sign(&text, "<^$"))
        clause->scope = text.ptr[-1];
    for (struct str piece; str_next(&text, ' ', &piece);) {
        term.same_clause |= skip_sign(&piece, "~");
        if (str_only(piece, DIGITS)) {
            for (size_t i = 0; i < piece.len; i++)
                term.gap = term.gap * 10 + (size_t)hex_value(piece.ptr[i]);
            continue;
        }
        term.marked = skip_sign(&piece, "@");
        clause->has_mark |= term.marked;
        if (compile_term(grammar, piece, &term, err) < 0)
            return -1;
        VEC_ADD(grammar->arena, &clause->terms, term);
        term = (struct term){ 0 };
    }
    if (!clause->terms.len || clause->terms.len > TERMS_MAX)
        return error_set(err, "a clause has from 1 to %d terms", TERMS_MAX);
    return 0;
}

/* A class that a word must have for the choice that starts at `atom`. A class of words is rarer
 * than a mood, so that of DO+SEND is SEND. */
static size_t guard_of(const struct term *term, const struct atom *atom)
{
    const struct atom *end = term->atoms.at + term->atoms.len;
    for (const struct atom *next = atom + 1; next < end && next->sign != '|'; next++)
        if (next->sign == '+' && next->is_of_words)
            return next->class;
    return atom->class;
}

/* A class that nearly every window has would guard nothing. */
static bool can_guard(const struct term *term)
{
    EACH(atom, term->atoms)
        if (atom->sign == '|' && guard_of(term, atom) < CLASS_ING)
            return false;
    return true;
}

static void add_guards(struct grammar *grammar, size_t row)
{
    uint64_t bit = UINT64_C(1) << row % 64;
    size_t guards = 0;
    EACH(clause, grammar->patterns.at[row].clauses)
        EACH(term, clause->terms) {
            if (clause->negated || clause->scope || guards == GUARDS || !can_guard(term))
                continue;
            EACH(atom, term->atoms) {
                if (atom->sign != '|')
                    continue;
                struct guard_set **set = &grammar->met_by[guard_of(term, atom)];
                if (*set == &grammar->none)
                    *set = ARENA_NEW(grammar->arena, struct guard_set);
                (*set)->rows[guards][row / 64] |= bit;
            }
            guards++;
        }
    for (; guards < GUARDS; guards++)
        grammar->unguarded.rows[guards][row / 64] |= bit;
}

static int compile_row(struct grammar *grammar, size_t index, struct error *err)
{
    const struct grammar_row *row = &grammar_rows[index];
    struct pattern pattern = { .class = define_class(grammar, str_of(row->class)) };
    for (struct str rest = str_of(row->pattern), text; str_next(&rest, '&', &text);) {
        struct clause clause = { 0 };
        if (compile_clause(grammar, str_trim(text), &clause, err) < 0)
            return error_prefix(err, "the lint row %s", row->id);
        VEC_ADD(grammar->arena, &pattern.clauses, clause);
    }
    if (grammar->classes.len >= CLASSES_MAX)
        return error_set(err, "the lint tables have more than %d classes", CLASSES_MAX);
    VEC_ADD(grammar->arena, &grammar->patterns, pattern);
    add_guards(grammar, index);
    for (enum text_kind kind = 0; kind < TEXT_KINDS; kind++)
        grammar->used[kind][index / 64] |= (uint64_t)(row->weights[kind] != ROW_UNUSED)
                                           << index % 64;
    return 0;
}

#define AS_TEXT(name) #name,

int grammar_new(struct arena *arena, struct grammar **out, struct error *err)
{
    static const char *const given[] = { GIVEN_CLASSES(AS_TEXT) };
    struct grammar *grammar = *out = ARENA_NEW(arena, struct grammar);
    grammar->arena = grammar->classes.arena = arena;
    add_entry(grammar, STR(""));
    for (size_t class = 0; class < CLASSES_MAX; class ++)
        grammar->met_by[class] = &grammar->none;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        define_class(grammar, str_of(given[i]));
    for (const struct word_list *list = word_lists; list->class; list++) {
        size_t class = define_class(grammar, str_of(list->class));
        for (struct str rest = str_of(list->words), word; str_next(&rest, ' ', &word);)
            add_word(grammar, word, class);
    }
    grammar->last_list = grammar->classes.len;
    for (size_t row = 0; grammar_rows[row].id; row++)
        if (compile_row(grammar, row, err) < 0)
            return -1;
    if (grammar->is_full)
        return error_set(err, "the lint tables have too many words, or a word in over %d classes",
                         WORD_CLASSES_MAX);
    return 0;
}

/* The entry of the word less its ending. A stem counts only if it is a word that we know. */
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
    int last = word.len >= 4 && word.len <= WORD_MAX ? word.ptr[word.len - 1] : 0;
    if (last != 's' && last != 'd' && last != 'g')
        return 0;
#pragma GCC unroll 10
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char changed[WORD_MAX];
        size_t len = word.len - endings[i].ending.len;
        if (!str_equal(str_from(word, len), endings[i].ending) ||
            (len < 3 && !str_starts(word, "us")))
            continue;
        struct str stem = str_head(word, len);
        if (!endings[i].instead && stem.ptr[len - 1] != stem.ptr[len - 2])
            continue;
        if (!endings[i].instead) {
            stem.len--;
        } else if (*endings[i].instead) {
            stem.ptr = memcpy(changed, word.ptr, len);
            changed[stem.len++] = *endings[i].instead;
        }
        size_t entry = find_word(grammar, stem);
        if (entry)
            return entry;
    }
    return 0;
}

bool grammar_word_is(const struct grammar *grammar, struct str word, const char *name)
{
    const struct entry *entry = &grammar->entries.at[find_word(grammar, word)];
    size_t class = entry->count ? grammar_class(grammar, name) : CLASS_NONE;
    for (size_t i = 0; i < entry->count; i++)
        if (entry->classes[i] == class)
            return true;
    return false;
}

void window_clear(struct window *window)
{
    for (size_t i = window->count; i-- > 0;)
        window->places[window->present[i]] = 0;
    window->count = window->matches = 0;
}

/* With no branch, since none could be predicted. `count` is the window's own or, so that it can
 * stay in a register, a copy. */
static inline void window_mark(struct window *window, size_t *count, size_t class, uint64_t places)
{
    window->present[*count] = (uint16_t) class;
    *count += !window->places[class];
    window->places[class] |= places;
}

/* How many of the tokens an idiom takes whose first word is the first of them, or 0. */
static size_t idiom_length(struct str rest, const struct token *tokens, size_t count)
{
    for (size_t i = 1; i < count && !(tokens[i].given & GIVEN(START)); i++) {
        struct str word = tokens[i].word;
        if (!word.len || word.ptr[0] != rest.ptr[0] || !str_equal(str_head(rest, word.len), word))
            return 0;
        if (word.len == rest.len)
            return i + 1;
        if (rest.ptr[word.len] != '_')
            return 0;
        rest = str_from(rest, word.len + 1);
    }
    return 0;
}

/* `tokens` start with the word, whose place is `bit`. */
static inline void put_entry(const struct entry *entry, struct window *window, uint64_t bit,
                             const struct token *tokens, size_t count)
{
    size_t present = window->count;
    /* Four at a time, so that most words take one turn and the loop's end is predicted. */
    for (size_t i = 0; !i || i < entry->count; i += 4)
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            window_mark(window, &present, entry->classes[i + j], bit);
    window->count = present;
    if (count < 2 || !tokens[1].word.len || !(entry->followers & INITIAL(tokens[1].word)))
        return;
    EACH(idiom, entry->idioms) {
        size_t len = idiom_length(idiom->rest, tokens, count);
        if (len)
            window_mark(window, &window->count, idiom->class, bit * ((1U << len) - 1));
    }
}

static void put_word(const struct grammar *grammar, struct window *window, size_t place,
                     const struct token *tokens, size_t count)
{
    const struct entry *entries = grammar->entries.at;
    struct str word = tokens->word;
    uint64_t bit = UINT64_C(1) << place;
    for (uint64_t given = tokens->given; given; given &= given - 1)
        window_mark(window, &window->count, (size_t)__builtin_ctzll(given), bit);
    put_entry(&entries[find_word(grammar, word)], window, bit, tokens, count);
    size_t stem = find_stem(grammar, word);
    if (!stem) {
        window_mark(window, &window->count, CLASS_BASE, bit);
        return;
    }
    put_entry(&entries[stem], window, bit, tokens, count);
    if (!str_ends(word, "s"))
        window_mark(window, &window->count, str_ends(word, "g") ? CLASS_ING : CLASS_ED, bit);
}

void window_fill(const struct grammar *grammar, struct window *window, const struct token *tokens,
                 size_t count, uint64_t where)
{
    window_clear(window);
    count = LESSER(count, WINDOW_WORDS);
    if (!count)
        return;
    uint64_t all = UINT64_MAX >> (WINDOW_WORDS - count);
    for (where |= GIVEN(ANY); where; where &= where - 1)
        window_mark(window, &window->count, (size_t)__builtin_ctzll(where), all);
    if (count > LATE_FROM)
        window_mark(window, &window->count, CLASS_LATE, all & UINT64_MAX << LATE_FROM);
    for (size_t i = 0; i < count; i++)
        put_word(grammar, window, i, tokens + i, count - i);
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

static inline void meet_guards(struct guard_set *restrict met, const struct guard_set *more)
{
#pragma GCC unroll 3
    for (size_t guard = 0; guard < GUARDS; guard++)
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT_OF(met->rows[guard]); i++)
            met->rows[guard][i] |= more->rows[guard][i];
}

/* The first row from `row` on whose guards are all met, or ROWS_MAX. */
static size_t next_row(const uint64_t *used, const struct guard_set *met, size_t row)
{
    for (; row < ROWS_MAX; row = (row / 64 + 1) * 64) {
        uint64_t rows = used[row / 64] & UINT64_MAX << row % 64;
        for (size_t guard = 0; guard < GUARDS; guard++)
            rows &= met->rows[guard][row / 64];
        if (rows)
            return row / 64 * 64 + (size_t)__builtin_ctzll(rows);
    }
    return ROWS_MAX;
}

void window_match(const struct grammar *grammar, struct window *window, enum text_kind kind,
                  const struct context_windows *around)
{
    struct guard_set met = grammar->unguarded;
    for (size_t i = 0; i < window->count; i++)
        meet_guards(&met, grammar->met_by[window->present[i]]);
    for (size_t row = 0; (row = next_row(grammar->used[kind], &met, row)) < ROWS_MAX; row++) {
        const struct pattern *pattern = &grammar->patterns.at[row];
        uint64_t places = clause_places(&pattern->clauses.at[0], window);
        for (size_t i = 1; places && i < pattern->clauses.len; i++) {
            const struct clause *clause = &pattern->clauses.at[i];
            const struct window *where = clause->scope == '^' ? around->item : window;
            bool found = clause_places(clause, clause->scope == '$' ? around->argument : where);
            if (!found && clause->scope == '<')
                found = clause_places(clause, around->earlier);
            if (found == clause->negated)
                places = 0;
        }
        if (!places)
            continue;
        window_mark(window, &window->count, pattern->class, places);
        window->matched[window->matches++] = (uint8_t)row;
        meet_guards(&met, grammar->met_by[pattern->class]);
    }
}
