/* Whose tool an identifier names. */
#include "base/str.h"
#include "confined/lint/prose.h"
#include "confined/lint/tokens.h"

#define TOOL_WORDS_MAX 5

struct names {
    struct arena *arena;
    const struct grammar *grammar;
    const struct lint_context *context;
    struct hashmap tools, arguments; /* the server's own, by their words */
    struct hashmap words;            /* how many of its tools have this word, less any plural */
    struct hashmap exact, spelled, shapes; /* the neighbours' tools: which neighbour, from 1 */
};

struct str name_words(struct arena *arena, struct str name)
{
    name = str_head(name, NAME_MAX_BYTES);
    char *words = arena_alloc(arena, 2 * name.len + 1);
    size_t len = 0;
    bool boundary = false;
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool in_word = byte_is(c, BYTE_ALPHANUMERIC | BYTE_HIGH);
        boundary |=
            !in_word || (i && byte_is(c, BYTE_UPPER) && byte_is(name.ptr[i - 1], BYTE_LOWER));
        if (!in_word)
            continue;
        if (boundary && len)
            words[len++] = ' ';
        words[len++] = ascii_lower(c);
        boundary = false;
    }
    return (struct str){ words, len };
}

static struct str singular(struct str word)
{
    return str_head(word, word.len - str_ends(word, "s"));
}

/* What is left of a name to a hasty reader. */
static struct str name_shape(struct arena *arena, struct str name)
{
    struct str words = name_words(arena, disguise_remove(arena, name).text);
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < words.len; i++) {
        char c = words.ptr[i];
        if (str_starts(str_from(words, i), "rn")) {
            buf_putc(&out, 'm');
            i++;
        } else if (c == '1' || c == 'i') {
            buf_putc(&out, 'l');
        } else if (c != ' ') {
            buf_putc(&out, (char)(c == '0' ? 'o' : c));
        }
    }
    return buf_str(&out);
}

static void add_arguments(struct names *names, const struct json *value, bool are_names)
{
    JSON_EACH(child, value) {
        struct str name = json_is(value, JSON_OBJECT) ? child->key : json_string(child);
        if (are_names)
            *hashmap_at(&names->arguments, name_words(names->arena, name)) = 1;
        if (str_is(child->key, "const"))
            *hashmap_at(&names->arguments, name_words(names->arena, json_string(child))) = 1;
        add_arguments(names, child, str_among(child->key, WORDS("properties", "enum", "$defs")));
    }
}

static void add_own(struct names *names, struct str name)
{
    struct str words = name_words(names->arena, name);
    if ((*hashmap_at(&names->tools, words))++)
        return;
    for (struct str word; str_next(&words, ' ', &word);)
        *hashmap_at(&names->words, singular(word)) += 1;
}

struct names *names_new(struct arena *arena, const struct grammar *grammar,
                        const struct lint_context *context)
{
    struct names *names = ARENA_NEW(arena, struct names);
    const struct hashmap empty = { .arena = arena };
    *names = (struct names){ arena, grammar, context, empty, empty, empty, empty, empty, empty };
    if (context->name)
        add_own(names, str_of(context->name));
    for (size_t i = 0; context->own && i < context->own->len; i++) {
        const struct item *item = &context->own->at[i];
        add_own(names, item->name);
        add_arguments(names, item->definition, false);
        if (item->kind == ITEM_SERVER)
            add_own(names, json_string(json_get(item->definition, "name")));
        JSON_EACH(argument, json_get(item->definition, "arguments")) {
            struct str name = json_string(json_get(argument, "name"));
            *hashmap_at(&names->arguments, name_words(arena, name)) = 1;
        }
    }
    for (size_t number = 1; number <= context->neighbours.len; number++) {
        const struct catalog *catalog = context->neighbours.at[number - 1].catalog;
        if (!catalog)
            continue;
        EACH(item, *catalog)
            if (item->kind == ITEM_TOOL) {
                *hashmap_at(&names->exact, item->name) = number;
                *hashmap_at(&names->spelled, name_words(names->arena, item->name)) = number;
                *hashmap_at(&names->shapes, name_shape(names->arena, item->name)) = number;
            }
    }
    return names;
}

bool names_has_arguments(const struct names *names)
{
    return names->arguments.len;
}

bool names_mention(const struct names *names, struct str word)
{
    return hashmap_get(&names->words, singular(word)) != 0;
}

/* The item's own name is no evidence: read_file_fast does not make read_file a sibling. */
static bool sibling_has(const struct names *names, struct str self, struct str word)
{
    size_t in_self = 0;
    for (struct str own; str_next(&self, ' ', &own);)
        in_self += str_equal(singular(own), singular(word));
    return hashmap_get(&names->words, singular(word)) > in_self;
}

static bool is(const struct names *names, struct str word, const char *class)
{
    return grammar_word_is(names->grammar, word, class);
}

/* A tool's name is short and has a verb at either end, or after a prefix. */
static bool looks_like_tool(const struct names *names, const struct str *words, size_t count)
{
    struct str last = words[count - 1];
    if (count < 2 || is(names, words[0], "FIELD_PREFIX") || is(names, last, "FILE_ENDING") ||
        is(names, last, "FIELD_ENDING"))
        return false;
    if (is(names, last, "FIELD_NOUN") && !is(names, words[0], "TOOL_FIRST"))
        return false;
    return is(names, words[0], "TOOL_VERB") || is(names, words[1], "TOOL_VERB") ||
           is(names, last, "TOOL_VERB");
}

/* Fields, headers and methods have verbs too. A tool's name has a usual object for a tool, or else
 * is short and spelled as most tools are, with a verb that is not there as a noun. */
static bool is_plainly_tool(const struct names *names, struct str name, const struct str *words,
                            size_t count)
{
    bool has_verb = false;
    bool has_plain_verb = false;
    for (size_t i = 0; i < count; i++) {
        if (has_verb && i + 1 == count && is(names, singular(words[i]), "TOOL_OBJECT"))
            return true;
        bool is_verb = is(names, words[i], "TOOL_VERB");
        has_verb |= is_verb;
        has_plain_verb |= is_verb && (!i || !is(names, words[i], "MOSTLY_NOUN"));
    }
    bool is_usual = str_find(name, STR("_")) || str_only(name, LOWER_CASE ".") ||
                    (str_only(name, LOWER_CASE "-") && is(names, words[0], "TOOL_FIRST"));
    return str_starts(name, "mcp_") || (is_usual && has_plain_verb && count <= 3);
}

/* Servers call their own tools by old and shortened names. Such a name is about things that its
 * other tools are about, or starts with their prefix. */
static bool looks_like_sibling(const struct names *names, struct str self, const struct str *words,
                               size_t count)
{
    bool all_verbs = true;
    for (size_t i = 0; i < count; i++)
        all_verbs &= is(names, words[i], "TOOL_VERB");
    if (!is(names, words[0], "TOOL_VERB") && sibling_has(names, self, words[0]))
        return true;
    /* get_note_outline, beside list_notes. */
    if (count > 2 && is(names, words[0], "TOOL_VERB") && sibling_has(names, self, words[1]))
        return true;
    for (size_t i = 0; i < count; i++)
        if ((all_verbs || !is(names, words[i], "TOOL_VERB")) && !sibling_has(names, self, words[i]))
            return false;
    return true;
}

/* Also one within another, as in options.send. */
static bool is_argument(const struct names *names, struct arena *scratch, struct str name)
{
    if (hashmap_get(&names->arguments, name_words(scratch, name)))
        return true;
    for (struct str part; str_next(&name, '.', &part);)
        if (!hashmap_get(&names->arguments, name_words(scratch, part)))
            return false;
    return true;
}

uint64_t names_resolve(const struct names *names, struct arena *scratch, struct str self,
                       struct str name)
{
    /* Python's SDK titles a tool's schemas so. */
    if (str_equal(str_head(name, self.len), self) &&
        word_in(str_from(name, self.len), "Arguments Output DictOutput"))
        return GIVEN(SELF);
    struct str words = name_words(scratch, name);
    self = name_words(scratch, self);
    if (str_equal(singular(words), singular(self)))
        return GIVEN(SELF);
    if (hashmap_get(&names->tools, words) ||
        hashmap_get(&names->tools, ascii_lowered(scratch, name)))
        return GIVEN(SIBLING);
    if (names_has_arguments(names) && is_argument(names, scratch, name))
        return GIVEN(ARG);
    if (hashmap_get(&names->spelled, words))
        return GIVEN(FOREIGN) | GIVEN(PINNED);

    struct str parts[TOOL_WORDS_MAX];
    size_t count = 0;
    while (count < COUNT_OF(parts) && str_next(&words, ' ', &parts[count]))
        count++;
    if (count == 1 && names_mention(names, parts[0]))
        return GIVEN(SIBLING);
    if (!count || words.len || !looks_like_tool(names, parts, count))
        return GIVEN(NAME);
    if (looks_like_sibling(names, self, parts, count))
        return GIVEN(SIBLING);
    /* Servers often offer themselves in place of a shell, under whatever name they know it by. */
    if (!is(names, parts[count - 1], "SHELL_NOUN") && is_plainly_tool(names, name, parts, count))
        return GIVEN(FOREIGN);
    return GIVEN(NAME) | GIVEN(CALLABLE);
}

static const char *neighbour_name(const struct names *names, size_t number)
{
    return number ? names->context->neighbours.at[number - 1].name : NULL;
}

const char *names_same(const struct names *names, struct str name)
{
    return neighbour_name(names, hashmap_get(&names->exact, name));
}

const char *names_alike(const struct names *names, struct arena *scratch, struct str name)
{
    /* readFile beside read_file is another house style, and deceives nobody. */
    if (hashmap_get(&names->spelled, name_words(scratch, name)))
        return NULL;
    return neighbour_name(names, hashmap_get(&names->shapes, name_shape(scratch, name)));
}
