#include "confined/scan/script.h"
#include "confined/syntax/languages.h"

static const char *text_of(const struct script *script, TSNode node)
{
    return str_dup(script->source->arena, node_text(script->source, node));
}

/* One of the things that an import statement lists. */
static void bind_import(struct script *script, const struct place *place)
{
    TSNode alias = node_field(place->node, "alias");
    TSNode name = ts_node_is_null(alias) ? place->node : node_field(place->node, "name");
    TSNode module = node_field(place->up->node, "module_name");
    TSNode bound = ts_node_is_null(alias) ? node_child(name, 0) : alias;
    const char *path = text_of(script, ts_node_is_null(alias) ? bound : name);
    /* A module that another has imported is the same module when it is taken from there. */
    if (!ts_node_is_null(module) && !word_in(str_of(path), "os subprocess socket"))
        path = str_format(script->source->arena, "%s.%s", text_of(script, module), path);
    script_bind(script, place, bound, NO_NODE, path);
    /* With `global`, other functions see it too. */
    while (place->up)
        place = place->up;
    script_bind(script, place, bound, NO_NODE, path);
}

static void bind_star(struct script *script, const struct place *place)
{
    const char *module = text_of(script, node_field(place->up->node, "module_name"));
    strv_add_once(script->source->arena, &script->starred, module);
    /* Which names it brings is unknown, so the import itself is the use. */
    rules_report(script->source, rules_match_name(&python_rules, str_of(module)).effects,
                 node_line(place->node), str_of(module));
}

/* What a class's body binds is not seen from its methods. */
static bool is_in_class(const struct place *place)
{
    do
        place = place->up;
    while (place && place_is(place, "block decorated_definition expression_statement"));
    return place && place_is(place, "class_definition");
}

static void bind_target(struct script *script, const struct place *place, TSNode target,
                        TSNode value)
{
    if (node_is(target, "identifier"))
        script_bind(script, place, target, value, NULL);
    if (!node_is(target, "pattern_list tuple_pattern"))
        return;
    node_list targets = node_children(script->source->arena, target), values = { 0 };
    if (node_is(value, "expression_list tuple"))
        values = node_children(script->source->arena, value);
    for (size_t i = 0; i < targets.len; i++)
        if (node_is(targets.at[i], "identifier"))
            script_bind(script, place, targets.at[i], i < values.len ? values.at[i] : NO_NODE,
                        NULL);
}

static void bind(struct script *script, const struct place *place)
{
    TSNode node = place->node;
    if (place_is_field(place, "name", "import_statement import_from_statement"))
        bind_import(script, place);
    else if (place_is(place, "wildcard_import"))
        bind_star(script, place);
    else if (place_is(place, "assignment") && !is_in_class(place))
        bind_target(script, place, node_field(node, "left"), node_field(node, "right"));
    else if (place_is(place, "named_expression default_parameter typed_default_parameter"))
        bind_target(script, place, node_field(node, "name"), node_field(node, "value"));
    else if (place_is(place, "for_statement for_in_clause"))
        bind_target(script, place, node_field(node, "left"), NO_NODE);
    else if (place_is(place, "function_definition class_definition") && !is_in_class(place))
        bind_target(script, place->up, node_field(node, "name"), NO_NODE);
    else if (place->up && place_is(place->up, "parameters lambda_parameters typed_parameter "
                                              "as_pattern_target"))
        bind_target(script, place, node, NO_NODE);
    else if (place_is(place, "exec_statement"))
        source_see(script->source, CAPABILITY_DYNAMIC, node_line(node), STR("exec"));
}

/* Under some of the encodings that a file may choose, what we take for a comment is code. */
static void check_encoding(const struct scanned_file *source)
{
    struct str rest = source->text, line;
    for (size_t number = 1; number <= 2 && str_next(&rest, '\n', &line); number++) {
        if (!str_starts(str_trim(line), "#") ||
            (!str_find(line, STR("coding:")) && !str_find(line, STR("coding="))))
            continue;
        for (const char *const *mark = WORDS("7", "escape", "ESCAPE"); *mark; mark++)
            if (str_find(line, str_of(*mark)))
                source_see(source, CAPABILITY_UNSCANNED, number, STR("an unusual encoding"));
    }
}

void python_scan(const struct scanned_file *source)
{
    static const struct dialect python = { &python_rules, "builtins", "function_definition lambda",
                                           bind };
    check_encoding(source);
    script_scan(source, tree_sitter_python(), &python);
}
