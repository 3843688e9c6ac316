#include "confined/shell/hook_programs.h"

#include "base/path.h"
#include "confined/shell/programs.h"

/* Programs that run the rest of their words as a command. `valued` are the options whose value is
 * the next word, `moves` those whose value is the folder to run in, and `skip` counts operands of
 * its own. */
static const struct wrapper {
    const char *names, *verbs, *valued, *moves;
    size_t skip;
} wrappers[] = {
    { "command builtin nohup setsid chronic unbuffer busybox", "", "", "", 0 },
    { "exec", "", "-a", "", 0 },
    { "time", "", "-f -o", "", 0 },
    { "env", "", "-u --unset", "-C --chdir", 0 },
    { "sudo doas", "", "-u -g -p --user --group", "-D --chdir", 0 },
    { "nice ionice stdbuf", "", "-n -c -i -o -e", "", 0 },
    { "timeout", "", "-s -k --signal --kill-after", "", 1 },
    { "flock taskset", "", "-w", "", 1 },
    { "xargs", "", "-I -n -P -L -d -a -s -E", "", 0 },
    { "watch strace", "", "-n -o -e", "", 0 },
    { "xvfb-run", "", "-s -n -e", "", 0 },
    { "npx bunx", "", "-p --package", "", 0 },
    { "npm pnpm yarn bundle", "exec dlx", "-p --package", "", 0 },
    { "uv poetry pipenv pdm hatch pipx rye conda mamba micromamba pixi coverage", "run",
      "--with -w --with-requirements --python -p --project --extra --group --env-file --index "
      "--package --spec -n --name --prefix",
      "--directory --cwd", 0 },
};

/* `code` are the options after which the program itself follows, and `idle` those with which a
 * script is only checked. */
static const struct interpreter {
    const char *names, *valued, *code, *idle;
    bool is_shell;
} interpreters[] = {
    { "sh bash dash zsh ksh source .", "-o -O --rcfile", "", "-n", true },
    { "python pypy", "-W -X", "-c", "", false },
    { "node nodejs tsx ts-node bun deno", "-r --require --import --loader --env-file",
      "-e -p --eval --print eval", "-c --check check fmt lint", false },
    { "ruby perl", "-I -r", "-e -E", "-c", false },
    { "php Rscript lua", "-d", "-r -e", "-l", false },
    { "pwsh", "-ExecutionPolicy", "-c -Command", "", false },
};

enum targets { ALL_OPERANDS, LAST_OPERAND, NO_OPERAND };

/* Programs that change files: their operands, and the values of the options in `into`. The values
 * of those in `valued` are no operands. */
static const struct writer {
    const char *names, *into, *valued;
    enum targets targets;
    bool removes; /* its other operands */
} writers[] = {
    { "rm rmdir unlink shred trash", "", "", NO_OPERAND, true },
    { "mv", "-t --target-directory", "-S --suffix", LAST_OPERAND, true },
    { "tee sponge mkdir chmod chown patch ed ex vi vim nvim nano", "", "--reference", ALL_OPERANDS,
      false },
    { "touch truncate", "", "-r --reference", ALL_OPERANDS, false },
    { "cp ln install", "-t --target-directory", "-S --suffix -m --mode", LAST_OPERAND, false },
    { "rsync", "",
      "--exclude --include --exclude-from --include-from --files-from -f --filter -e --rsh "
      "--link-dest --chmod",
      LAST_OPERAND, false },
    { "curl sort", "-o --output", "", NO_OPERAND, false },
    { "wget", "-O -P", "", NO_OPERAND, false },
    { "unzip", "-d", "", NO_OPERAND, false },
    { "dd", "of", "", NO_OPERAND, false },
};

/* These write their operands only when given -i. */
static const char in_place_editors[] = "sed perl ruby awk gawk yq";

static const char deciding_commands[] = "add approve install init remove";

static const char *const signs_of_writing[] = {
    "'w", "\"w", "'a'", "\"a\"", "write", "unlink", "remove", "rename", "rmSync", "rmtree", NULL,
};

static bool is(const struct word *word, const char *names)
{
    return word_in(str_of(word->text), names);
}

static bool is_option(const struct word *word)
{
    return word->text[0] == '-' && word->text[1];
}

static word_list words_from(word_list words, size_t start)
{
    start = LESSER(start, words.len);
    return (word_list){ words.len ? words.at + start : NULL, words.len - start, 0 };
}

static bool has_word(word_list words, const char *names)
{
    EACH(word, words)
        if (is(word, names))
            return true;
    return false;
}

/* Whether a word is a cluster of one-letter options with `letter` among its first few. What follows
 * perl's -I or -M is a value. */
static bool has_letter(const struct word *word, char letter)
{
    const char *letters = is_option(word) ? word->text + 1 : "";
    size_t count = LESSER(strspn(letters, ALPHANUMERIC), strcspn(letters, "IM"));
    return memchr(letters, letter, LESSER(count, (size_t)4));
}

/* Without its folder or its version: /usr/bin/python3.12 is python. */
static struct str program_name(const struct word *word)
{
    struct str name = after_last(str_of(word->text), '/');
    while (name.len > 2 && strchr(DIGITS ".", name.ptr[name.len - 1]))
        name.len--;
    return name;
}

/* The value of `word` if it is one of `options`, given as OPTION VALUE or as OPTION=VALUE. */
static const char *option_value(word_list words, const struct word *word, const char *options)
{
    const char *equals = strchr(word->text, '=');
    if (equals && word_in((struct str){ word->text, (size_t)(equals - word->text) }, options))
        return equals + 1;
    return is(word, options) && word + 1 < words.at + words.len ? word[1].text : NULL;
}

static void add_effect(enum effect_kind kind, const char *what, struct doings *out)
{
    VEC_ADD(out->arena, &out->effects, { .kind = kind, .what = what, .cwd = "" });
}

static void add_write(const struct simple_command *c, const char *path, struct doings *out)
{
    add_effect(EFFECT_WRITE, path_from(out->arena, c->cwd, path), out);
}

static void add_run(const struct simple_command *c, const char *path, word_list arguments,
                    struct doings *out)
{
    VEC_ADD(out->arena, &out->effects,
            { EFFECT_RUN, path_from(out->arena, c->cwd, path), c->cwd, arguments });
}

static void add_code(const struct simple_command *c, const char *code, struct doings *out)
{
    strv_add(out->arena, &out->code, code);
    out->code_cwd = c->cwd;
}

static const char *joined(struct arena *arena, word_list words)
{
    struct strv texts = { 0 };
    EACH(word, words)
        strv_add(arena, &texts, word->text);
    return strv_join(arena, &texts, " ");
}

static void follow_pinlatch(const struct simple_command *c, struct doings *out)
{
    word_list words = words_from(c->words, 1);
    while (words.len && str_starts(str_of(words.at->text), "--") && !is(words.at, "--help"))
        words = words_from(words, is(words.at, "--pins --state") ? 2 : 1);
    for (size_t i = 0; i < words.len; i++)
        if (is(&words.at[i], "--"))
            words.len = i;
    if (!words.len ||
        (has_word(words, "--help --dry-run") && !has_word(words, "--yes -y --review")))
        return;
    const char *name = NULL;
    if (is(words.at, deciding_commands))
        name = words.at->text;
    else if (is(words.at, "log") && words.len > 1 && is(words.at + 1, "prune"))
        name = "log prune";
    else if (strstr(words.at->text, UNKNOWN_WORD) && !has_word(words, "--help"))
        name = "";
    if (name)
        add_effect(EFFECT_DECIDE, name, out);
}

/* Code in another language is not parsed. If it seems to write, its quoted paths are taken as
 * written. */
static void follow_foreign_code(const struct simple_command *c, const char *code,
                                struct doings *out)
{
    bool writes = false;
    for (const char *const *sign = signs_of_writing; *sign; sign++)
        writes = writes || strstr(code, *sign);
    for (const char *quote = code; writes && (quote = strpbrk(quote, "'\"")); quote++) {
        struct str path = { quote + 1, strcspn(quote + 1, "'\" \t\n") };
        if (path.ptr[path.len] == *quote && str_find(path, STR("pinlatch/")))
            add_write(c, str_dup(out->arena, path), out);
    }
}

static void follow_module(const struct simple_command *c, word_list words, struct doings *out)
{
    struct buf module = { .arena = out->arena };
    if (!words.len)
        return;
    for (const char *p = words.at->text; *p; p++)
        buf_putc(&module, (char)(*p == '.' ? '/' : *p));
    const char *stem = buf_str(&module).ptr;
    struct str folders = str_of(str_format(out->arena, ".:%s", str_of(c->python_path).ptr));
    for (struct str folder; str_next(&folders, ':', &folder);) {
        const char *from = path_from(out->arena, c->cwd, str_dup(out->arena, folder));
        const char *path = path_from(out->arena, from, stem);
        add_run(c, str_format(out->arena, "%s.py", path), words_from(words, 1), out);
        add_run(c, path, words_from(words, 1), out);
    }
}

static void follow_input(const struct simple_command *c, const struct interpreter *interpreter,
                         word_list arguments, struct doings *out)
{
    if (c->input.file)
        add_run(c, c->input.file, arguments, out);
    else if (c->input.text && interpreter->is_shell)
        add_code(c, c->input.text, out);
    else if (c->input.text)
        follow_foreign_code(c, c->input.text, out);
}

static void follow_interpreter(const struct simple_command *c,
                               const struct interpreter *interpreter, struct doings *out)
{
    bool is_python = word_in(program_name(c->words.at), "python pypy");
    bool takes_code = false;
    word_list rest = words_from(c->words, 1);
    for (; rest.len; rest = words_from(rest, is(rest.at, interpreter->valued) ? 2 : 1)) {
        if (is(rest.at, interpreter->idle) || is(rest.at, "--version --help"))
            return;
        if (is_python && is(rest.at, "-m -um")) {
            follow_module(c, words_from(rest, 1), out);
            return;
        }
        if (interpreter->is_shell ? has_letter(rest.at, 'c') : is(rest.at, interpreter->code))
            takes_code = true;
        else if (!is_option(rest.at) && !is(rest.at, "run pipefail"))
            break;
    }
    if (!rest.len || is(rest.at, "- /dev/stdin"))
        follow_input(c, interpreter, words_from(rest, 1), out);
    else if (!takes_code)
        add_run(c, rest.at->text, words_from(rest, 1), out);
    else if (interpreter->is_shell)
        add_code(c, rest.at->text, out);
    else
        follow_foreign_code(c, rest.at->text, out);
}

/* To rsync, a slash at the end means what the folder holds. */
static const char *name_of_copy(const struct simple_command *c, const char *source,
                                struct arena *arena)
{
    struct str path = str_of(source);
    while (str_ends(path, "/") && !str_is(program_name(c->words.at), "rsync"))
        path.len--;
    return str_dup(arena, after_last(path, '/'));
}

static void follow_writer(const struct simple_command *c, const struct writer *writer,
                          struct doings *out)
{
    struct arena *arena = out->arena;
    word_list words = words_from(c->words, 1);
    enum effect_kind making = writer->targets == LAST_OPERAND ? EFFECT_COPY : EFFECT_WRITE;
    struct strv operands = { 0 };
    const char *into = NULL;
    EACH(word, words) {
        const char *value = option_value(words, word, writer->into);
        into = value ? value : into;
        if (!is_option(word) && word->text != into && !is(word - 1, writer->valued))
            strv_add(arena, &operands, word->text);
    }
    if (writer->targets == LAST_OPERAND && !into && operands.len > 1)
        into = operands.at[--operands.len];
    if (into) {
        into = path_from(arena, c->cwd, into);
        /* "$DIR/.pinlatch" may be any project's. */
        add_effect(strstr(into, UNKNOWN_WORD) ? EFFECT_WRITE : making, into, out);
    }
    EACH(operand, operands) {
        if (writer->removes)
            add_effect(EFFECT_REMOVE, path_from(arena, c->cwd, *operand), out);
        if (writer->targets == ALL_OPERANDS)
            add_write(c, *operand, out);
        else if (writer->targets == LAST_OPERAND && into)
            add_effect(making, path_join(arena, into, name_of_copy(c, *operand, arena)), out);
    }
}

static void follow_operands(const struct simple_command *c, struct doings *out)
{
    follow_writer(c, &(struct writer){ "", "", "", ALL_OPERANDS, false }, out);
}

/* Of git, only what is meant as a change to a file. Checking a branch out is not. */
static void follow_git(struct simple_command c, struct doings *out)
{
    for (c.words = words_from(c.words, 1); c.words.len > 1 && is_option(c.words.at);
         c.words = words_from(c.words, is(c.words.at, "-C -c") ? 2 : 1))
        if (is(c.words.at, "-C"))
            c.cwd = path_from(out->arena, c.cwd, c.words.at[1].text);
    if (c.words.len && is(c.words.at, "rm mv") && !has_word(c.words, "--cached -n --dry-run"))
        follow_operands(&c, out);
}

/* `{}` is taken as the folder that the search starts from. */
static void follow_find(const struct simple_command *c, struct doings *out)
{
    word_list words = words_from(c->words, 1);
    const char *start = words.len && !is_option(words.at) ? words.at->text : ".";
    struct simple_command inner = { .cwd = c->cwd };
    bool within = false;
    EACH(word, words) {
        if (within && is(word, "; +")) {
            command_follow(inner, out);
            inner.words = (word_list){ 0 };
            within = false;
        } else if (within) {
            VEC_ADD(out->arena, &inner.words, is(word, "{}") ? (struct word){ start, "" } : *word);
        } else if (is(word, "-delete")) {
            add_write(c, start, out);
        } else {
            within = is(word, "-exec -execdir");
        }
    }
}

static const struct wrapper *wrapper_of(word_list words)
{
    for (const struct wrapper *w = wrappers; w < wrappers + COUNT_OF(wrappers); w++)
        if (word_in(program_name(words.at), w->names) &&
            (!w->verbs[0] || (words.len > 1 && is(words.at + 1, w->verbs))))
            return w;
    return NULL;
}

/* Leaves the command that `wrapper` would run. */
static void unwrap(struct simple_command *c, const struct wrapper *wrapper, struct arena *arena)
{
    word_list rest = words_from(c->words, wrapper->verbs[0] ? 2 : 1);
    bool adds_words = is(c->words.at, "xargs");
    if (is(c->words.at, "command") && rest.len && is(rest.at, "-v -V"))
        rest.len = 0;
    while (rest.len && (is_option(rest.at) || strchr(rest.at->text, '='))) {
        const char *folder = option_value(rest, rest.at, wrapper->moves);
        if (folder)
            c->cwd = path_from(arena, c->cwd, folder);
        if (str_starts(str_of(rest.at->text), "PYTHONPATH="))
            c->python_path = strchr(rest.at->text, '=') + 1;
        rest =
            words_from(rest, is(rest.at, wrapper->valued) || is(rest.at, wrapper->moves) ? 2 : 1);
    }
    rest = words_from(rest, wrapper->skip);
    c->words = (word_list){ 0 };
    /* `uv run x.py` needs no interpreter to be named. */
    if (rest.len && wrapper->verbs[0] && str_ends(str_of(rest.at->text), ".py"))
        VEC_ADD(arena, &c->words, { "python", "" });
    EACH(word, rest)
        VEC_ADD(arena, &c->words, *word);
    if (adds_words && rest.len)
        VEC_ADD(arena, &c->words, { UNKNOWN_WORD, "" });
}

static void follow_output(const struct simple_command *c, struct str name, struct doings *out)
{
    word_list operands = words_from(c->words, 1);
    if (str_is(name, "cat"))
        out->output =
            operands.len ? (struct stream){ path_from(out->arena, c->cwd, operands.at->text), NULL }
                         : c->input;
    else if (word_in(name, "echo printf"))
        out->output.text = joined(out->arena, operands);
}

static void follow_passed_code(const struct simple_command *c, struct str name, struct doings *out)
{
    if (str_is(name, "eval"))
        add_code(c, joined(out->arena, words_from(c->words, 1)), out);
    if (!word_in(name, "script su"))
        return;
    for (size_t i = 1; i + 1 < c->words.len; i++)
        if (has_letter(&c->words.at[i], 'c') || is(&c->words.at[i], "--command"))
            add_code(c, c->words.at[i + 1].text, out);
}

static bool edits_in_place(const struct simple_command *c, struct str name)
{
    if (!word_in(name, in_place_editors))
        return false;
    EACH(word, c->words)
        if (has_letter(word, 'i') || str_starts(str_of(word->text), "--in"))
            return true;
    return false;
}

void command_follow(struct simple_command c, struct doings *out)
{
    const struct wrapper *wrapper;
    for (int i = 0; i < 16 && c.words.len && (wrapper = wrapper_of(c.words)); i++)
        unwrap(&c, wrapper, out->arena);
    if (!c.words.len)
        return;
    struct str name = program_name(c.words.at);
    bool is_unknown = str_find(name, STR(UNKNOWN_WORD)) != NULL;
    if (strchr(c.words.at->text, '/'))
        add_run(&c, c.words.at->text, words_from(c.words, 1), out);
    if (str_is(name, "pinlatch") ||
        (is_unknown && c.words.len > 1 && is(c.words.at + 1, "approve")))
        follow_pinlatch(&c, out);
    else if (str_is(name, "git"))
        follow_git(c, out);
    else if (str_is(name, "find"))
        follow_find(&c, out);
    else if (edits_in_place(&c, name))
        follow_operands(&c, out);
    else if (is_unknown && c.words.len > 1 && strchr(c.words.at[1].text, '.'))
        follow_interpreter(&c, &interpreters[1], out); /* "$PYTHON" x.py */
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (word_in(name, interpreters[i].names))
            follow_interpreter(&c, &interpreters[i], out);
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (word_in(name, writers[i].names))
            follow_writer(&c, &writers[i], out);
    follow_passed_code(&c, name, out);
    follow_output(&c, name, out);
}
