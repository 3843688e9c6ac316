#include "confined/shell/words.h"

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

/* The grammar gives no node for some of the text between a node's parts, such as line breaks. */
static void spell_parts(struct word_reader *reader, TSNode node, struct buf *out)
{
    bool is_quoted = node_is(node, "string");
    struct str text = str_head(reader->source->text, ts_node_end_byte(node) - is_quoted);
    node_list parts = node_children(out->arena, node);
    size_t done = ts_node_start_byte(node) + is_quoted;
    EACH(part, parts) {
        if (node_is(*part, "string_content"))
            continue;
        struct str written = node_text(reader->source, *part);
        size_t start = ts_node_start_byte(*part) + (size_t)(str_trim(written).ptr - written.ptr);
        add_unescaped(out, str_from(str_head(text, start), done), is_quoted);
        word_spell(reader, *part, out);
        done = ts_node_end_byte(*part);
    }
    add_unescaped(out, str_from(text, done), is_quoted);
}

/* The default of ${a:-default}, or the program that $(which program) looks for; else no node. */
static TSNode likely_value(const struct word_reader *reader, TSNode node)
{
    if (word_in(node_text(reader->source, node_field(node, "operator")), DEFAULT_OPERATORS))
        return node_child(node, 1);
    TSNode command = node_is(node, "command_substitution") ? node_child(node, 0) : NO_NODE;
    if (str_starts(node_text(reader->source, command), "which "))
        return node_child(command, 1);
    if (str_starts(node_text(reader->source, command), "command -v "))
        return node_child(command, 2);
    return NO_NODE;
}

void word_spell(struct word_reader *reader, TSNode node, struct buf *out)
{
    if (reader->expand(reader, node, out))
        return;
    struct str text = node_text(reader->source, node);
    if (reader->home && !out->len && (str_is(text, "~") || str_starts(text, "~/")) &&
        node_is(node, "word")) {
        buf_puts(out, reader->home);
        text = str_from(text, 1);
    }
    reader->depth++;
    if (node_is(node, "word number"))
        add_unescaped(out, text, false);
    else if (node_is(node, "raw_string ansi_c_string"))
        buf_add(out, str_from(str_head(text, text.len - 1), str_starts(text, "$") ? 2 : 1));
    else if (node_is(node, "string concatenation command_name"))
        spell_parts(reader, node, out);
    else if (node_is(node, "expansion command_substitution"))
        word_spell(reader, likely_value(reader, node), out);
    else
        buf_puts(out, UNKNOWN_WORD);
    reader->depth--;
}

struct str word_text(struct word_reader *reader, TSNode node)
{
    struct buf out = { .arena = reader->source->arena };
    word_spell(reader, node, &out);
    return buf_str(&out);
}

static void add_word(struct word_reader *reader, word_list *words, TSNode node)
{
    struct arena *arena = reader->source->arena;
    struct shell_word word = { word_text(reader, node), node_text(reader->source, node) };
    struct shell_word *last = words->len ? &words->at[words->len - 1] : NULL;
    bool is_program = node_is(node, "command_name");
    if ((is_program && reader->splits_program) ||
        node_is(is_program ? node_child(node, 0) : node, "simple_expansion expansion")) {
        words_split(arena, words, word.text, word.written);
    } else if (last && last->written.ptr + last->written.len == word.written.ptr) {
        /* The grammar ends a word at a backslash after a quote, and the shell does not. */
        struct buf joined = { .arena = arena };
        buf_add(&joined, last->text);
        buf_add(&joined, word.text);
        last->text = buf_str(&joined);
        last->written.len += word.written.len;
    } else {
        VEC_ADD(arena, words, word);
    }
}

struct str redirect_operator(const struct word_reader *reader, TSNode redirect)
{
    bool numbered = node_is(ts_node_child(redirect, 0), "file_descriptor");
    return node_text(reader->source, ts_node_child(redirect, numbered));
}

static void read_redirect(struct word_reader *reader, TSNode redirect, struct simple_command *out)
{
    node_list parts = node_children(reader->source->arena, redirect);
    TSNode destination = node_field(redirect, "destination");
    EACH(part, parts) {
        bool is_document = node_is(*part, "heredoc_body");
        if (is_document || node_is(redirect, "herestring_redirect")) {
            out->input_here = *part;
            out->input = is_document ? node_text(reader->source, *part) : word_text(reader, *part);
        } else if (!ts_node_is_null(destination) &&
                   ts_node_start_byte(*part) > ts_node_start_byte(destination)) {
            /* The grammar takes the words after a redirection as more destinations. */
            add_word(reader, &out->words, *part);
        }
    }
    if (node_is(redirect, "file_redirect") && str_is(redirect_operator(reader, redirect), "<"))
        out->input_file = destination;
}

struct simple_command simple_command_read(struct word_reader *reader, node_list parts,
                                          node_list statement)
{
    static const char redirects[] = "file_redirect heredoc_redirect herestring_redirect";
    struct simple_command command = { 0 };
    bool is_named = false; /* assignments come before the name, as may what does not parse */
    EACH(part, parts) {
        is_named |= node_is(*part, "command_name");
        if (node_is(*part, redirects))
            read_redirect(reader, *part, &command);
        else if (is_named)
            add_word(reader, &command.words, *part);
    }
    EACH(part, statement)
        if (node_is(*part, redirects))
            read_redirect(reader, *part, &command);
    return command;
}

word_list words_from(word_list words, size_t start)
{
    if (start >= words.len)
        return (word_list){ 0 };
    return (word_list){ words.at + start, words.len - start, 0 };
}

struct str word_at(word_list words, size_t index)
{
    return index < words.len ? words.at[index].text : STR("");
}

void words_append(struct arena *arena, word_list *words, word_list more)
{
    EACH(word, more)
        VEC_ADD(arena, words, *word);
}

void words_split(struct arena *arena, word_list *words, struct str text, struct str written)
{
    for (struct str piece; str_next(&text, ' ', &piece);) {
        if (!piece.len)
            continue;
        VEC_ADD(arena, words, { str_copy(arena, piece), written });
        written = str_from(written, written.len);
    }
}

struct str words_join(struct arena *arena, word_list words)
{
    struct buf out = { .arena = arena };
    EACH(word, words) {
        if (word > words.at)
            buf_putc(&out, ' ');
        buf_add(&out, word->text);
    }
    return buf_str(&out);
}

static struct str next_word(struct argument_reader *reader)
{
    struct str word = reader->rest.len ? reader->rest.at->text : (struct str){ 0 };
    reader->rest = words_from(reader->rest, 1);
    return word;
}

/* Looks `name` up in `options`. If it is there, completes it, and gives the marks that follow. */
static bool find_option(const char *options, struct str *name, struct str *marks)
{
    struct str typed = *name;
    bool found = false;
    for (struct str rest = str_of(options), entry; str_next(&rest, ' ', &entry);) {
        struct str listed = str_head(entry, strcspn(entry.ptr, "?+ "));
        bool is_exact = str_equal(listed, typed);
        if (is_exact || (!found && typed.len > 2 && str_starts(typed, "--") &&
                         str_equal(str_head(listed, typed.len), typed))) {
            *name = listed;
            *marks = str_from(entry, listed.len);
            found = true;
        }
        if (is_exact)
            break;
    }
    return found;
}

bool argument_next(struct argument_reader *reader)
{
    struct str glued = { 0 }, marks;
    reader->option = reader->value = (struct str){ 0 };
    if (!reader->cluster.len) {
        if (!reader->ended && str_is(word_at(reader->rest, 0), "--")) {
            next_word(reader);
            reader->ended = true;
        }
        reader->from = reader->rest;
        struct str word = next_word(reader);
        if (reader->ended || word.len < 2 || word.ptr[0] != '-') {
            reader->value = word;
            return word.ptr != NULL;
        }
        /* A listed name such as pwsh's -Command is no cluster. */
        if (word.ptr[1] == '-' || (reader->options && word_in(word, reader->options))) {
            reader->option = str_head(word, strcspn(word.ptr, "="));
            if (reader->option.len < word.len)
                glued = str_from(word, reader->option.len + 1);
        } else {
            reader->cluster = str_from(word, 1);
        }
    }
    if (reader->cluster.len) {
        memcpy(reader->letter, (char[]){ '-', reader->cluster.ptr[0] }, 2);
        reader->option = (struct str){ reader->letter, 2 };
        reader->cluster = str_from(reader->cluster, 1);
        if (reader->cluster.len)
            glued = reader->cluster;
    }

    if (!find_option(reader->options, &reader->option, &marks)) {
        /* No program has a flag called colon: perl's -d:Module and ruby's -W:name are values. */
        if (str_starts(reader->cluster, ":"))
            reader->cluster.len = 0;
    } else if (str_starts(marks, "+")) {
        for (size_t i = 0; i < marks.len; i++)
            reader->value = next_word(reader);
    } else {
        reader->value = glued.ptr || marks.len ? glued : next_word(reader);
        reader->cluster.len = 0;
    }
    return true;
}

bool option_is(const struct argument_reader *reader, const char *options)
{
    return options && word_in(reader->option, options);
}
