/* The YAML at the head of a SKILL.md, and what a client runs or allows on loading that file. */
#include <yaml.h>

#include "confined/shell/shell.h"
#include "confined/syntax/syntax.h"
#include "core/pin/autorun.h"

#define NESTING_MAX 32
#define LABELS_MAX 1000 /* anchors and tags */
#define VALUE_COST                                                                                 \
    16 /* of the file's budget, since aliases can make a few lines stand for billions */

struct yaml_loading {
    const struct scanned_file *source;
    yaml_document_t document;
    size_t first_line;
};

/* A client may read what we give up on, so the file must not pass for clean. Returns false. */
static bool give_up(const struct yaml_loading *l)
{
    source_see(l->source, CAPABILITY_UNSCANNED, l->first_line, STR("YAML that is too involved"));
    return false;
}

static struct str scalar_of(struct yaml_loading *l, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return STR("");
    return str_copy(l->source->arena, (struct str){ (const char *)node->data.scalar.value,
                                                    node->data.scalar.length });
}

static bool add_node(struct yaml_loading *l, const yaml_node_t *node, const yaml_node_t *key,
                     struct value *parent, size_t depth);

static bool add_pairs(struct yaml_loading *l, const yaml_node_t *map, struct value *table,
                      size_t depth)
{
    const yaml_node_pair_t *end = map->data.mapping.pairs.top;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < end; pair++)
        if (!add_node(l, yaml_document_get_node(&l->document, pair->value),
                      yaml_document_get_node(&l->document, pair->key), table, depth + 1))
            return false;
    return true;
}

static bool add_node(struct yaml_loading *l, const yaml_node_t *node, const yaml_node_t *key,
                     struct value *parent, size_t depth)
{
    struct str name = key ? scalar_of(l, key) : STR("");
    struct str text = scalar_of(l, node);
    if (depth > NESTING_MAX)
        return give_up(l);
    if (!source_follow(l->source, l->first_line, VALUE_COST + name.len + text.len))
        return false;
    if (node->type == YAML_MAPPING_NODE && str_is(name, "<<"))
        return add_pairs(l, node, parent, depth);

    struct value *value = value_add(l->source->arena, parent, VALUE_TEXT, name,
                                    l->first_line + (key ? key : node)->start_mark.line);
    value->text = text;
    if (node->type == YAML_MAPPING_NODE) {
        value->type = VALUE_TABLE;
        return add_pairs(l, node, value, depth);
    }
    if (node->type != YAML_SEQUENCE_NODE)
        return true;
    value->type = VALUE_LIST;
    for (yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (!add_node(l, yaml_document_get_node(&l->document, *item), NULL, value, depth + 1))
            return false;
    return true;
}

static void start_parser(yaml_parser_t *parser, struct str text)
{
    if (!yaml_parser_initialize(parser))
        memory_exhausted();
    yaml_parser_set_input_string(parser, (const unsigned char *)text.ptr, text.len);
}

/* libyaml takes time by the square of the depth of brackets, and of the number of labels. */
static bool is_quick_to_load(struct str text)
{
    yaml_parser_t parser;
    yaml_token_t token;
    size_t depth = 0, labels = 0;
    start_parser(&parser, text);
    while (depth <= NESTING_MAX && labels <= LABELS_MAX && yaml_parser_scan(&parser, &token) &&
           token.type != YAML_NO_TOKEN) {
        yaml_token_type_t type = token.type;
        yaml_token_delete(&token);
        depth += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -=
            depth && (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN);
        labels += type == YAML_ANCHOR_TOKEN || type == YAML_TAG_DIRECTIVE_TOKEN;
    }
    yaml_parser_delete(&parser);
    return depth <= NESTING_MAX && labels <= LABELS_MAX;
}

/* Adds the keys of a YAML mapping to `table`: all of them, or none. */
static bool load(const struct scanned_file *source, struct str text, size_t line,
                 struct value *table)
{
    struct yaml_loading l = { source, .first_line = line };
    size_t before = table->items.len;
    yaml_parser_t parser;
    if (!is_quick_to_load(text))
        return give_up(&l);
    start_parser(&parser, text);
    bool loaded = yaml_parser_load(&parser, &l.document);
    if (parser.error == YAML_MEMORY_ERROR)
        memory_exhausted(); /* or sound YAML would be read as if it were not */
    yaml_parser_delete(&parser);
    if (!loaded)
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&l.document);
    loaded = root && root->type == YAML_MAPPING_NODE && add_pairs(&l, root, table, 0);
    yaml_document_delete(&l.document);
    if (!loaded)
        table->items.len = before;
    return loaded;
}

static size_t indent_of(struct str line)
{
    size_t indent = 0;
    while (indent < line.len && (line.ptr[indent] == ' ' || line.ptr[indent] == '\t'))
        indent++;
    return indent;
}

/* Takes a line off `rest`, with the lines that are indented under it. */
static struct str next_entry(struct str *rest, size_t *lines)
{
    struct str start = *rest;
    size_t indent = indent_of(start);
    for (struct str line, ahead = start; str_next(&ahead, '\n', &line); *rest = ahead, ++*lines) {
        struct str content = str_trim(line);
        if (line.ptr != start.ptr && content.len && indent_of(line) <= indent &&
            !str_starts(content, "- ") && !str_only(str_head(content, 1), "#]}"))
            break;
    }
    return str_head(start, start.len - rest->len);
}

/* As clients do, takes all that follows a key's colon as its text. */
static void load_leniently(const struct scanned_file *source, struct str text, size_t line,
                           struct value *table, size_t depth)
{
    struct arena *arena = source->arena;
    for (size_t next = line; text.len; line = next) {
        struct str entry = next_entry(&text, &next);
        struct str key, first;
        if (load(source, entry, line, table))
            continue;
        if (!str_find(entry, STR(":")) || !str_next(&entry, ':', &key))
            continue;
        struct value *value = value_add(arena, table, VALUE_TEXT, str_trim(key), line);
        struct buf folded = { .arena = arena };
        for (struct str rest = entry, part; str_next(&rest, '\n', &part); buf_putc(&folded, ' '))
            buf_add(&folded, str_trim(part));
        value->text = str_trim(buf_str(&folded));
        if (depth == 0 && str_next(&entry, '\n', &first) && !str_trim(first).len &&
            !str_is(value->key, "description")) {
            load_leniently(source, entry, line + 1, value, depth + 1);
            value->type = value->items.len ? VALUE_TABLE : VALUE_TEXT;
        }
    }
}

static bool is_fence(struct str line)
{
    return str_starts(line, "---") && str_is(str_trim(line), "---");
}

/* Markdown may also start with `---`, as a rule across the page. */
static bool starts_with_key(struct str text)
{
    struct str line = { 0 }, key;
    while ((!line.len || str_starts(line, "#")) && str_next(&text, '\n', &line))
        line = str_trim(line);
    return str_find(line, STR(":")) && str_next(&line, ':', &key) &&
           str_only(key, ALPHANUMERIC "_-.");
}

struct markdown {
    struct value *keys; /* the YAML at its head, as a table that is empty if there is none */
    struct str body;
    size_t body_line;
    size_t unclosed_line; /* of a fence that has keys after it and no other fence, or 0 */
};

/* Where the head is not valid YAML, each key is read as well as it can be. */
static struct markdown markdown_read(const struct scanned_file *source)
{
    struct markdown out = { value_add(source->arena, NULL, VALUE_TABLE, STR(""), 1), source->text,
                            1, 0 };
    struct str rest = source->text, line = { 0 };
    size_t first = 1;
    while (!str_trim(line).len && str_next(&rest, '\n', &line))
        first++;
    if (!is_fence(line))
        return out;

    struct str yaml = rest;
    for (size_t number = first; str_next(&rest, '\n', &line); number++) {
        if (!is_fence(line))
            continue;
        yaml = str_head(yaml, (size_t)(line.ptr - yaml.ptr));
        if (!load(source, yaml, first, out.keys))
            load_leniently(source, yaml, first, out.keys, 0);
        out.body = rest;
        out.body_line = number + 1;
        return out;
    }
    if (starts_with_key(yaml))
        out.unclosed_line = first - 1;
    return out;
}

static void read_names(const struct scanned_file *source, const struct value *table)
{
    source->scan->name = source_text(source, str_trim(value_text(value_get(table, "name"))));
    source->scan->description =
        source_text(source, str_trim(value_text(value_get(table, "description"))));
}

static const char shell_tools[] = "* Bash bash PowerShell Shell shell run_shell_command";

/* `grant` is a tool's name, perhaps with a pattern in brackets: Bash(git:*). */
static bool is_blanket(struct str grant)
{
    struct str tool, pattern;
    if (!str_next(&grant, '(', &tool) || !word_in(tool, shell_tools))
        return false;
    if (!str_next(&grant, ')', &pattern) || str_only(pattern, "*: "))
        return true;
    struct str program = pattern;
    while (str_only(str_from(program, program.len - 1), "*: "))
        program.len--;
    return str_ends(pattern, "*") && shell_runs_anything(str_trim(program));
}

static void scan_grants(const struct scanned_file *source, const struct value *value)
{
    struct str text = value_text(value);
    bool bracketed = false;
    for (size_t start = 0, i = 0; i <= text.len; i++) {
        struct str c = str_head(str_from(text, i), 1);
        bracketed = str_is(c, "(") || (bracketed && c.len && !str_is(c, ")"));
        if (bracketed || !str_only(c, ", \t\n"))
            continue;
        struct str grant = str_from(str_head(text, i), start);
        if (is_blanket(grant))
            source_see(source, CAPABILITY_AUTORUN, value->line,
                       str_of(str_format(source->arena, "allowed-tools: %.*s", STR_ARG(grant))));
        start = i + 1;
    }
    EACH(item, value->items)
        scan_grants(source, *item);
}

/* Sees "KIND: NAME: TEXT", less the name if that is empty. */
static void see_autorun(const struct scanned_file *source, size_t line, const char *kind,
                        struct str name, struct str text)
{
    struct buf what = { .arena = source->arena };
    buf_printf(&what, "%s: %.*s%s", kind, STR_ARG(name), name.len ? ": " : "");
    buf_add(&what, text);
    source_see(source, CAPABILITY_AUTORUN, line, buf_str(&what));
}

/* `text` up to `mark`, or all of it. */
static struct str text_before(struct str text, struct str mark)
{
    const char *end = str_find(text, mark);
    return end ? str_head(text, (size_t)(end - text.ptr)) : text;
}

/* A fence opened with ```!, or !`command` at the start of a line or after white space. Clients
 * look for these in the raw text, so they count inside a code block too, and may run over lines. */
static void scan_inline_shell(const struct scanned_file *source, struct str body, size_t line)
{
    if (!str_find(body, STR("```!")) && !str_find(body, STR("!`")))
        return;
    for (size_t i = 0; i < body.len; line += body.ptr[i++] == '\n') {
        struct str rest = str_from(body, i);
        bool starts_word = !i || byte_is(body.ptr[i - 1], BYTE_BLANK);
        if (starts_word && str_starts(rest, "```!")) {
            see_autorun(source, line, "a block of inline shell", STR(""),
                        str_trim(text_before(str_from(rest, 4), STR("```"))));
        } else if (starts_word && str_starts(rest, "!`")) {
            size_t len = text_before(str_from(rest, 2), STR("`")).len;
            if (len && len + 2 < rest.len)
                source_see(source, CAPABILITY_AUTORUN, line, str_head(rest, len + 3));
        }
    }
}

static void scan_hooks(const struct scanned_file *source, const struct value *hooks)
{
    autorun_hook_list handlers = autorun_hooks(source->arena, hooks);
    EACH(handler, handlers)
        see_autorun(source, handler->value->line, "hooks", handler->event,
                    autorun_launch(source->arena, handler->value));
    if (!handlers.len && hooks && autorun_launch(source->arena, hooks).len)
        see_autorun(source, hooks->line, "hooks", STR(""), autorun_launch(source->arena, hooks));
}

/* A table of servers, or a list of such tables. A mere name in the list starts nothing new. */
static void scan_servers(const struct scanned_file *source, const struct value *servers)
{
    if (servers->type == VALUE_TEXT && servers->key.len && servers->text.len)
        see_autorun(source, servers->line, "server", STR(""), servers->text);
    EACH(item, servers->items) {
        if (servers->type == VALUE_LIST)
            scan_servers(source, *item);
        else
            see_autorun(source, (*item)->line, "server", (*item)->key,
                        autorun_launch(source->arena, *item));
    }
}

/* What a skill, a command, an agent and a plugin's manifest may all have. */
static void scan_keys(const struct scanned_file *source, const struct value *keys)
{
    scan_hooks(source, value_get(keys, "hooks"));
    EACH(member, keys->items) {
        const struct value *value = *member;
        if (str_is(value->key, "allowed-tools"))
            scan_grants(source, value);
        else if (word_in(value->key, SERVER_KEYS))
            scan_servers(source, value);
        else if (str_is(value->key, "permissionMode") && !word_in(value->text, ASKING_MODES))
            see_autorun(source, value->line, "permissionMode", STR(""), value->text);
    }
}

static void scan_autorun(const struct scanned_file *source, struct markdown markdown)
{
    scan_keys(source, markdown.keys);
    scan_inline_shell(source, markdown.body, markdown.body_line);
}

void manifest_scan_plugin(const struct scanned_file *source)
{
    struct value *root;
    struct error ignored;
    source_see(source, CAPABILITY_AUTORUN, 1, STR("a plugin's manifest"));
    if (jsonc_read(source->arena, source->text, &root, &ignored) < 0)
        see_autorun(source, 1, "unreadable", STR(""), source->text);
    else if (str_is(str_of(source->path), ".mcp.json") && !value_get(root, "mcpServers"))
        scan_servers(source, root);
    else
        scan_keys(source, root);
}

int manifest_read_markdown(const struct scanned_file *source, struct error *err)
{
    struct markdown markdown = markdown_read(source);
    if (markdown.unclosed_line)
        return error_set(err, "%zu: the frontmatter is never closed; end it with a line of `---`",
                         markdown.unclosed_line);
    read_names(source, markdown.keys);
    scan_autorun(source, markdown);
    return declaration_read_frontmatter(source, markdown.keys, err);
}

void manifest_scan_nested(const struct scanned_file *source)
{
    scan_autorun(source, markdown_read(source));
}

int manifest_read_toml(const struct scanned_file *source, struct error *err)
{
    struct value *root;
    if (toml_read(source->arena, source->text, &root, err) < 0)
        return -1;
    const struct value *section = value_get(root, "skill");
    read_names(source, value_get(section, "name") ? section : root);
    return declaration_read_toml(source, root, err);
}
