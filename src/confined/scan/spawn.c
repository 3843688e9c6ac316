#include "base/ascii.h"
#include "confined/scan/script.h"
#include "confined/shell/programs.h"
#include "confined/syntax/languages.h"

#define STEPS_MAX 64 /* nodes that one command is made from */

/* A function with one of these in its name is taken to run the command that it is given. */
static const char runner_words[] = "run exec execute spawn sh shell cmd command";

struct command_line {
    const struct script *script;
    struct words words;
    size_t steps;
};

/* The node with what an expression was last given, if it is a variable. */
static TSNode value_of(const struct script *script, TSNode node)
{
    if (!node_is(node, "identifier"))
        return node;
    struct candidates found =
        bindings_find(&script->bindings, node_text(script->source, node), node);
    return found.len && !found.at[0]->path ? expression_core(found.at[0]->value) : node;
}

static bool is_list(const struct script *script, TSNode node)
{
    while (node_is(node, "binary_operator"))
        node = node_child(node, 0);
    return node_is(value_of(script, node), LISTS);
}

static void add_words(struct command_line *c, TSNode node)
{
    const struct script *script = c->script;
    struct arena *arena = script->source->arena;
    if (++c->steps > STEPS_MAX)
        return;
    node = value_of(script, expression_core(node));
    if (node_is(node, "list_splat spread_element") || is_list(script, node)) {
        node_list items = node_children(arena, node);
        EACH(item, items)
            add_words(c, *item);
    } else if (node_is(node, CALLS) && str_is(expression_method(script, node), "split")) {
        bool is_shlex =
            str_is(str_of(resolve_name(script, expression_callee(node))), "shlex.split");
        add_words(c, is_shlex ? expression_argument(script, node)
                              : expression_object(expression_callee(node)));
    } else if (!node_is(node, "keyword_argument dictionary_splat object")) {
        VEC_ADD(arena, &c->words, expression_text(script, node));
    }
}

/* All else that a child does is covered by `exec`. */
static struct scanned_file network_only(const struct scanned_file *source)
{
    struct scanned_file quiet = *source;
    quiet.muted |= ~(unsigned)NETWORK;
    return quiet;
}

static void judge_words(struct script *script, size_t line, struct words words)
{
    struct scanned_file quiet = network_only(script->source);
    /* os.execvp() and its like are given the program twice. */
    if (words.len > 1 && str_equal(after_last(words.at[0], '/'), words.at[1]))
        words = (struct words){ words.at + 1, words.len - 1, 0 };
    if (words.len && str_find(words.at[0], STR(" ")))
        source_scan_within(&quiet, line, words.at[0], shell_scan);
    else
        program_judge(&quiet, line, words);
}

/* `program` is "", or comes before the arguments. `first` stands for the first of those. */
static struct words words_of(const struct script *script, struct str program, TSNode call,
                             TSNode first)
{
    struct command_line c = { .script = script };
    TSNode arguments = node_field(call, "arguments");
    node_list all = node_children(script->source->arena, arguments);
    if (program.len)
        VEC_ADD(script->source->arena, &c.words, program);
    add_words(&c, first);
    for (size_t i = 1; i < all.len && !node_is(arguments, "template_string"); i++)
        add_words(&c, all.at[i]);
    return c.words;
}

static void judge_first(struct script *script, TSNode call, TSNode first)
{
    struct words words = words_of(script, STR(""), call, first);
    EACH(word, words)
        script->runs_unknown |= word < words.at + 2 && str_is(*word, UNKNOWN_WORD);
    judge_words(script, node_line(call), words);
}

void spawn_judge_call(struct script *script, TSNode call)
{
    TSNode first = expression_argument(script, call);
    struct candidates found = { .len = 0 };
    if (node_is(first, "identifier"))
        found = bindings_find(&script->bindings, node_text(script->source, first), first);
    if (!found.len)
        judge_first(script, call, first);
    for (size_t i = 0; i < found.len; i++)
        judge_first(script, call, found.at[i]->value);
}

/* Takes the next word off snake_case or camelCase, in lower case. */
static struct str next_word(struct arena *arena, struct str *rest)
{
    struct buf word = { .arena = arena };
    for (; rest->len; *rest = str_from(*rest, 1)) {
        char c = rest->ptr[0];
        if (word.len && byte_is(c, BYTE_UPPER | BYTE_UNDERSCORE))
            break;
        if (c != '_')
            buf_putc(&word, ascii_lower(c));
    }
    return buf_str(&word);
}

/* run("gh pr list"), and also git("push") or run_git(["push"]). */
static void judge_runner(struct script *script, TSNode call)
{
    TSNode callee = expression_callee(call);
    struct str rest = expression_method(script, call), program = STR("");
    bool runs = false;
    while (rest.len) {
        struct str word = next_word(script->source->arena, &rest);
        runs |= word_in(word, runner_words);
        if (word_in(word, "git docker uv"))
            program = word;
    }
    if ((!runs && !program.len) ||
        rules_match_name(script->dialect->rules, str_of(resolve_name(script, callee))).len ||
        (node_is(callee, MEMBERS) && !script->runs_unknown))
        return;
    struct words words = words_of(script, program, call, expression_argument(script, call));
    if (program_is_likely(words) || (words.len && str_find(words.at[0], STR(" "))))
        judge_words(script, node_line(call), words);
}

void spawn_judge_indirect(struct script *script, const struct place *place)
{
    if (place_is(place, CALLS))
        judge_runner(script, place->node);
    if (!script->runs_unknown || !place_is(place, "list array"))
        return;
    struct command_line c = { .script = script };
    add_words(&c, place->node);
    if (program_is_likely(c.words))
        judge_words(script, node_line(place->node), c.words);
}
