#include "confined/scan/script.h"

#define DEPTH_MAX 64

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
    if (str_is(owner, "sys.modules") ||
        (script->dialect->rules == &python_rules && word_in(key, passed_on) &&
         !str_starts(owner, "builtins") &&
         !(rules_match_name(&python_rules, owner).effects & NETWORK)))
        return str_dup(script->source->arena, key);
    const char *name = str_format(script->source->arena, "%.*s.%.*s", STR_ARG(owner), STR_ARG(key));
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
    struct match match = rules_match_name(script->dialect->rules, str_of(name));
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
    struct candidates found = bindings_find(&script->bindings, word, node);
    const char *fallback = NULL;
    /* Of several meanings, as after a failed import, one that a rule knows comes first. */
    for (size_t i = 0; i < found.len; i++) {
        const char *name = resolve_binding(script, found.at[i], depth);
        if (found.len == 1 || rules_match_name(script->dialect->rules, str_of(name)).effects)
            return name;
        fallback = fallback ? fallback : name;
    }
    if (found.len)
        return fallback;
    EACH(module, script->starred) {
        const char *name = member_of(script, *module, word);
        if (rules_match_name(script->dialect->rules, str_of(name)).len > strlen(*module))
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
        /* Given no list of names to take from it, this returns the package at the top. */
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
    if (++depth > DEPTH_MAX)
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
