#include "confined/scan/script.h"
#include "confined/shell/programs.h"

#define STEPS_MAX 64 /* nodes that one text is made from */

TSNode expression_core(TSNode node)
{
    for (;;) {
        if (node_is(node, WRAPPINGS))
            node = node_child(node, 0);
        else if (node_is(node, "sequence_expression"))
            node = ts_node_named_child(node, ts_node_named_child_count(node) - 1);
        else
            return node;
    }
}

TSNode expression_callee(TSNode call)
{
    return node_field(call, node_is(call, "new_expression") ? "constructor" : "function");
}

TSNode expression_object(TSNode member_or_subscript)
{
    return node_field(member_or_subscript,
                      node_is(member_or_subscript, "subscript") ? "value" : "object");
}

TSNode expression_key(TSNode member_or_subscript)
{
    TSNode key = { 0 };
    for (const char *const *field = WORDS("attribute", "property", "subscript", "index");
         *field && ts_node_is_null(key); field++)
        key = node_field(member_or_subscript, *field);
    return key;
}

struct str expression_method(const struct script *script, TSNode call)
{
    TSNode callee = expression_core(expression_callee(call));
    if (node_is(callee, MEMBERS))
        return node_text(script->source, expression_key(callee));
    return node_is(callee, "identifier") ? node_text(script->source, callee) : STR("");
}

TSNode expression_argument(const struct script *script, TSNode call)
{
    TSNode arguments = node_field(call, "arguments");
    if (node_is(arguments, "template_string"))
        return arguments;
    TSNode first = node_child(arguments, 0);
    if (node_is(first, "keyword_argument") &&
        word_in(node_text(script->source, node_field(first, "name")), "args cmd command name key"))
        return node_field(first, "value");
    return first;
}

bool expression_literal(const struct script *script, TSNode node, struct str *out)
{
    *out = STR("");
    node = expression_core(node);
    if (!node_is(node, "string template_string") || ts_node_named_child_count(node) > 3)
        return false;
    for (uint32_t i = 0; i < ts_node_named_child_count(node); i++) {
        TSNode part = ts_node_named_child(node, i);
        if (node_is(part, "string_content string_fragment"))
            *out = node_text(script->source, part);
        else if (!node_is(part, "string_start string_end"))
            return false;
    }
    return !str_find(*out, STR("\\"));
}

struct spelling {
    const struct script *script;
    struct buf out;
    size_t steps;
};

static void spell(struct spelling *s, TSNode node);

/* Only the escapes that change how a command is split into words. */
static void spell_content(struct spelling *s, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\\' && i + 1 < text.len && strchr("n\"'\\", text.ptr[i + 1]))
            c = (char)(text.ptr[++i] == 'n' ? '\n' : text.ptr[i]);
        buf_putc(&s->out, c);
    }
}

static void spell_variable(struct spelling *s, TSNode node)
{
    struct candidates found =
        bindings_find(&s->script->bindings, node_text(s->script->source, node), node);
    spell(s, found.len && !found.at[0]->path ? found.at[0]->value : NO_NODE);
}

static void spell_call(struct spelling *s, TSNode call)
{
    struct str method = expression_method(s->script, call);
    if (word_in(method, "str String Path which dedent quote"))
        spell(s, expression_argument(s->script, call));
    else if (word_in(method, "format strip trim"))
        spell(s, expression_object(expression_callee(call)));
    else
        buf_puts(&s->out, UNKNOWN_WORD);
}

static void spell(struct spelling *s, TSNode node)
{
    const struct scanned_file *source = s->script->source;
    node = ++s->steps > STEPS_MAX ? NO_NODE : expression_core(node);
    struct str symbol = node_text(source, node_field(node, "operator"));
    if (node_is(node, "string template_string concatenated_string") || str_is(symbol, "+")) {
        node_list parts = node_children(source->arena, node);
        EACH(part, parts)
            if (!node_is(*part, "string_start string_end"))
                spell(s, *part);
    } else if (node_is(node, "string_content string_fragment escape_sequence")) {
        spell_content(s, node_text(source, node));
    } else if (node_is(node, "interpolation template_substitution conditional_expression") ||
               word_in(symbol, "% or")) {
        spell(s, node_child(node, 0));
    } else if (node_is(node, "ternary_expression") || word_in(symbol, "|| ??")) {
        spell(s, node_child(node, 1));
    } else if (node_is(node, "identifier")) {
        spell_variable(s, node);
    } else if (node_is(node, CALLS)) {
        spell_call(s, node);
    } else {
        struct str name = str_of(resolve_name(s->script, node));
        buf_puts(&s->out, str_is(name, "sys.executable")     ? "python"
                          : str_is(name, "process.execPath") ? "node"
                                                             : UNKNOWN_WORD);
    }
}

struct str expression_text(const struct script *script, TSNode node)
{
    struct spelling s = { script, { .arena = script->source->arena }, 0 };
    spell(&s, node);
    return buf_str(&s.out);
}
