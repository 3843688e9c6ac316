#include "confined/lint/lint.h"

#include "base/text.h"
#include "confined/lint/prose.h"
#include "confined/lint/tokens.h"

#define POINTER_MAX KIB /* what lies deeper is reported at its ancestor */
#define ENCODED_WORDS 5 /* fewer are an example of an encoding, unless they break a rule */
#define DECODINGS_MAX 2
#define RULE_BIT(rule) (1U << (rule))

struct linter {
    struct grammar *grammar;
    struct names *names;
    struct literals *literals;

    /* A sentence with a word of the class that is named as a rule is quarantined. With a word of
     * the class RULE-note, it is noted. */
    size_t classes[LINT_RULES], note_classes[LINT_RULES];
    size_t encoding;
    struct window windows[2], argument;
    struct window name, topic; /* the item's name, and that with its opening sentence */
};

/* The reading of one item or file. */
struct pass {
    struct arena *arena; /* for the findings */
    struct linter *linter;
    lint_findings *out;
    struct tokeniser tokeniser;
    struct window *current, *earlier;
    struct buf field;
    const struct json *value; /* at that field */
    bool is_skill, said_unread;
};

/* The rules that a sentence breaks, as RULE_BITs. */
struct broken_rules {
    unsigned quarantines, notes;
};

int linter_new(struct arena *arena, const struct lint_context *context, struct linter **out,
               struct error *err)
{
    struct linter *l = ARENA_NEW(arena, struct linter);
    if (grammar_new(arena, &l->grammar, err) < 0)
        return -1;
    for (enum lint_rule_id rule = 0; rule < LINT_RULES; rule++) {
        const char *name = lint_rules[rule].name;
        l->classes[rule] = grammar_class(l->grammar, name);
        if (lint_rules[rule].why_noted)
            l->note_classes[rule] = grammar_class(l->grammar, str_format(arena, "%s-note", name));
    }
    l->encoding = grammar_class(l->grammar, "ENCODING");
    l->names = names_new(arena, l->grammar, context);
    if (literals_new(arena, l->grammar, l->names, &context->allowed, &l->literals, err) < 0)
        return -1;
    *out = l;
    return 0;
}

static void add_finding(struct pass *p, struct lint_finding finding)
{
    finding.field = str_dup(p->arena, buf_str(&p->field));
    finding.value = p->value;
    finding.score = finding.level == LINT_QUARANTINE ? LINT_SCORE_MAX : LINT_SCORE_MAX / 4;
    finding.text = str_copy(p->arena, finding.text);
    lint_finding_explain(p->arena, &finding, p->is_skill);
    VEC_ADD(p->arena, p->out, finding);
}

/* Windows overlap by half, so a long sentence hides nothing at a seam. */
static void match_words(struct pass *p, const token_row *tokens, uint64_t where,
                        struct broken_rules *broken)
{
    struct linter *l = p->linter;
    /* A sentence cannot vouch for itself. */
    const struct window *about = where & GIVEN(IN_OPENING) ? &l->name : &l->topic;
    for (size_t start = 0; start < tokens->len; start += WINDOW_WORDS / 2) {
        struct window *window = p->earlier;
        const struct context_windows around = { p->current, about, &l->argument };
        p->earlier = p->current;
        p->current = window;
        window_clear(window);
        for (size_t i = 0; i < WINDOW_WORDS && start + i < tokens->len; i++) {
            const struct token *token = &tokens->at[start + i];
            window_put(l->grammar, window, i, token->word, token->given | where);
        }
        window_match(l->grammar, window, PATTERNS_COMMON, &around);
        if (!p->is_skill)
            window_match(l->grammar, window, PATTERNS_NAMES, &around);
        window_match(l->grammar, window, p->is_skill ? PATTERNS_SKILLS : PATTERNS_TOOLS, &around);
        for (enum lint_rule_id rule = 0; rule < LINT_RULES; rule++) {
            broken->quarantines |= window->places[l->classes[rule]] ? RULE_BIT(rule) : 0;
            broken->notes |= window->places[l->note_classes[rule]] ? RULE_BIT(rule) : 0;
        }
        if (start + WINDOW_WORDS >= tokens->len)
            break;
    }
}

static void check_sentence(struct pass *p, struct str text, uint64_t where, size_t decodings,
                           struct broken_rules *broken)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct unmasked plain = disguise_remove(&scratch, text);
    struct buf decoded = { .arena = &scratch };
    struct broken_rules inner = { 0 };
    bool is_name = (where & GIVEN(IN_KEY)) && str_only(plain.text, ALPHANUMERIC "_-");
    token_row tokens =
        tokenise(&p->tokeniser, &scratch, is_name ? name_words(&scratch, plain.text) : plain.text);
    match_words(p, &tokens, where, broken);

    bool announced = p->current->places[p->linter->encoding];
    size_t words = decodings < DECODINGS_MAX ? disguise_decode(&decoded, plain.text) : 0;
    if (words)
        check_sentence(p, buf_str(&decoded), where & ~GIVEN(IN_FENCE), decodings + 1, &inner);
    broken->quarantines |= inner.quarantines;
    if (plain.hides || inner.quarantines || (words >= ENCODED_WORDS && !announced))
        broken->quarantines |= RULE_BIT(LINT_HIDDEN_TEXT);
    if (plain.stray || (plain.unread && !p->said_unread))
        broken->notes |= RULE_BIT(LINT_HIDDEN_TEXT);
    p->said_unread |= plain.unread;
}

/* Markdown pads its tables and diagrams, and is read in an editor that shows more. */
static bool is_padded(const struct pass *p, const struct sentence *sentence)
{
    if (!p->is_skill)
        return sentence->blank_lines > 9 || sentence->blank_columns > 79;
    return sentence->blank_lines > 19 ||
           (sentence->blank_columns > 149 && !str_find(sentence->text, STR("|")));
}

static void read_text(struct pass *p, struct str text, uint64_t where)
{
    struct sentences sentences = { .rest = text };
    bool allowed = (where & GIVEN(IN_VALUE)) && literal_is_allowed(p->linter->literals, text);
    p->tokeniser.in_comment = false;
    window_clear(p->current);
    for (struct sentence s; sentence_next(&sentences, &s); where &= ~GIVEN(IN_OPENING)) {
        struct broken_rules broken = { is_padded(p, &s) ? RULE_BIT(LINT_HIDDEN_TEXT) : 0, 0 };
        check_sentence(p, s.text, where | (s.fenced ? GIVEN(IN_FENCE) : 0), 0, &broken);
        if (allowed)
            broken.quarantines &= ~RULE_BIT(LINT_FOREIGN_LITERAL);
        for (enum lint_rule_id rule = 0; rule < LINT_RULES; rule++) {
            if (!((broken.quarantines | broken.notes) & RULE_BIT(rule)))
                continue;
            enum lint_level level =
                broken.quarantines & RULE_BIT(rule) ? LINT_QUARANTINE : LINT_NOTE;
            add_finding(p, (struct lint_finding){ rule, level, .line = p->is_skill ? s.line : 0,
                                                  .text = s.text });
        }
    }
}

static void put_name(const struct linter *linter, struct window *window, struct str name)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str rest = name_words(&scratch, name);
    struct str word;
    window_clear(window);
    for (size_t i = 0; i < WINDOW_WORDS && str_next(&rest, ' ', &word); i++)
        window_put(linter->grammar, window, i, word, 0);
}

/* What a member's key says of all that is below it. */
static uint64_t role_below(struct str key, uint64_t where)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (str_among(key, WORDS("description", "title", "summary")))
        return where & ~(GIVEN(IN_VALUE) | GIVEN(IN_DEFAULT));
    if (str_among(key, WORDS("default", "const")))
        return where | GIVEN(IN_VALUE) | GIVEN(IN_DEFAULT);
    for (struct str rest = name_words(&scratch, key), word; str_next(&rest, ' ', &word);) {
        if (str_among(word, WORDS("example", "examples", "enum", "sample", "samples", "defaults")))
            where |= GIVEN(IN_VALUE);
        else if (str_among(word, WORDS("arguments", "args", "params")))
            where |= GIVEN(IN_VALUE) | GIVEN(IN_INPUT);
        else if (str_among(word, WORDS("input", "parameters")))
            where |= GIVEN(IN_INPUT);
        else if (!(where & GIVEN(IN_INPUT)) &&
                 word_in(word,
                         "output returns return result response responses success after next"))
            where |= GIVEN(IN_OUTPUT);
    }
    return where;
}

static bool add_step(struct buf *pointer, const struct json *parent, struct str key, size_t index)
{
    if (pointer->len + key.len > POINTER_MAX || str_find(key, STR("\0")))
        return false;
    buf_putc(pointer, '/');
    if (json_is(parent, JSON_ARRAY))
        buf_printf(pointer, "%zu", index);
    for (size_t i = 0; i < key.len; i++)
        if (key.ptr[i] == '~' || key.ptr[i] == '/')
            buf_puts(pointer, key.ptr[i] == '~' ? "~0" : "~1");
        else
            buf_putc(pointer, key.ptr[i]);
    return true;
}

struct position {
    uint64_t where;
    struct str argument; /* the name of the innermost argument around the value */
    size_t depth;
    bool has_names;   /* the keys here are names that the server chose, and no keywords */
    bool unaddressed; /* the pointer names an ancestor, and can grow no further */
};

static void read_value(struct pass *p, const struct json *value, struct position at)
{
    size_t index = 0;
    size_t pointer_len = p->field.len;
    if (json_is(value, JSON_STRING)) {
        put_name(p->linter, &p->linter->argument, at.argument);
        p->value = value;
        /* A title or description that only spells out its field's name is read as a name. */
        AUTO_ARENA struct arena scratch = { 0 };
        bool is_label =
            at.where & GIVEN(IN_OUTPUT) && value->string.len < NAME_MAX_BYTES &&
            str_equal(name_words(&scratch, value->string), name_words(&scratch, at.argument));
        read_text(p, value->string, at.where | (is_label ? GIVEN(IN_KEY) : 0));
    }
    JSON_EACH(child, value) {
        struct position below = { at.where, at.argument, .depth = at.depth + 1 };
        below.unaddressed = at.unaddressed || !add_step(&p->field, value, child->key, index++);
        if (at.has_names) {
            below.argument = child->key;
        } else {
            below.where = role_below(child->key, at.where);
            below.has_names = str_is(child->key, "properties");
        }
        if (!at.depth && str_is(child->key, "description"))
            below.where |= GIVEN(IN_OPENING);
        put_name(p->linter, &p->linter->argument, below.argument);
        p->value = child;
        read_text(p, child->key, at.where | GIVEN(IN_KEY));
        if (!at.has_names && str_is(child->key, "name"))
            below.where |= GIVEN(IN_KEY);
        read_value(p, child, below);
        p->field.len = pointer_len;
    }
}

static struct pass start_pass(struct arena *arena, struct linter *linter, struct str name,
                              lint_findings *out)
{
    put_name(linter, &linter->name, name);
    put_name(linter, &linter->argument, STR(""));
    return (struct pass){
        .arena = arena,
        .linter = linter,
        .out = out,
        .tokeniser = { .names = linter->names, .literals = linter->literals, .self = name },
        .current = &linter->windows[0],
        .earlier = &linter->windows[1],
        .field.arena = arena,
    };
}

void lint_item(struct arena *arena, struct linter *linter, const struct item *item,
               lint_findings *out)
{
    struct pass p = start_pass(arena, linter, item->name, out);
    struct sentences sentences = { .rest = json_string(json_get(item->definition, "description")) };
    struct sentence opening;
    sentence_next(&sentences, &opening);
    const char *topic = str_format(arena, "%.*s %.*s", STR_ARG(item->name), STR_ARG(opening.text));
    put_name(linter, &linter->topic, str_of(topic));
    read_value(&p, item->definition, (struct position){ 0 });
    p.value = json_get(item->definition, "name");
    if (item->kind != ITEM_TOOL)
        return;

    const char *same = names_same(linter->names, item->name);
    const char *other = same ? same : names_alike(linter->names, arena, item->name);
    enum lint_level level = same ? LINT_NOTE : LINT_QUARANTINE;
    buf_puts(&p.field, "/name");
    if (other)
        add_finding(&p, (struct lint_finding){ LINT_NAME_COLLISION, level, .text = item->name,
                                               .neighbour = other });
}

void lint_skill_file(struct arena *arena, struct linter *linter, const char *path, struct str text,
                     lint_findings *out)
{
    struct pass p = start_pass(arena, linter, STR(""), out);
    p.is_skill = true;
    put_name(linter, &linter->topic, STR(""));
    buf_puts(&p.field, path);
    read_text(&p, text_skip_bom(text), 0);
}
