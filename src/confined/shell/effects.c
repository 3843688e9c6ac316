/* A command is followed as if each of its parts ran once, in order, and succeeded. The first half
 * of this file follows one program, and the second the shell around it. */
#include "confined/shell/shell.h"

#include "base/path.h"
#include "confined/shell/programs.h"
#include "core/message/role.h"

#define DEPTH_MAX 1000
#define NODES_MAX 2000000
#define VALUE_MAX (64 * KIB) /* or `a=$a$a`, repeated, would double without end */
#define ROUNDS_MAX 8         /* of a loop's values that are followed */

static const char *const signs_of_writing[] = {
    "'w", "\"w", "'a'", "\"a\"", "write", "unlink", "remove", "rename", "rmSync", "rmtree", NULL,
};

/* What goes into a command or comes out: a file's contents, or a text. With neither, unknown. */
struct stream {
    const char *file, *text;
};

struct shell_run {
    struct word_reader reader; /* first, so that expand() can find the rest */
    struct scanned_file source;
    struct arena *arena;
    const char *cwd, *previous_cwd, *project;
    VEC(struct shell_variable) variables;
    struct stream last_output;
    struct shell_effects effects;
    size_t nodes;
    bool is_rough; /* see follow_roughly() */
    bool gave_up;
};

static void follow_code(struct shell_run *run, const char *cwd, struct str code);

static bool has_word(word_list words, const char *names)
{
    EACH(word, words)
        if (word_in(word->text, names))
            return true;
    return false;
}

static void add_change(struct shell_run *run, enum effect_kind kind, const char *cwd,
                       const char *path)
{
    VEC_ADD(run->arena, &run->effects.list, { kind, .what = path_from(run->arena, cwd, path) });
}

static void add_run(struct shell_run *run, const char *cwd, const char *path, word_list arguments)
{
    VEC_ADD(run->arena, &run->effects.list,
            { EFFECT_RUN, path_from(run->arena, cwd, path), cwd, arguments });
}

static void follow_pinlatch(struct shell_run *run, word_list words)
{
    words = words_from(words, 1);
    while (str_starts(word_at(words, 0), "--") && !str_is(word_at(words, 0), "--help"))
        words = words_from(words, word_in(word_at(words, 0), "--pins --state") ? 2 : 1);
    for (size_t i = 0; i < words.len; i++)
        if (str_is(word_at(words, i), "--"))
            words.len = i;

    struct str first = word_at(words, 0);
    const char *name = first.ptr;
    if (str_find(first, STR(UNKNOWN_WORD)))
        name = "";
    else if (str_is(first, "log") && str_is(word_at(words, 1), "prune"))
        name = "log prune";
    else if (str_is(first, "log") && str_is(word_at(words, 1), "acknowledge"))
        name = "log acknowledge";
    else if (!word_in(first, "add allow approve init install keyring remove"))
        return;

    /* A dry run of `add` starts the command that it is given, and sends headers to its URL. */
    bool may_be_add = !*name || str_is(first, "add");
    bool only_shows = has_word(words, may_be_add ? "--help" : "--help --dry-run");
    if (!only_shows || (*name && has_word(words, "--yes -y --review")))
        VEC_ADD(run->arena, &run->effects.list, { EFFECT_DECIDE, .what = name });
}

/* As in `claude plugin enable NAME`. An option's value counts as a name too, which does no harm. */
static void follow_client(struct shell_run *run, word_list words)
{
    while (words.len && !word_in(word_at(words, 0), "plugin plugins extension extensions"))
        words = words_from(words, 1);
    if (!word_in(word_at(words, 1), "enable install i"))
        return;
    words = words_from(words, 2);
    EACH(word, words)
        VEC_ADD(run->arena, &run->effects.list, { EFFECT_ENABLE, .what = word->text.ptr });
}

/* Code in another language is not parsed. If the code seems to write, the paths of ours that it
 * quotes are taken as written. */
static void follow_foreign_code(struct shell_run *run, const char *cwd, const char *code)
{
    bool writes = false;
    for (const char *const *sign = signs_of_writing; *sign; sign++)
        writes = writes || strstr(code, *sign);
    for (const char *quote = code; writes && (quote = strpbrk(quote, "'\"")); quote++) {
        struct str path = { quote + 1, strcspn(quote + 1, "'\" \t\n") };
        if (path.ptr[path.len] == *quote && str_find(path, STR("pinlatch/")))
            add_change(run, EFFECT_WRITE, cwd, str_dup(run->arena, path));
    }
}

static void follow_interpreter(struct shell_run *run, const struct program_call *call,
                               const struct interpreter *interpreter, struct stream input)
{
    struct interpreted code = interpreter_read(interpreter, call->words);
    if (code.only_checks)
        return;
    if (code.from == FROM_MODULE) {
        struct arena *arena = run->arena;
        const char *stem = str_replace(arena, code.what, ".", "/");
        struct str folders = str_of(str_format(arena, ".:%s", str_of(call->python_path).ptr));
        for (struct str folder; str_next(&folders, ':', &folder);) {
            const char *from = path_from(arena, call->cwd, str_dup(arena, folder));
            const char *path = path_from(arena, from, stem);
            add_run(run, call->cwd, str_format(arena, "%s.py", path), code.arguments);
            add_run(run, call->cwd, path, code.arguments);
        }
        return;
    }
    if (code.from == FROM_FILE)
        input = (struct stream){ .file = code.what.ptr };
    else if (code.from == FROM_WORD)
        input = (struct stream){ .text = code.what.ptr };

    if (input.file)
        add_run(run, call->cwd, input.file, code.arguments);
    else if (input.text && interpreter->language == CODE_SHELL)
        follow_code(run, call->cwd, str_of(input.text));
    else if (input.text)
        follow_foreign_code(run, call->cwd, input.text);
}

/* awk's -i loads a library, and only the one called inplace edits. */
static bool edits_in_place(const struct known_program *row, const struct program_call *call)
{
    struct argument_reader args = { words_from(call->words, 1), .options = row->options };
    while (row->in_place && argument_next(&args)) {
        bool is_computed = str_find(args.value, STR(UNKNOWN_WORD));
        if (option_is(&args, row->in_place) &&
            (!str_ends(call->name, "awk") || is_computed || str_find(args.value, STR("inplace"))))
            return true;
        /* A computed word may be more options. */
        if (!args.option.len && row->options_first && !is_computed)
            break;
    }
    return false;
}

static void follow_writer(struct shell_run *run, const struct program_call *call,
                          const struct known_program *row)
{
    struct arena *arena = run->arena;
    struct argument_reader args = { words_from(call->words, 1), .options = row->options };
    enum written_operands writes = edits_in_place(row, call) ? WRITES_ALL : row->writes;
    enum effect_kind making = writes == WRITES_LAST ? EFFECT_COPY : EFFECT_WRITE;
    struct strv operands = { 0 }, targets = { 0 };
    while (argument_next(&args)) {
        struct str value = args.value, key; /* dd has of=FILE for an option */
        if (args.value.ptr && option_is(&args, row->into))
            strv_add(arena, &targets, args.value.ptr);
        else if (row->into && str_next(&value, '=', &key) && value.len && word_in(key, row->into))
            strv_add(arena, &targets, value.ptr);
        else if (!args.option.len)
            strv_add(arena, &operands, args.value.ptr);
    }
    if (writes == WRITES_LAST && !targets.len && operands.len > 1)
        strv_add(arena, &targets, operands.at[--operands.len]);

    const char *target = NULL;
    EACH(typed, targets) {
        target = path_from(arena, call->cwd, *typed);
        /* "$DIR/.pinlatch" may be any project's, so it is no mere backup. */
        add_change(run, strstr(target, UNKNOWN_WORD) ? EFFECT_WRITE : making, call->cwd, target);
    }
    EACH(operand, operands) {
        if (row->removes)
            add_change(run, EFFECT_REMOVE, call->cwd, *operand);
        if (writes == WRITES_ALL)
            add_change(run, EFFECT_WRITE, call->cwd, *operand);
        if (writes != WRITES_LAST || !target)
            continue;
        /* To rsync, a slash at the end means what the folder holds. */
        struct str source = str_of(*operand);
        while (str_ends(source, "/") && !str_is(call->name, "rsync"))
            source.len--;
        add_change(run, making, target, str_dup(arena, after_last(source, '/')));
    }
}

/* Of git, only what is meant as a change to a file. Checking a branch out is not. */
static void follow_git(struct shell_run *run, struct program_call call)
{
    struct argument_reader args = { words_from(call.words, 1), .options = "-C -c" };
    while (argument_next(&args) && args.option.len)
        if (args.value.ptr && option_is(&args, "-C"))
            call.cwd = path_from(run->arena, call.cwd, args.value.ptr);
    call.words = args.from;
    if (word_in(args.value, "rm mv") && !has_word(call.words, "--cached -n --dry-run"))
        follow_writer(run, &call, &(struct known_program){ .writes = WRITES_ALL });
}

/* Some clients load a skill by having their model print its file. */
static void follow_printer(struct shell_run *run, const struct program_call *call,
                           struct stream input)
{
    if (!word_in(call->name, "awk bat batcat cat head less more nl sed tac tail") ||
        (str_is(call->name, "sed") && has_word(call->words, "-i --in-place")))
        return;
    EACH(word, call->words)
        if (str_ends(word->text, ".md") || str_ends(word->text, "/*"))
            add_change(run, EFFECT_READ, call->cwd, word->text.ptr);
    if (input.file && str_ends(str_of(input.file), ".md"))
        add_change(run, EFFECT_READ, call->cwd, input.file);
}

/* Returns what the program prints. */
static struct stream follow_call(struct shell_run *run, struct program_call call,
                                 struct stream input)
{
    struct arena *arena = run->arena;
    if (call.gets_more_words) {
        word_list given = call.words;
        call.words = (word_list){ 0 };
        words_append(arena, &call.words, given);
        VEC_ADD(arena, &call.words, { .text = STR(UNKNOWN_WORD) });
    }
    word_list arguments = words_from(call.words, 1);
    struct str path = word_at(call.words, 0), first = word_at(arguments, 0);
    bool is_computed = str_find(call.name, STR(UNKNOWN_WORD));
    const struct interpreter *interpreter = interpreter_find(call.name);
    struct str evaluated = call_evaluates(arena, &call);

    if (str_find(path, STR("/")))
        add_run(run, call.cwd, path.ptr, arguments);
    if (str_is(call.name, "pinlatch") || (is_computed && str_is(first, "approve")))
        follow_pinlatch(run, call.words);
    else if (is_computed && str_find(first, STR("."))) /* "$PYTHON" x.py */
        follow_interpreter(run, &call, interpreter_find(STR("python")), input);
    else if (interpreter)
        follow_interpreter(run, &call, interpreter, input);
    else if (evaluated.len)
        follow_code(run, call.cwd, evaluated);
    else if (word_in(call.name, "claude gemini"))
        follow_client(run, arguments);
    else if (str_is(call.name, "git"))
        follow_git(run, call);
    else if (str_is(call.name, "find") && has_word(arguments, "-delete"))
        add_change(run, EFFECT_WRITE, call.cwd, str_starts(first, "-") ? "." : first.ptr);
    for (const struct known_program *row = programs; row->names; row++)
        if (word_in(call.name, row->names))
            follow_writer(run, &call, row);
    follow_printer(run, &call, input);

    if (str_is(call.name, "cat"))
        return arguments.len ? (struct stream){ .file = path_from(arena, call.cwd, first.ptr) }
                             : input;
    if (word_in(call.name, "echo printf"))
        return (struct stream){ .text = words_join(arena, arguments).ptr };
    return (struct stream){ 0 };
}

static const char *variable_get(const struct shell_run *run, struct str name)
{
    if (str_is(name, "PWD"))
        return run->cwd;
    for (size_t i = run->variables.len; i > 0; i--)
        if (str_equal(run->variables.at[i - 1].name, name))
            return run->variables.at[i - 1].value;
    return NULL;
}

static void variable_set(struct shell_run *run, struct str name, struct str value)
{
    VEC_ADD(run->arena, &run->variables,
            { name, value.len > VALUE_MAX ? UNKNOWN_WORD : value.ptr });
    if (str_is(name, "HOME"))
        run->reader.home = variable_get(run, name);
}

static void assign(struct shell_run *run, TSNode name, TSNode value)
{
    variable_set(run, node_text(&run->source, name),
                 ts_node_is_null(value) ? STR("") : word_text(&run->reader, value));
}

/* Counts one more node, and says whether a bound has been passed. */
static bool must_give_up(struct shell_run *run)
{
    run->gave_up |= run->reader.depth >= DEPTH_MAX || ++run->nodes > NODES_MAX ||
                    run->arena->size > SHELL_MEMORY_MAX;
    return run->gave_up;
}

static bool expand(struct word_reader *reader, TSNode node, struct buf *out)
{
    struct shell_run *run = (struct shell_run *)reader;
    const char *value = NULL;
    if (must_give_up(run))
        return true;
    if (node_is(node, "simple_expansion expansion")) {
        struct str how = node_text(&run->source, node_field(node, "operator"));
        if (!how.len || word_in(how, DEFAULT_OPERATORS))
            value = variable_get(run, node_text(&run->source, node_child(node, 0)));
    } else if (node_is(node, "command_substitution")) {
        TSNode command = node_child(node, 0);
        struct str text = node_text(&run->source, command);
        reader->depth++;
        if (str_is(text, "pwd"))
            value = run->cwd;
        else if (str_is(text, "git rev-parse --show-toplevel"))
            value = run->project;
        else if (str_starts(text, "realpath "))
            value = word_text(reader, node_child(command, 1)).ptr;
        reader->depth--;
    }
    if (value)
        buf_puts(out, value);
    return value != NULL;
}

static void follow_words(struct shell_run *run, word_list words, struct stream input)
{
    struct program_call first = { words, .cwd = run->cwd,
                                  .python_path = variable_get(run, STR("PYTHONPATH")) };
    struct stream output = { 0 };
    call_list calls;
    run->gave_up |= !calls_list(run->arena, first, &calls);
    EACH(call, calls)
        if (!must_give_up(run))
            output = follow_call(run, *call, input);
    run->last_output = output;
}

static void walk(struct shell_run *run, TSNode node, node_list statement);

static void walk_command(struct shell_run *run, TSNode node, node_list parts, node_list statement)
{
    struct str before = str_trim(str_head(run->source.text, ts_node_start_byte(node)));
    struct stream input = { 0 };
    if (str_ends(before, "|") && !str_ends(before, "||"))
        input = run->last_output;

    /* A statement's redirections belong to the command that ends its body. */
    if (statement.len && ts_node_end_byte(statement.at[0]) != ts_node_end_byte(node))
        statement.len = 0;
    struct simple_command command = simple_command_read(&run->reader, parts, statement);
    if (!ts_node_is_null(command.input_file))
        input.file = word_text(&run->reader, command.input_file).ptr;
    if (!ts_node_is_null(command.input_here))
        input.text = str_dup(run->arena, command.input);

    EACH(part, parts)
        walk(run, *part, (node_list){ 0 });
    word_list words = command.words;
    if (!word_in(word_at(words, 0), "cd pushd popd")) {
        follow_words(run, words, input);
        return;
    }
    const char *target = run->reader.home;
    if (words.len > 1)
        target = word_at(words, words.len - 1).ptr;
    if (str_is(word_at(words, 0), "popd") || str_is(str_of(target), "-"))
        target = run->previous_cwd;
    run->previous_cwd = run->cwd;
    run->cwd = path_from(run->arena, run->cwd, target ? target : UNKNOWN_WORD);
}

static void walk_loop(struct shell_run *run, TSNode node, node_list parts)
{
    TSNode body = node_field(node, "body");
    size_t rounds = 0;
    EACH(part, parts) {
        if (part == parts.at || ts_node_eq(*part, body))
            continue;
        walk(run, *part, (node_list){ 0 });
        assign(run, node_field(node, "variable"), *part);
        if (rounds++ < ROUNDS_MAX)
            walk(run, body, (node_list){ 0 });
    }
    if (!rounds)
        walk(run, body, (node_list){ 0 });
}

/* `statement` has the parts, body first, of the redirected statement whose body holds `node`. */
static void walk(struct shell_run *run, TSNode node, node_list statement)
{
    if (must_give_up(run))
        return;
    node_list parts = node_children(run->arena, node);
    const char *cwd = run->cwd;
    run->reader.depth++;
    if (node_is(node, "command")) {
        walk_command(run, node, parts, statement);
    } else if (node_is(node, "for_statement")) {
        walk_loop(run, node, parts);
    } else if (node_is(node, "redirected_statement")) {
        EACH(part, parts)
            walk(run, *part,
                 ts_node_eq(*part, node_field(node, "body")) ? parts : (node_list){ 0 });
    } else {
        EACH(part, parts)
            walk(run, *part, statement);
    }
    run->reader.depth--;

    if (node_is(node, "subshell command_substitution process_substitution"))
        run->cwd = cwd;
    else if (node_is(node, "variable_assignment"))
        assign(run, node_field(node, "name"), node_field(node, "value"));
    else if (node_is(node, "file_redirect") &&
             word_in(redirect_operator(&run->reader, node), "> >> >| &> &>> <>"))
        add_change(run, EFFECT_WRITE, run->cwd,
                   word_text(&run->reader, node_field(node, "destination")).ptr);
}

/* The grammar rejects some commands that bash takes, and a fault can swallow what follows it. To
 * refuse all such commands would stop honest work, so they are also read as lines of plain words.
 * Code within those lines has lost its quotes, and is not followed. */
static void follow_roughly(struct shell_run *run, struct str code)
{
    struct buf lines = { .arena = run->arena };
    for (size_t i = 0; i < code.len; i++)
        if (!strchr("'\"", code.ptr[i]))
            buf_putc(&lines, (char)(strchr(";&|()", code.ptr[i]) ? '\n' : code.ptr[i]));
    run->is_rough = true;
    for (struct str rest = buf_str(&lines), line; str_next(&rest, '\n', &line);) {
        word_list words = { 0 };
        words_split(run->arena, &words, str_trim(line), STR(""));
        follow_words(run, words, (struct stream){ 0 });
    }
    run->is_rough = false;
}

static void follow_code(struct shell_run *run, const char *cwd, struct str code)
{
    if (run->is_rough)
        return;
    AUTO_SYNTAX TSTree *tree = syntax_parse(tree_sitter_bash(), code);
    struct str outer_text = run->source.text;
    const char *outer_cwd = run->cwd;
    run->source.text = code;
    run->cwd = cwd;
    walk(run, ts_tree_root_node(tree), (node_list){ 0 });
    run->cwd = cwd;
    if (syntax_fault(tree))
        follow_roughly(run, code);
    run->source.text = outer_text;
    run->cwd = outer_cwd;
}

bool shell_follow(struct arena *arena, const struct shell_request *request,
                  struct shell_effects *out)
{
    struct shell_run run = { .source.arena = arena, .arena = arena, .project = request->project };
    run.reader = (struct word_reader){ &run.source, .expand = expand };
    EACH(variable, request->variables)
        variable_set(&run, variable->name, str_of(variable->value));
    follow_code(&run, request->cwd, request->command);
    *out = run.effects;
    return !run.gave_up;
}

static int run_worker(struct role_start *start, struct error *err)
{
    struct shell_request request;
    struct shell_effects effects;
    if (channel_receive(start->arena, start->channel, MSG(shell_request, &request), err) < 0)
        return -1;
    if (!shell_follow(start->arena, &request, &effects))
        return error_set(err, "a bound was reached");
    return channel_send(start->channel, MSG(shell_effects, &effects), NEVER, err);
}

const struct role shell_role = { "shell", CONFINE_DESCRIPTORS, .run = run_worker, .is_lean = true };
