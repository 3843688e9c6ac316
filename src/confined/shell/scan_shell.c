#include "confined/scan/bindings.h"
#include "confined/shell/programs.h"
#include "confined/syntax/languages.h"

#define STEPS_MAX 200 /* nodes that one command is made from */

static const char builtins[] =
    ": . [ alias bg break builtin caller cd command compgen complete continue declare dirs disown "
    "echo eval exec exit export false fg getopts hash jobs kill let local mapfile popd printf "
    "pushd pwd read readarray readonly return set shift shopt source test time times trap true "
    "type typeset ulimit umask unalias unset wait";

/* The shell sets these itself. */
static const char own_variables[] = "_ IFS PWD OLDPWD PPID UID EUID RANDOM SECONDS LINENO FUNCNAME "
                                    "OPTARG OPTIND REPLY PIPESTATUS OSTYPE HOSTNAME";

static const char file_tests[] = "-e -f -d -r -w -x -s -L";

struct shell {
    const struct scanned_file *source;
    struct bindings variables;
    struct strv functions;
    struct strv runners; /* the functions that run their arguments */
};

struct expansion {
    const struct shell *shell;
    struct words words;
    size_t steps;
};

static struct candidates find_variable(const struct shell *shell, TSNode name)
{
    return bindings_find(&shell->variables, node_text(shell->source, name), name);
}

/* What `$a` or `${a[@]}` was last given, or the default in `${a:-default}`. */
static TSNode value_of(const struct shell *shell, TSNode expansion)
{
    TSNode name = node_child(expansion, 0);
    struct str how = node_text(shell->source, node_field(expansion, "operator"));
    if (how.len)
        return word_in(how, ":- - := =") ? node_child(expansion, 1) : NO_NODE;
    if (node_is(name, "subscript"))
        name = node_field(name, "name");
    if (!node_is(name, "variable_name"))
        return NO_NODE;
    struct candidates found = find_variable(shell, name);
    for (size_t i = 0; i < found.len; i++)
        if (node_text(shell->source, found.at[i]->value).len > 2 || i + 1 == found.len)
            return found.at[i]->value;
    return NO_NODE;
}

static void add_unescaped(struct buf *out, struct str text, bool is_quoted)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\\' && i + 1 < text.len &&
            (!is_quoted || strchr("\"\\$`", text.ptr[i + 1])))
            i++;
        buf_putc(out, text.ptr[i]);
    }
}

static void spell(struct expansion *e, TSNode node, struct buf *out);

/* The grammar leaves a string's line breaks out of its parts, so the text between them is used. */
static void spell_string(struct expansion *e, TSNode node, struct buf *out)
{
    struct str text = str_head(e->shell->source->text, ts_node_end_byte(node) - 1);
    node_list parts = node_children(out->arena, node);
    size_t done = ts_node_start_byte(node) + 1;
    EACH(part, parts) {
        if (node_is(*part, "string_content"))
            continue;
        struct str written = node_text(e->shell->source, *part);
        size_t blanks = (size_t)(str_trim(written).ptr - written.ptr);
        add_unescaped(out, str_from(str_head(text, ts_node_start_byte(*part) + blanks), done),
                      true);
        spell(e, *part, out);
        done = ts_node_end_byte(*part);
    }
    add_unescaped(out, str_from(text, done), true);
}

static void spell(struct expansion *e, TSNode node, struct buf *out)
{
    struct str text = node_text(e->shell->source, node);
    if (++e->steps > STEPS_MAX)
        node = NO_NODE;
    if (node_is(node, "word number")) {
        add_unescaped(out, text, false);
    } else if (node_is(node, "raw_string")) {
        buf_add(out, str_from(str_head(text, text.len - 1), 1));
    } else if (node_is(node, "string")) {
        spell_string(e, node, out);
    } else if (node_is(node, "simple_expansion expansion")) {
        spell(e, value_of(e->shell, node), out);
    } else if (node_is(node, "concatenation command_name array")) {
        node_list parts = node_children(out->arena, node);
        EACH(part, parts) {
            if (node_is(node, "array") && part > parts.at)
                buf_putc(out, ' ');
            spell(e, *part, out);
        }
    } else if (str_starts(text, "$(command -v ") || str_starts(text, "$(which ")) {
        TSNode command = node_child(node, 0);
        spell(e, node_child(command, str_starts(text, "$(which") ? 1 : 2), out);
    } else {
        buf_puts(out, UNKNOWN_WORD);
    }
}

static struct str text_of(const struct shell *shell, TSNode node)
{
    struct expansion e = { .shell = shell };
    struct buf out = { .arena = shell->source->arena };
    spell(&e, node, &out);
    return buf_str(&out);
}

/* A variable in the program's place may hold several words. */
static struct words words_of(const struct shell *shell, TSNode command)
{
    struct arena *arena = shell->source->arena;
    node_list parts = node_children(arena, command);
    struct words words = { 0 };
    EACH(part, parts) {
        struct str text = text_of(shell, *part), word;
        if (node_is(*part, "command_name")) {
            while (str_next(&text, ' ', &word))
                if (word.len)
                    VEC_ADD(arena, &words, word);
        } else if (!words.len || node_is(*part, "file_redirect herestring_redirect")) {
            continue;
        } else if (ts_node_start_byte(*part) == ts_node_end_byte(part[-1])) {
            /* The grammar ends a word at a backslash after a quote, and the shell does not. */
            struct buf joined = { .arena = arena };
            buf_add(&joined, words.at[words.len - 1]);
            buf_add(&joined, text);
            words.at[words.len - 1] = buf_str(&joined);
        } else {
            VEC_ADD(arena, &words, text);
        }
    }
    return words;
}

static bool has(const struct strv *list, struct str word)
{
    return list->len && str_among(word, list->at);
}

static void judge_program(const struct shell *shell, TSNode command, struct words words)
{
    size_t i = 0;
    /* These pass their operands on as a command. */
    while (i + 1 < words.len && word_in(words.at[i], "command exec time") &&
           !str_starts(words.at[i + 1], "-"))
        i++;
    struct str name = after_last(words.at[i], '/');
    if (str_find(name, STR(UNKNOWN_WORD)))
        name = node_text(shell->source, node_field(command, "name"));
    if (!word_in(words.at[i], builtins) && !has(&shell->functions, words.at[i]))
        source_see(shell->source, CAPABILITY_EXEC, node_line(command), name);
}

/* An interpreter that reads its code from a here-document, or from what comes down a pipe. */
static void judge_stdin(const struct shell *shell, const struct place *place, struct words words)
{
    void (*scan)(const struct scanned_file *) = program_stdin_reader(words);
    if (!scan)
        return;
    /* The grammar hangs a redirection on the whole of a pipeline or list. */
    const struct place *statement = place->up;
    while (statement->up && place_is(statement, "pipeline list negated_command") &&
           ts_node_end_byte(statement->node) == ts_node_end_byte(place->node))
        statement = statement->up;
    node_list redirects = { 0 };
    if (place_is(statement, "redirected_statement"))
        redirects = node_children(shell->source->arena, statement->node);
    EACH(redirect, redirects) {
        node_list parts = node_children(shell->source->arena, *redirect);
        EACH(part, parts) {
            if (!node_is(*part, "heredoc_body"))
                continue;
            source_scan_within(shell->source, node_line(*part), node_text(shell->source, *part),
                               scan);
            return;
        }
    }
    if (place_is(place->up, "pipeline") &&
        ts_node_start_byte(place->node) > ts_node_start_byte(place->up->node))
        source_see(shell->source, CAPABILITY_DYNAMIC, node_line(place->node),
                   STR("code from a pipe"));
}

static void judge_command(const struct shell *shell, const struct place *place)
{
    const struct scanned_file *source = shell->source;
    struct words words = words_of(shell, place->node);
    size_t line = node_line(place->node);
    if (!words.len)
        return;
    struct str name = words.at[0];
    judge_program(shell, place->node, words);
    if (words.len > 1 && word_in(name, "eval trap"))
        source_scan_within(source, line, words.at[1], shell_scan);
    if (word_in(name, "source .") && node_is(node_child(place->node, 1), "process_substitution"))
        source_see(source, CAPABILITY_DYNAMIC, line, STR("code from a pipe"));
    program_judge(source, line, words);
    judge_stdin(shell, place, words);

    /* A runner's own arguments, such as a count of tries, come before the command. */
    for (size_t i = 1; has(&shell->runners, name) && i < LESSER(words.len, 4U); i++) {
        struct words rest = { words.at + i, words.len - i, 0 };
        if (program_is_likely(rest))
            program_judge(source, line, rest);
    }
}

static void judge_redirect(const struct shell *shell, TSNode redirect)
{
    TSNode destination = node_field(redirect, "destination");
    struct str path = text_of(shell, destination);
    if (str_starts(path, "/dev/tcp/") || str_starts(path, "/dev/udp/"))
        source_see(shell->source, CAPABILITY_NETWORK, node_line(redirect), str_head(path, 8));
    else if (!ts_node_is_null(destination) && !str_starts(path, "/dev/") &&
             !node_is(destination, "number process_substitution"))
        source_see(shell->source, CAPABILITY_FILESYSTEM, node_line(redirect),
                   node_text(shell->source, redirect));
}

/* By custom the environment's names are in capitals. One is read from there unless the script has
 * set it first: `A=${A:-1}` has not. */
static void judge_variable(const struct shell *shell, TSNode node)
{
    struct str name = node_text(shell->source, node);
    struct candidates found = find_variable(shell, node);
    if (!str_only(name, UPPER_CASE DIGITS "_") || str_only(name, DIGITS) ||
        word_in(name, own_variables) || str_starts(name, "BASH"))
        return;
    for (size_t i = 0; i < found.len; i++) {
        TSNode value = found.at[i]->value;
        if (ts_node_is_null(value) || ts_node_start_byte(node) < ts_node_start_byte(value) ||
            ts_node_start_byte(node) >= ts_node_end_byte(value))
            return;
    }
    source_see(shell->source, CAPABILITY_ENV, node_line(node), name);
}

static void judge(struct shell *shell, const struct place *place)
{
    TSNode node = place->node;
    if (node_is(node, "command"))
        judge_command(shell, place);
    else if (node_is(node, "file_redirect"))
        judge_redirect(shell, node);
    else if (node_is(node, "variable_name") && place_is(place->up, "simple_expansion expansion"))
        judge_variable(shell, node);
    else if (node_is(node, "test_operator") && word_in(node_text(shell->source, node), file_tests))
        source_see(shell->source, CAPABILITY_FILESYSTEM, node_line(node), STR("a test of a file"));
}

static void bind_variable(struct shell *shell, TSNode name, TSNode value)
{
    VEC_ADD(shell->source->arena, &shell->variables,
            { .name = node_text(shell->source, name),
              .value = value,
              .at = ts_node_start_byte(name),
              .scope_end = UINT32_MAX });
}

static void bind_command(struct shell *shell, const struct place *place)
{
    const struct scanned_file *source = shell->source;
    struct str name = node_text(source, node_field(place->node, "name"));
    if (word_in(name, "read mapfile readarray getopts")) {
        node_list parts = node_children(source->arena, place->node);
        EACH(part, parts)
            bind_variable(shell, *part, NO_NODE);
    }
    if (!word_in(name, "\"$@\" $@ $* \"${@}\""))
        return;
    while (place->up && !place_is(place, "function_definition"))
        place = place->up;
    strv_add(source->arena, &shell->runners,
             str_dup(source->arena, node_text(source, node_field(place->node, "name"))));
}

static void bind(struct shell *shell, const struct place *place)
{
    struct arena *arena = shell->source->arena;
    TSNode node = place->node;
    /* What `+=` adds is arguments, which leaves the program as it was. */
    if (node_is(node, "variable_assignment") && !node_is(ts_node_child(node, 1), "+="))
        bind_variable(shell, node_field(node, "name"), node_field(node, "value"));
    else if (place_is_field(place, "variable", "for_statement"))
        bind_variable(shell, node, NO_NODE);
    else if (place_is_field(place, "name", "function_definition"))
        strv_add(arena, &shell->functions, str_dup(arena, node_text(shell->source, node)));
    else if (node_is(node, "command"))
        bind_command(shell, place);
}

void shell_scan(const struct scanned_file *source)
{
    AUTO_SYNTAX TSTree *tree = syntax_parse_code(tree_sitter_bash(), source);
    struct shell shell = { .source = source };
    const struct place *places = syntax_places(source, tree);
    EACH_PLACE(place, places)
        bind(&shell, place);
    bindings_sort(&shell.variables);
    EACH_PLACE(place, places)
        judge(&shell, place);
}
