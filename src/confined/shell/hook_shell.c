#include "confined/shell/hook_shell.h"

#include "base/path.h"
#include "confined/shell/hook_programs.h"
#include "confined/shell/programs.h"
#include "confined/syntax/syntax.h"

#define DEPTH_MAX 1000
#define NODES_MAX 2000000
#define MEMORY_MAX (256 * MIB)
#define VALUE_MAX (64 * KIB) /* or one that is set to itself twice over would grow without end */
#define ROUNDS_MAX 8         /* of a loop's values that are followed */

/* The shell's state, as if every command ran once, in order, and succeeded. */
struct shell {
    struct scanned_file source;
    const char *cwd, *previous_cwd, *project;
    VEC(struct shell_variable) variables;
    struct stream last_output;
    effect_list effects;
    size_t depth, nodes;
    bool gave_up;
};

/* The redirections of a statement, which belong to the command that ends its body. */
struct redirected {
    uint32_t body_end;
    node_list redirects;
};

static void walk(struct shell *shell, TSNode node, const struct redirected *redirected);
static void follow_code(struct shell *shell, struct str code);

static const char *variable_get(const struct shell *shell, struct str name)
{
    if (str_is(name, "PWD"))
        return shell->cwd;
    for (size_t i = shell->variables.len; i > 0; i--)
        if (str_equal(shell->variables.at[i - 1].name, name))
            return shell->variables.at[i - 1].value;
    return NULL;
}

static void variable_set(struct shell *shell, struct str name, const char *value)
{
    VEC_ADD(shell->source.arena, &shell->variables,
            { name, strlen(value) > VALUE_MAX ? UNKNOWN_WORD : value });
}

/* Whether to go on, one level deeper. */
static bool descend(struct shell *shell)
{
    shell->gave_up |= shell->depth == DEPTH_MAX || ++shell->nodes > NODES_MAX ||
                      shell->source.arena->size > MEMORY_MAX;
    shell->depth += !shell->gave_up;
    return !shell->gave_up;
}

static void add_unescaped(struct buf *out, struct str text, bool is_quoted)
{
    for (size_t i = 0; i < text.len; i++) {
        bool escapes = text.ptr[i] == '\\' && i + 1 < text.len &&
                       (!is_quoted || strchr("\"\\$`\n", text.ptr[i + 1]));
        i += escapes;
        if (!escapes || text.ptr[i] != '\n')
            buf_putc(out, text.ptr[i]);
    }
}

static void spell(struct shell *shell, TSNode node, struct buf *out);

/* The grammar gives no part for some of the text between a node's parts. */
static void spell_parts(struct shell *shell, TSNode node, bool is_quoted, struct buf *out)
{
    struct str text = str_head(shell->source.text, ts_node_end_byte(node) - is_quoted);
    node_list parts = node_children(out->arena, node);
    size_t done = ts_node_start_byte(node) + is_quoted;
    EACH(part, parts) {
        if (node_is(*part, "string_content"))
            continue;
        struct str written = node_text(&shell->source, *part);
        size_t start = ts_node_start_byte(*part) + (size_t)(str_trim(written).ptr - written.ptr);
        add_unescaped(out, str_from(str_head(text, start), done), is_quoted);
        spell(shell, *part, out);
        done = ts_node_end_byte(*part);
    }
    add_unescaped(out, str_from(text, done), is_quoted);
}

static void spell_expansion(struct shell *shell, TSNode node, struct buf *out)
{
    struct str how = node_text(&shell->source, node_field(node, "operator"));
    const char *value = variable_get(shell, node_text(&shell->source, node_child(node, 0)));
    bool has_default = word_in(how, ":- - := =");
    if (value && (!how.len || has_default))
        buf_puts(out, value);
    else if (has_default && !ts_node_is_null(node_child(node, 1)))
        spell(shell, node_child(node, 1), out);
    else
        buf_puts(out, UNKNOWN_WORD);
}

static void spell_substitution(struct shell *shell, TSNode node, struct buf *out)
{
    TSNode command = node_child(node, 0);
    struct str text = node_text(&shell->source, command);
    if (str_is(text, "pwd"))
        buf_puts(out, shell->cwd);
    else if (str_is(text, "git rev-parse --show-toplevel"))
        buf_puts(out, shell->project);
    else if (str_starts(text, "which ") || str_starts(text, "realpath "))
        spell(shell, node_child(command, 1), out);
    else if (str_starts(text, "command -v "))
        spell(shell, node_child(command, 2), out);
    else
        buf_puts(out, UNKNOWN_WORD);
}

static void spell(struct shell *shell, TSNode node, struct buf *out)
{
    struct str text = node_text(&shell->source, node);
    const char *home = variable_get(shell, STR("HOME"));
    if (!descend(shell))
        return;
    if (node_is(node, "word") && home && !out->len &&
        (str_is(text, "~") || str_starts(text, "~/"))) {
        buf_puts(out, home);
        add_unescaped(out, str_from(text, 1), false);
    } else if (node_is(node, "word number")) {
        add_unescaped(out, text, false);
    } else if (node_is(node, "raw_string ansi_c_string")) {
        buf_add(out, str_from(str_head(text, text.len - 1), str_starts(text, "$") ? 2 : 1));
    } else if (node_is(node, "string concatenation command_name")) {
        spell_parts(shell, node, node_is(node, "string"), out);
    } else if (node_is(node, "simple_expansion expansion")) {
        spell_expansion(shell, node, out);
    } else if (node_is(node, "command_substitution")) {
        spell_substitution(shell, node, out);
    } else if (!ts_node_is_null(node)) {
        buf_puts(out, UNKNOWN_WORD);
    }
    shell->depth--;
}

static const char *text_of(struct shell *shell, TSNode node)
{
    struct buf out = { .arena = shell->source.arena };
    spell(shell, node, &out);
    return buf_str(&out).ptr;
}

static void add_split(struct arena *arena, word_list *words, struct str text, const char *written)
{
    for (struct str piece; str_next(&text, ' ', &piece);) {
        if (!piece.len)
            continue;
        VEC_ADD(arena, words, { str_dup(arena, piece), written });
        written = "";
    }
}

static void add_word(struct shell *shell, word_list *words, TSNode node)
{
    struct arena *arena = shell->source.arena;
    struct word word = { text_of(shell, node), str_dup(arena, node_text(&shell->source, node)) };
    if (node_is(node_is(node, "command_name") ? node_child(node, 0) : node,
                "simple_expansion expansion"))
        add_split(arena, words, str_of(word.text), word.written);
    else
        VEC_ADD(arena, words, word);
}

/* Its operator, less a descriptor's number. */
static struct str redirection(const struct shell *shell, TSNode redirect)
{
    bool numbered = node_is(ts_node_child(redirect, 0), "file_descriptor");
    return node_text(&shell->source, ts_node_child(redirect, numbered));
}

static void take_redirect(struct shell *shell, TSNode redirect, struct simple_command *command)
{
    node_list parts = node_children(shell->source.arena, redirect);
    TSNode destination = node_field(redirect, "destination");
    EACH(part, parts) {
        if (node_is(*part, "heredoc_body"))
            command->input.text = str_dup(shell->source.arena, node_text(&shell->source, *part));
        else if (node_is(redirect, "herestring_redirect"))
            command->input.text = text_of(shell, *part);
        /* The grammar takes the words after a redirection as more destinations. */
        else if (!ts_node_is_null(destination) &&
                 ts_node_start_byte(*part) > ts_node_start_byte(destination))
            add_word(shell, &command->words, *part);
    }
    if (node_is(redirect, "file_redirect") && str_is(redirection(shell, redirect), "<"))
        command->input.file = text_of(shell, destination);
}

static bool follows_pipe(const struct shell *shell, TSNode command)
{
    struct str before = str_trim(str_head(shell->source.text, ts_node_start_byte(command)));
    return str_ends(before, "|") && !str_ends(before, "||");
}

static void change_folder(struct shell *shell, word_list words)
{
    const char *target = variable_get(shell, STR("HOME"));
    for (size_t i = 1; i < words.len; i++)
        target = words.at[i].text;
    if (strcmp(words.at->text, "popd") == 0 || str_is(str_of(target), "-"))
        target = shell->previous_cwd;
    shell->previous_cwd = shell->cwd;
    shell->cwd = path_from(shell->source.arena, shell->cwd, target ? target : UNKNOWN_WORD);
}

static void follow(struct shell *shell, struct simple_command command)
{
    struct doings doings = { .arena = shell->source.arena, .effects = shell->effects };
    if (command.words.len && word_in(str_of(command.words.at->text), "cd pushd popd")) {
        change_folder(shell, command.words);
        return;
    }
    command_follow(command, &doings);
    shell->effects = doings.effects;
    EACH(code, doings.code) {
        shell->cwd = doings.code_cwd;
        follow_code(shell, str_of(*code));
    }
    shell->cwd = command.cwd;
    shell->last_output = doings.output;
}

static void walk_command(struct shell *shell, TSNode node, const struct redirected *redirected)
{
    struct simple_command command = { .cwd = shell->cwd };
    node_list parts = node_children(shell->source.arena, node);
    if (follows_pipe(shell, node))
        command.input = shell->last_output;
    EACH(part, parts) {
        walk(shell, *part, NULL);
        if (node_is(*part, "file_redirect herestring_redirect"))
            take_redirect(shell, *part, &command);
        else if (!node_is(*part, "variable_assignment"))
            add_word(shell, &command.words, *part);
    }
    if (redirected && redirected->body_end == ts_node_end_byte(node))
        EACH(redirect, redirected->redirects)
            take_redirect(shell, *redirect, &command);
    command.python_path = variable_get(shell, STR("PYTHONPATH"));
    follow(shell, command);
}

static void walk_redirected(struct shell *shell, TSNode node)
{
    TSNode body = node_field(node, "body");
    struct redirected redirected = { 0 };
    node_list parts = node_children(shell->source.arena, node);
    EACH(part, parts)
        if (!ts_node_eq(*part, body))
            VEC_ADD(shell->source.arena, &redirected.redirects, *part);
    if (!ts_node_is_null(body)) {
        redirected.body_end = ts_node_end_byte(body);
        walk(shell, body, &redirected);
    }
    EACH(redirect, redirected.redirects)
        walk(shell, *redirect, NULL);
}

static void walk_loop(struct shell *shell, TSNode node)
{
    node_list parts = node_children(shell->source.arena, node);
    struct str name = node_text(&shell->source, node_field(node, "variable"));
    TSNode body = node_field(node, "body");
    size_t rounds = 0;
    EACH(part, parts) {
        if (part == parts.at || ts_node_eq(*part, body))
            continue;
        walk(shell, *part, NULL);
        variable_set(shell, name, text_of(shell, *part));
        if (rounds++ < ROUNDS_MAX)
            walk(shell, body, NULL);
    }
    if (!rounds)
        walk(shell, body, NULL);
}

static void walk_parts(struct shell *shell, TSNode node, const struct redirected *redirected)
{
    const char *cwd = shell->cwd;
    node_list parts = node_children(shell->source.arena, node);
    EACH(part, parts)
        walk(shell, *part, redirected);
    if (node_is(node, "subshell command_substitution process_substitution"))
        shell->cwd = cwd;
    else if (node_is(node, "variable_assignment"))
        variable_set(shell, node_text(&shell->source, node_field(node, "name")),
                     text_of(shell, node_field(node, "value")));
    else if (node_is(node, "file_redirect") &&
             word_in(redirection(shell, node), "> >> >| &> &>> <>"))
        VEC_ADD(shell->source.arena, &shell->effects,
                { .kind = EFFECT_WRITE,
                  .what = path_from(shell->source.arena, shell->cwd,
                                    text_of(shell, node_field(node, "destination"))),
                  .cwd = "" });
}

static void walk(struct shell *shell, TSNode node, const struct redirected *redirected)
{
    if (!descend(shell))
        return;
    if (node_is(node, "command"))
        walk_command(shell, node, redirected);
    else if (node_is(node, "redirected_statement"))
        walk_redirected(shell, node);
    else if (node_is(node, "for_statement"))
        walk_loop(shell, node);
    else
        walk_parts(shell, node, redirected);
    shell->depth--;
}

/* The grammar rejects some commands that bash takes, and a fault can swallow what follows it. To
 * refuse them all would stop honest work, so they are also read as plain words. */
static void follow_roughly(struct shell *shell, struct str code)
{
    struct arena *arena = shell->source.arena;
    struct buf lines = { .arena = arena };
    for (size_t i = 0; i < code.len; i++)
        if (!strchr("'\"", code.ptr[i]))
            buf_putc(&lines, (char)(strchr(";&|()", code.ptr[i]) ? '\n' : code.ptr[i]));
    for (struct str rest = buf_str(&lines), line; str_next(&rest, '\n', &line);) {
        struct simple_command command = { .cwd = shell->cwd };
        struct doings doings = { .arena = arena, .effects = shell->effects };
        add_split(arena, &command.words, str_trim(line), "");
        command_follow(command, &doings);
        shell->effects = doings.effects;
    }
}

static void follow_code(struct shell *shell, struct str code)
{
    AUTO_SYNTAX TSTree *tree = syntax_parse(tree_sitter_bash(), code);
    struct str outer = shell->source.text;
    const char *cwd = shell->cwd;
    shell->source.text = code;
    walk(shell, ts_tree_root_node(tree), NULL);
    shell->source.text = outer;
    shell->cwd = cwd;
    if (syntax_fault(tree))
        follow_roughly(shell, code);
}

bool shell_follow(struct arena *arena, struct str command, const struct shell_start *start,
                  effect_list *out)
{
    struct shell shell = { .source.arena = arena, .cwd = start->cwd, .project = start->project };
    EACH(variable, start->variables)
        variable_set(&shell, variable->name, variable->value);
    follow_code(&shell, command);
    *out = shell.effects;
    return !shell.gave_up;
}
