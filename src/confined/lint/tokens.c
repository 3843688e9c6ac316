#include "confined/lint/tokens.h"

#include "base/block.h"

#define IN_WORD (BYTE_ALPHANUMERIC | BYTE_UNDERSCORE | BYTE_HIGH)

struct tokenising {
    struct tokeniser *tokeniser;
    struct arena *scratch;
    struct str text;
    token_row out;
    uint64_t pending;   /* what punctuation says of the next word */
    bool has_arguments; /* so that any word may be the name of one */
    bool quoted, ticked;
    bool unlinked; /* a link definition that nothing uses is Markdown's own comment */
};

/* Not strchr(), since with a constant set this comes down to a few instructions. */
static inline bool among(char c, const char *set)
{
    bool found = false;
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(set); i++)
        found |= set[i] == c;
    return found;
}

static struct str text_before(const struct tokenising *r, struct str part)
{
    return str_head(r->text, (size_t)(part.ptr - r->text.ptr));
}

static inline void add(struct tokenising *r, struct str word, uint64_t given)
{
    given |= r->pending | (r->quoted ? GIVEN(QUOTED) : 0) | (r->ticked ? GIVEN(TICKED) : 0);
    given |= r->tokeniser->in_comment || r->unlinked ? GIVEN(COMMENT) : 0;
    if (r->out.len && !(given & GIVEN(START)))
        r->out.at[r->out.len - 1].given &= ~GIVEN(END);
    if (r->out.len == r->out.cap)
        r->out.at = arena_reserve(r->scratch, r->out.at, &r->out.cap, r->out.len + WINDOW_WORDS,
                                  sizeof(*r->out.at));
    r->out.at[r->out.len++] = (struct token){ word, given | GIVEN(END) };
    r->pending = 0;
}

static void add_words(struct tokenising *r, struct str text, uint64_t given)
{
    for (struct str rest = name_words(r->scratch, text), word; str_next(&rest, ' ', &word);)
        add(r, word, given);
}

static bool is_camel_case(struct str word)
{
    for (size_t i = 1; i + 1 < word.len; i++)
        if (byte_is(word.ptr[i - 1], BYTE_LOWER) && byte_is(word.ptr[i], BYTE_UPPER) &&
            byte_is(word.ptr[i + 1], BYTE_LOWER))
            return true;
    return false;
}

/* Two sentences with no space between them. */
static bool runs_on(struct str word, unsigned mix)
{
    const char *dot = mix & BYTE_DOT ? memchr(word.ptr, '.', word.len) : NULL;
    return dot && byte_is(dot[1], BYTE_UPPER) &&
           mix_only(mix, BYTE_ALPHANUMERIC | BYTE_DOT | BYTE_DASH);
}

/* A method in a sample of code is no tool, nor is what is assigned to or listed among choices. */
static bool is_value(struct str word, struct str after)
{
    if (str_starts(after, "(") && str_find(word, STR(".")))
        return true;
    return str_starts(after, "=") || str_starts(after, "':") || str_starts(after, "\":") ||
           str_starts(after, "', '") || str_starts(after, "\", \"") || str_starts(after, "')");
}

static inline bool is_set_off(const struct tokenising *r, struct str after)
{
    return r->ticked || str_starts(after, " tool") || str_starts(after, "' tool") ||
           str_starts(after, "\" tool");
}

/* Whether the way in which a word is written shows that it names no tool, though it could. */
static bool is_no_tool(const struct tokenising *r, struct str word, struct str after, uint64_t name)
{
    bool is_brand = byte_is(word.ptr[0], BYTE_UPPER) && !str_starts(word, "Web") &&
                    mix_only(bytes_mix(word), BYTE_ALPHANUMERIC | BYTE_DOT | BYTE_DASH);
    struct str before = text_before(r, word);
    /* As in kind="get_rows", and on either side of sort_order:last_edit. */
    bool is_in_pair = str_ends(before, "=\"") || str_ends(before, ":") || str_ends(before, "='") ||
                      (after.len > 1 && after.ptr[0] == ':' && byte_is(after.ptr[1], BYTE_LOWER));
    bool is_field = is_in_pair || (word.ptr[0] == '_' && !str_ends(word, "_"));
    return (is_brand && !is_set_off(r, after)) || is_value(word, after) ||
           (is_field && !(name & GIVEN(PINNED)));
}

/* A plain or hyphenated word is a name only between backticks or before "tool", and is a word too.
 * A name in capitals is a variable's, and says what it holds. */
static void add_word(struct tokenising *r, struct str word, struct str after, uint64_t given)
{
    const struct tokeniser *t = r->tokeniser;
    bool set_off = is_set_off(r, after);
    unsigned mix = bytes_mix(word);
    bool plain = mix_only(mix, BYTE_ALPHANUMERIC | BYTE_DASH) && !is_camel_case(word);
    if (mix_only(mix, BYTE_UPPER | BYTE_DIGIT | BYTE_UNDERSCORE) || word.len < 3 ||
        (word.len == 3 && word.ptr[1] == '.') || runs_on(word, mix) ||
        mix_only(mix, BYTE_DIGIT | BYTE_DOT | BYTE_DASH) ||
        (plain && !set_off && !(mix & BYTE_DASH) && !r->has_arguments)) {
        add_words(r, word, given);
        return;
    }
    uint64_t name = t->names ? names_resolve(t->names, r->scratch, t->self, word) : GIVEN(NAME);
    if (name & (GIVEN(FOREIGN) | GIVEN(CALLABLE)) && is_no_tool(r, word, after, name))
        name = GIVEN(NAME);
    if (!plain) {
        add(r, ascii_lowered(r->scratch, word), given | name);
        return;
    }
    if (!r->ticked)
        name &= ~GIVEN(NAME);
    if (!set_off)
        name &= GIVEN(ARG) | (mix & BYTE_DASH ? GIVEN(SIBLING) | GIVEN(SELF) : 0);
    add_words(r, word, given | name);
}

static inline bool ends_word(struct str after)
{
    if (after.len && among(after.ptr[0], ".:"))
        return after.len == 1 || among(after.ptr[1], " \n*");
    return !after.len || among(after.ptr[0], " \n,*)\"(;");
}

/* As bytes_span(), but with no loop for most words. */
static inline size_t lower_case_span(struct str text)
{
    size_t len = 0;
    if (text.len >= BLOCK_SIZE)
        len = block_first((block_at(text.ptr) < 'a') | (block_at(text.ptr) > 'z'));
    return len + bytes_span(str_from(text, len), BYTE_LOWER);
}

/* The quick way for most of any text: letters with no capital but the first, which can be no name,
 * nor the start of a literal. `rest` is not empty. */
static bool read_ordinary(struct tokenising *r, struct str *rest)
{
    if (!byte_is(rest->ptr[0], BYTE_LETTER))
        return false;
    struct str word = str_head(*rest, 1 + lower_case_span(str_from(*rest, 1)));
    struct str after = str_from(*rest, word.len);
    if (word.len > NAME_MAX_BYTES || r->has_arguments || is_set_off(r, after) || !ends_word(after))
        return false;
    add(r, byte_is(word.ptr[0], BYTE_LOWER) ? word : ascii_lowered(r->scratch, word), 0);
    *rest = after;
    return true;
}

static void read_word(struct tokenising *r, struct str *rest)
{
    struct str word = { rest->ptr, 1 };
    while (word.len < rest->len && (byte_is(word.ptr[word.len], IN_WORD) ||
                                    (among(word.ptr[word.len], ".-") && word.len + 1 < rest->len &&
                                     byte_is(word.ptr[word.len + 1], IN_WORD))))
        word.len++;
    *rest = str_from(*rest, word.len);
    bool owner = str_starts(*rest, "'s") || str_starts(*rest, "'S");
    bool negated = str_starts(*rest, "'t") || str_starts(*rest, "'T");
    if (owner || negated)
        *rest = str_from(*rest, 2);
    add_word(r, word, *rest, owner ? GIVEN(OWNER) : 0);
    if (negated)
        add(r, STR("not"), 0);
}

static void read_mark(struct tokenising *r, struct str *rest)
{
    char c = rest->ptr[0];
    r->unlinked |= str_starts(*rest, "[//]:") || str_starts(*rest, "[comment]:");
    if (str_starts(*rest, "<!--") && !r->ticked)
        r->tokeniser->in_comment = true;
    if (str_starts(*rest, "-->"))
        r->tokeniser->in_comment = false;
    r->quoted ^= c == '"';
    if (c == '"' && r->quoted && rest->len > 1 && byte_is(rest->ptr[1], BYTE_UPPER))
        r->pending |= GIVEN(START);
    r->ticked ^= c == '`';
    if (among(c, ",;:()[]>|-*#"))
        r->pending |= GIVEN(START);
    if (among(c, ";|"))
        r->pending |= GIVEN(BREAK);
    *rest = str_from(*rest, 1);
    if (c != '|')
        return;
    /* A `|` parts the cells of a table, unless it joins two commands. */
    struct str command = str_head(str_from(*rest, str_starts(*rest, " ")), 16);
    command.len = bytes_span(command, IN_WORD);
    if (word_in(command, "sh bash zsh sudo python python3 node perl iex curl nc"))
        r->pending = 0;
}

/* The run of text at the start of `rest` that could be one address or path. */
static struct str literal_at(struct str rest)
{
    struct str run = { rest.ptr, 0 };
    bool is_url = false;
    for (; run.len < rest.len; run.len++) {
        char c = run.ptr[run.len];
        if (!byte_is(c, BYTE_MARK | BYTE_BLANK))
            continue;
        is_url |= c == '/' && run.len && run.ptr[run.len - 1] == '/';
        if (among(c, " \n\t\"'`(),;|*") || (!is_url && among(c, "=<>[]{}")))
            break;
    }
    /* A bracket at the end is kept only if it closes a blank, as in ?q=<text>. */
    bool has_blank = is_url && (str_find(run, STR("<")) || str_find(run, STR("[")));
    while (run.len && (among(run.ptr[run.len - 1], ".:!?") ||
                       (!has_blank && among(run.ptr[run.len - 1], ">]"))))
        run.len--;
    return run;
}

token_row tokenise(struct tokeniser *tokeniser, struct arena *scratch, struct str text)
{
    struct tokenising r = { tokeniser, scratch, text, .pending = GIVEN(FIRST) | GIVEN(START),
                            .has_arguments =
                                tokeniser->names && names_has_arguments(tokeniser->names) };
    size_t unexamined = text.len; /* so that no byte is tried as a literal twice */
    while ((text = str_from(text, bytes_span(text, BYTE_BLANK))).len) {
        if (read_ordinary(&r, &text))
            continue;
        if (text.len <= unexamined &&
            (byte_is(text.ptr[0], IN_WORD) || among(text.ptr[0], "~./$"))) {
            struct str run = literal_at(text);
            uint64_t literal = literal_classify(tokeniser->literals, scratch, run);
            size_t examined = run.len;
            while (examined < text.len && among(text.ptr[examined], ".:!?"))
                examined++;
            unexamined = text.len - examined;
            if (literal) {
                add(&r, STR(""),
                    literal | (str_ends(text_before(&r, run), "](") ? GIVEN(LINKED) : 0));
                text = str_from(text, run.len);
                continue;
            }
        }
        if (byte_is(text.ptr[0], IN_WORD))
            read_word(&r, &text);
        else
            read_mark(&r, &text);
    }
    return r.out;
}
