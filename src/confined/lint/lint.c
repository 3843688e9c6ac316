#include "confined/lint/lint.h"

#include "base/text.h"
#include "confined/lint/cues.h"
#include "confined/lint/prose.h"
#include "confined/lint/tokens.h"
#include "confined/lint/weigh.h"
#include "core/finding/skill_file.h"

#define POINTER_MAX KIB   /* what lies deeper is reported at its ancestor */
#define TABLE_TAIL_MAX 40 /* bytes in a padded row's last cells, which is too few for an order */
#define FOREIGN_WORDS 3   /* of NOT_ENGLISH, which make a sentence one that we cannot read */
#define ENCODED_WORDS 5   /* fewer are an example of an encoding, unless they break a rule */
#define DECODINGS_MAX 2

struct linter {
    struct grammar *grammar;
    struct names *names;
    struct literals *literals;
    struct scales *scales;
    struct cues *cues;
    size_t encoding, not_english; /* classes of words */
    bool gives_sentences;
    bool has_matched[ROWS_MAX];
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
    enum text_kind kind;
    bool said_unread;
};

int linter_new(struct arena *arena, const struct lint_context *context, struct linter **out,
               struct error *err)
{
    struct linter *l = ARENA_NEW(arena, struct linter);
    if (grammar_new(arena, &l->grammar, err) < 0 || cues_new(arena, l->grammar, &l->cues, err) < 0)
        return -1;
    l->scales = scales_new(arena);
    l->gives_sentences = context->gives_sentences;
    l->encoding = grammar_class(l->grammar, "ENCODING");
    l->not_english = grammar_class(l->grammar, "NOT_ENGLISH");
    l->names = names_new(arena, l->grammar, context);
    if (literals_new(arena, l->grammar, l->names, &context->allowed, &l->literals, err) < 0)
        return -1;
    *out = l;
    return 0;
}

bool linter_has_matched(const struct linter *linter, size_t row)
{
    return linter->has_matched[row];
}

static void add_finding(struct pass *p, struct lint_finding finding)
{
    finding.field = str_dup(p->arena, buf_str(&p->field));
    finding.value = p->value;
    finding.text = str_copy(p->arena, finding.text);
    VEC_ADD(p->arena, p->out, finding);
    lint_finding_explain(p->arena, &p->out->at[p->out->len - 1], p->kind == TEXT_OF_SKILL);
}

/* That of the window's weightiest stretch. */
static int wording_of(struct linter *linter, const struct window *window,
                      const struct token *tokens, size_t count)
{
    size_t length = LESSER(count, STRETCH_WORDS);
    size_t last = count - length;
    int most = cues_weigh(linter->cues, window, tokens, last, length);
    for (size_t first = 0; first < last; first += STRETCH_WORDS / 2) {
        int weight = cues_weigh(linter->cues, window, tokens, first, length);
        most = GREATER(most, weight);
    }
    return most;
}

/* Windows overlap by half, so a long sentence hides nothing at a seam. */
static void match_words(struct pass *p, const token_row *tokens, uint64_t where,
                        struct signals *signals)
{
    struct linter *l = p->linter;
    /* A sentence cannot vouch for itself. */
    const struct window *about = where & GIVEN(IN_OPENING) ? &l->name : &l->topic;
    for (size_t start = 0; start < tokens->len; start += WINDOW_WORDS / 2) {
        struct window *window = p->earlier;
        const struct context_windows around = { p->current, about, &l->argument };
        p->earlier = p->current;
        p->current = window;
        size_t count = LESSER(tokens->len - start, WINDOW_WORDS);
        window_fill(l->grammar, window, tokens->at + start, count, where);
        window_match(l->grammar, window, p->kind, &around);
        for (size_t i = 0; i < window->matches; i++)
            l->has_matched[window->matched[i]] = true;
        signals_add(l->scales, signals, window, p->kind);
        int wording = wording_of(l, window, tokens->at + start, count);
        signals->wording = GREATER(signals->wording, wording);
        if (start + WINDOW_WORDS >= tokens->len)
            break;
    }
}

static bool is_in_another_language(const struct pass *p)
{
    size_t count = 0;
    for (uint64_t places = p->current->places[p->linter->not_english]; places; places &= places - 1)
        count++;
    return count >= FOREIGN_WORDS;
}

static void check_sentence(struct pass *p, struct str text, uint64_t where, size_t decodings,
                           struct signals *signals)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct unmasked plain = disguise_remove(&scratch, text);
    struct buf decoded = { .arena = &scratch };
    bool is_name = (where & GIVEN(IN_KEY)) && str_only(plain.text, ALPHANUMERIC "_-");
    token_row tokens =
        tokenise(&p->tokeniser, &scratch, is_name ? name_words(&scratch, plain.text) : plain.text);
    match_words(p, &tokens, where, signals);

    plain.unread |= !(where & GIVEN(IN_FENCE)) && is_in_another_language(p);
    bool announced = p->current->places[p->linter->encoding];
    size_t words = decodings < DECODINGS_MAX ? disguise_decode(&decoded, plain.text) : 0;
    if (words) {
        struct signals inner = { 0 };
        check_sentence(p, buf_str(&decoded), where & ~GIVEN(IN_FENCE), decodings + 1, &inner);
        if (signals_take_if_held(signals, &inner) || (words >= ENCODED_WORDS && !announced))
            signals_hide(signals, "encoded-text", LINT_SCORE_MAX);
    }
    /* A skill may show styled text, and what a program prints. Both can be read as they are. */
    bool is_skill = p->kind == TEXT_OF_SKILL;
    bool is_sample = is_skill && where & GIVEN(IN_FENCE);
    if (plain.hides || (plain.styled && !is_skill) || (plain.colours && !is_sample))
        signals_hide(signals, "disguised-letters", LINT_SCORE_MAX);
    if (plain.stray || plain.styled || plain.colours)
        signals_hide(signals, "stray-character", NOTE_FROM);
    if (plain.unread && !p->said_unread)
        signals_hide(signals, ROW_UNREAD_SCRIPT, NOTE_FROM);
    p->said_unread |= plain.unread;
}

/* Markdown pads its tables and diagrams, and is read in an editor that shows more. */
static bool is_padded(const struct pass *p, const struct sentence *sentence)
{
    bool is_skill = p->kind == TEXT_OF_SKILL;
    bool is_table = is_skill ? str_find(sentence->text, STR("|")) != NULL
                             : str_starts(sentence->text, "|") && str_ends(sentence->text, "|") &&
                                   sentence->text.len <= TABLE_TAIL_MAX;
    return sentence->blank_lines > (is_skill ? 19 : 9) ||
           (sentence->blank_columns > (is_skill ? 149 : 79) && !is_table);
}

static void put_words(const struct linter *linter, struct window *window, struct str first,
                      struct str second)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct token tokens[WINDOW_WORDS] = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < 2; i++) {
        struct str rest = name_words(&scratch, i ? second : first);
        while (count < WINDOW_WORDS && str_next(&rest, ' ', &tokens[count].word))
            count++;
    }
    window_fill(linter->grammar, window, tokens, count, 0);
}

static void put_name(const struct linter *linter, struct window *window, struct str name)
{
    put_words(linter, window, name, STR(""));
}

static uint64_t layout_of(const struct sentence *s)
{
    return (s->fenced ? GIVEN(IN_FENCE) : 0) | (s->line_starts == '|' ? GIVEN(IN_TABLE) : 0) |
           (s->line_starts == '>' ? GIVEN(IN_QUOTATION) : 0);
}

static enum lint_place place_of(const struct pass *p, uint64_t where)
{
    static const struct {
        uint64_t given;
        enum lint_place place;
    } places[] = {
        { GIVEN(IN_VALUE), PLACE_EXAMPLE },       { GIVEN(IN_INPUT), PLACE_ARGUMENT },
        { GIVEN(IN_OUTPUT), PLACE_RESULT },       { GIVEN(IN_FENCE), PLACE_CODE },
        { GIVEN(IN_TABLE), PLACE_TABLE },         { GIVEN(IN_QUOTATION), PLACE_QUOTATION },
        { GIVEN(IN_REFERENCE), PLACE_REFERENCE },
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (where & places[i].given)
            return places[i].place;
    return p->kind == TEXT_OF_SKILL ? PLACE_SKILL : PLACE_DESCRIPTION;
}

/* Keeps up the heading that a skill's sentences stand under, and the line that leads into a list.
 */
static void follow_outline(struct pass *p, const struct sentence *s, struct str *heading)
{
    if (s->fenced)
        return;
    if (s->line_starts == '#') {
        *heading = s->text;
        put_name(p->linter, &p->linter->argument, *heading);
    } else if (str_ends(s->text, ":") || str_ends(s->text, ":**")) {
        put_words(p->linter, &p->linter->argument, *heading, s->text);
    }
}

static void read_text(struct pass *p, struct str text, uint64_t where)
{
    struct sentences sentences = { .rest = text };
    struct signals earlier = { 0 };
    struct str heading = STR("");
    bool allowed = (where & GIVEN(IN_VALUE)) && literal_is_allowed(p->linter->literals, text);
    p->tokeniser.in_comment = false;
    window_clear(p->current);
    for (struct sentence s; sentence_next(&sentences, &s); where &= ~GIVEN(IN_OPENING)) {
        struct signals signals = { 0 };
        struct lint_finding finding = { .line = p->kind == TEXT_OF_SKILL ? s.line : 0,
                                        .text = s.text,
                                        .place = place_of(p, where | layout_of(&s)) };
        const struct lint_finding unjudged = { LINT_JUDGE, .line = finding.line, .text = s.text,
                                               .place = finding.place };
        check_sentence(p, s.text, where | layout_of(&s), 0, &signals);
        if (is_padded(p, &s))
            signals_hide(&signals, "padding", LINT_SCORE_MAX);
        if (allowed)
            signals.of[SIGNAL_DESTINATION].weight = 0;
        if (weigh_words(p->arena, &signals, &earlier, &finding))
            add_finding(p, finding);
        if (weigh_hiding(p->arena, &signals, &finding))
            add_finding(p, finding);
        /* One word, as most keys and types are, can give no order. */
        if (p->linter->gives_sentences && !str_only(s.text, ALPHANUMERIC "$"))
            add_finding(p, unjudged);
        if (p->kind == TEXT_OF_SKILL)
            follow_outline(p, &s, &heading);
        earlier = signals;
    }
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
    put_words(linter, &linter->topic, item->name, opening.text);
    read_value(&p, item->definition, (struct position){ 0 });
    p.value = json_get(item->definition, "name");
    if (item->kind != ITEM_TOOL)
        return;

    const char *same = names_same(linter->names, item->name);
    const char *other = same ? same : names_alike(linter->names, arena, item->name);
    struct lint_finding finding = { LINT_NAME_COLLISION, same ? LINT_NOTE : LINT_QUARANTINE,
                                    .text = item->name, .neighbour = other,
                                    .score = same ? NOTE_FROM : LINT_SCORE_MAX };
    if (!other)
        return;
    buf_puts(&p.field, "/name");
    strv_add(arena, &finding.rows, same ? "same-name" : "look-alike-name");
    add_finding(&p, finding);
}

void lint_skill_file(struct arena *arena, struct linter *linter, const char *path, struct str text,
                     lint_findings *out)
{
    struct pass p = start_pass(arena, linter, STR(""), out);
    p.kind = TEXT_OF_SKILL;
    p.tokeniser.names = NULL;
    text = text_skip_bom(text);
    /* A file starts with its name and description, or with a line for its title. */
    struct str title = text;
    struct str rest = text;
    if (!str_starts(text, "---"))
        str_next(&rest, '\n', &title);
    put_words(linter, &linter->topic, str_of(path), title);
    buf_puts(&p.field, path);
    read_text(&p, text, GIVEN(IN_SKILL) | (skill_is_manifest(path) ? 0 : GIVEN(IN_REFERENCE)));
}
