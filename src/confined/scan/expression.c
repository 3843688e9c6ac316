/* What an expression is: its parts, the text that it spells, and the name that it stands for. */
#include "confined/scan/script.h"
#include "confined/shell/shell.h"

#define STEPS_MAX 64 /* nodes that one text is made from */
#define RESOLVE_DEPTH_MAX 64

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

/* Only the escapes that change how a command is split into words. */
static void add_unescaped(struct buf *out, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\\' && i + 1 < text.len && strchr("n\"'\\", text.ptr[i + 1]))
            c = (char)(text.ptr[++i] == 'n' ? '\n' : text.ptr[i]);
        buf_putc(out, c);
    }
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
        add_unescaped(&s->out, node_text(source, node));
    } else if (node_is(node, "interpolation template_substitution conditional_expression") ||
               word_in(symbol, "% or")) {
        spell(s, node_child(node, 0));
    } else if (node_is(node, "ternary_expression") || word_in(symbol, "|| ??")) {
        spell(s, node_child(node, 1));
    } else if (node_is(node, "identifier")) {
        struct candidates found = bindings_find(&s->script->bindings, source, node);
        spell(s, found.len && !found.at[0]->path ? binding_follow(source, found.at[0], node)
                                                 : NO_NODE);
    } else if (node_is(node, CALLS)) {
        struct str method = expression_method(s->script, node);
        if (word_in(method, "str String Path which dedent quote"))
            spell(s, expression_argument(s->script, node));
        else if (word_in(method, "format strip trim"))
            spell(s, expression_object(expression_callee(node)));
        else
            buf_puts(&s->out, UNKNOWN_WORD);
    } else {
        struct str name = str_of(resolve_name(s->script, node));
        if (str_is(name, "sys.executable"))
            buf_puts(&s->out, "python");
        else
            buf_puts(&s->out, str_is(name, "process.execPath") ? "node" : UNKNOWN_WORD);
    }
}

struct str expression_text(const struct script *script, TSNode node)
{
    struct spelling s = { script, { .arena = script->source->arena }, 0 };
    spell(&s, node);
    return buf_str(&s.out);
}

/* Other ways to spell the start of a name. */
static const struct synonym {
    const char *spelling, *meaning;
} synonyms[] = {
    { "builtins.__builtins__", "builtins" }, { "globalThis.globalThis", "globalThis" },
    { "globalThis.global", "globalThis" },   { "globalThis.window", "globalThis" },
    { "globalThis.self", "globalThis" },     { "globalThis.process", "process" },
    { "process.mainModule", "globalThis" },  { "globalThis.module.require", "globalThis.require" },
};

/* These can be reached through any module that has imported them, as in `shutil.os.system`. */
static const char passed_on[] = "os subprocess socket requests urllib";

/* What these return is, for our purposes, their first argument. */
static const char transparent[] = "util.promisify functools.partial";
static const char transpiler_helpers[] = "__importDefault __importStar __toESM";

bool resolve_is_importer(const char *name)
{
    return word_in(str_of(name), "builtins.__import__ importlib.import_module importlib.__import__ "
                                 "globalThis.require globalThis.import process.getBuiltinModule");
}

const char *resolve_module(const struct script *script, struct str specifier)
{
    struct buf out = { .arena = script->source->arena };
    specifier = str_head(specifier, NAME_KEPT);
    if (str_starts(specifier, "node:") || str_starts(specifier, "npm:"))
        specifier = after_last(specifier, ':');
    for (size_t i = 0; i < specifier.len && !(i && specifier.ptr[i] == '@'); i++)
        buf_putc(&out, (char)(specifier.ptr[i] == '/' ? '.' : specifier.ptr[i]));
    return buf_str(&out).ptr;
}

static const char *member_of(const struct script *script, const char *object, struct str key)
{
    struct str owner = str_of(object);
    /* These belong to the promise of a module, not to the module. */
    if (word_in(key, "then catch"))
        return NULL;
    if (!object || word_in(key, "default __dict__"))
        return object;
    bool is_passed_on = script->dialect == &python_dialect && word_in(key, passed_on) &&
                        !str_starts(owner, "builtins") &&
                        !(rule_for(script, owner).effects & NETWORK);
    if (is_passed_on || str_is(owner, "sys.modules"))
        return str_dup(script->source->arena, key);
    struct buf joined = { .arena = script->source->arena };
    buf_room(&joined, LESSER(owner.len + key.len, (size_t)2 * NAME_KEPT) + 1);
    buf_add(&joined, str_head(owner, NAME_KEPT));
    buf_putc(&joined, '.');
    buf_add(&joined, str_head(key, NAME_KEPT));
    const char *name = buf_str(&joined).ptr;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i].spelling) == 0)
            return synonyms[i].meaning;
    return name;
}

static const char *resolve(const struct script *script, TSNode node, size_t depth);

static const char *resolve_binding(const struct script *script, struct binding *binding,
                                   size_t depth)
{
    if (ts_node_is_null(binding->value))
        return binding->path;
    if (binding->is_resolved)
        return binding->resolved;
    binding->is_resolved = true;
    const char *name = resolve(script, binding->value, depth);
    struct rule_match match = rule_for(script, str_of(name));
    if (binding->path)
        name = member_of(script, name, str_of(binding->path));
    /* A copy of a variable's value is no way to the environment. */
    else if (match.effects == ENV && strlen(name) > match.len && !str_ends(str_of(name), ".get"))
        name = NULL;
    return binding->resolved = name;
}

static const char *resolve_identifier(const struct script *script, TSNode node, size_t depth)
{
    struct str word = node_text(script->source, node);
    struct candidates found = bindings_find(&script->bindings, script->source, node);
    const char *fallback = NULL;
    /* A name may have several meanings, as after a failed import. One that a rule knows wins. */
    for (size_t i = 0; i < found.len; i++) {
        const char *name = resolve_binding(script, found.at[i], depth);
        if (found.len == 1 || rule_for(script, str_of(name)).effects)
            return name;
        fallback = fallback ? fallback : name;
    }
    if (found.len)
        return fallback;
    EACH(module, script->starred) {
        const char *name = member_of(script, *module, word);
        if (rule_for(script, str_of(name)).len > strlen(*module))
            return name;
    }
    return member_of(script, script->dialect->globals, word);
}

static const char *resolve_call(const struct script *script, TSNode call, size_t depth)
{
    struct str callee = str_of(resolve(script, expression_callee(call), depth));
    struct str method = expression_method(script, call), text, root;
    TSNode first = expression_argument(script, call);
    TSNode second = node_child(node_field(call, "arguments"), 1);
    if (resolve_is_importer(callee.ptr) && expression_literal(script, first, &text)) {
        /* With no list of names to take, __import__("a.b") returns the package a. */
        if (str_is(method, "__import__") && ts_node_is_null(second) && str_next(&text, '.', &root))
            text = root;
        return resolve_module(script, text);
    }
    if (str_is(callee, "builtins.getattr") && expression_literal(script, second, &text))
        return member_of(script, resolve(script, first, depth), text);
    if (str_is(callee, "module.createRequire"))
        return "globalThis.require";
    if (word_in(callee, transparent) || word_in(method, transpiler_helpers))
        return resolve(script, first, depth);
    return NULL;
}

static const char *resolve(const struct script *script, TSNode node, size_t depth)
{
    struct str key;
    node = expression_core(node);
    if (++depth > RESOLVE_DEPTH_MAX)
        return NULL;
    if (node_is(node, "identifier shorthand_property_identifier"))
        return resolve_identifier(script, node, depth);
    if (node_is(node, "import"))
        return "globalThis.import";
    if (node_is(node, CALLS))
        return resolve_call(script, node, depth);
    if (node_is(node, "conditional_expression"))
        return resolve(script, node_child(node, 0), depth);
    if (node_is(node, "ternary_expression"))
        return resolve(script, node_field(node, "consequence"), depth);
    if (node_is(node, MEMBERS))
        key = node_text(script->source, expression_key(node));
    else if (!node_is(node, SUBSCRIPTS) || !expression_literal(script, expression_key(node), &key))
        return NULL;
    return member_of(script, resolve(script, expression_object(node), depth), key);
}

const char *resolve_name(const struct script *script, TSNode node)
{
    return resolve(script, node, 0);
}
