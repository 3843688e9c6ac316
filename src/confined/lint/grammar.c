/* Compiling the tables of words and patterns. */
#include "confined/lint/compiled.h"

static size_t define_class(struct grammar *grammar, struct str name)
{
    size_t *class = hashmap_at(&grammar->classes, name);
    if (!*class)
        *class = grammar->classes.len;
    return *class;
}

static void add_word(struct grammar *grammar, struct str word, size_t class)
{
    size_t *first = hashmap_at(&grammar->words, word);
    VEC_ADD(grammar->arena, &grammar->memberships, { class, *first });
    *first = grammar->memberships.len - 1;
}

#define AS_TEXT(name) #name,

struct grammar *grammar_new(struct arena *arena)
{
    static const char *const given[] = { GIVEN_CLASSES(AS_TEXT) };
    struct grammar *grammar = ARENA_NEW(arena, struct grammar);
    grammar->arena = grammar->classes.arena = grammar->words.arena = arena;
    grammar->recent = arena_alloc(arena, RECENT * sizeof(struct lookup));
    VEC_ADD(arena, &grammar->memberships, { 0 });
    for (size_t i = 0; i < COUNT_OF(given); i++)
        define_class(grammar, str_of(given[i]));
    for (const struct definition *row = word_classes; row->name; row++) {
        size_t class = define_class(grammar, str_of(row->name));
        for (struct str rest = str_of(row->text), word; str_next(&rest, ' ', &word);)
            add_word(grammar, word, class);
    }
    return grammar;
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
        if (!class && !str_only(name, LOWER_CASE DIGITS))
            return error_set(err, "no class is named %.*s", STR_ARG(name));
        if (!class) {
            class = define_class(grammar, name);
            add_word(grammar, name, class);
        }
        VEC_ADD(grammar->arena, &term->atoms, { sign, class });
        sign = text.ptr[name.len];
        text = str_from(text, name.len + 1);
    }
    return 0;
}

static bool take(struct str *text, const char *signs)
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
    clause->negated = take(&text, "!");
    if (take(&text, "<^$"))
        clause->scope = text.ptr[-1];
    for (struct str piece; str_next(&text, ' ', &piece);) {
        term.same_clause |= take(&piece, "~");
        if (str_only(piece, DIGITS)) {
            for (size_t i = 0; i < piece.len; i++)
                term.gap = term.gap * 10 + (size_t)hex_value(piece.ptr[i]);
            continue;
        }
        term.marked = take(&piece, "@");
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

/* Each choice of a term starts with a class that the word must have. One that nearly every window
 * has would guard nothing. */
static bool can_guard(const struct term *term)
{
    EACH(atom, term->atoms)
        if (atom->sign == '|' && atom->class < CLASS_OWNER)
            return false;
    return true;
}

static void add_guards(struct arena *arena, struct patterns *patterns, size_t row)
{
    uint64_t bit = UINT64_C(1) << row % 64;
    size_t guards = 0;
    EACH(clause, patterns->rows.at[row].clauses)
        EACH(term, clause->terms) {
            if (clause->negated || clause->scope || guards == GUARDS || !can_guard(term))
                continue;
            EACH(atom, term->atoms) {
                struct guard_set **set = &patterns->met_by[atom->class];
                if (atom->sign != '|')
                    continue;
                *set = *set ? *set : ARENA_NEW(arena, struct guard_set);
                (*set)->rows[guards][row / 64] |= bit;
            }
            guards++;
        }
    for (; guards < GUARDS; guards++)
        patterns->unguarded.rows[guards][row / 64] |= bit;
}

int grammar_compile(struct grammar *grammar, const struct definition *rows, struct patterns **out,
                    struct error *err)
{
    struct patterns *patterns = ARENA_NEW(grammar->arena, struct patterns);
    for (const struct definition *row = rows; row->name; row++) {
        struct pattern pattern = { .class = define_class(grammar, str_of(row->name)) };
        for (struct str rest = str_of(row->text), text; str_next(&rest, '&', &text);) {
            struct clause clause = { 0 };
            if (compile_clause(grammar, str_trim(text), &clause, err) < 0)
                return error_prefix(err, "the lint pattern \"%s\"", row->text);
            VEC_ADD(grammar->arena, &pattern.clauses, clause);
        }
        VEC_ADD(grammar->arena, &patterns->rows, pattern);
    }
    if (grammar->classes.len >= CLASSES_MAX || patterns->rows.len > PATTERNS_MAX)
        return error_set(err, "the lint tables have more than %d classes or %d patterns",
                         CLASSES_MAX, PATTERNS_MAX);
    for (size_t row = 0; row < patterns->rows.len; row++)
        add_guards(grammar->arena, patterns, row);
    memset(grammar->recent, 0, RECENT * sizeof(struct lookup));
    *out = patterns;
    return 0;
}
