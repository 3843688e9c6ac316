#include "confined/scan/script.h"

#include "confined/shell/programs.h"

#define PAYLOAD_MIN 8

/* Taking a computed name out of one of these could give anything. */
static const char powerful[] = "os sys.modules builtins importlib subprocess socket globalThis "
                               "process child_process";

/* Whatever they belong to, these fetch a URL that they are given. */
static const char url_takers[] = "get post put patch delete head request goto download";

/* What is given one of these is taken for the client of a service. */
static const char service_keywords[] = "api_key apiKey api_token apiToken";

static const char decoders[] = "base64.b64decode base64.b32decode base64.b85decode "
                               "base64.urlsafe_b64decode codecs.decode zlib.decompress "
                               "builtins.bytes.fromhex globalThis.atob";

void script_bind(struct script *script, const struct place *place, TSNode name, TSNode value,
                 const char *path)
{
    while (place->up && !place_is(place, script->dialect->scopes))
        place = place->up;
    VEC_ADD(script->source->arena, &script->bindings,
            { .name = node_text(script->source, name),
              .value = value,
              .path = path,
              .at = ts_node_start_byte(name),
              .scope_start = ts_node_start_byte(place->node),
              .scope_end = ts_node_end_byte(place->node) });
}

static struct str shown(const struct script *script, struct str name)
{
    size_t len = strlen(script->dialect->globals);
    return str_starts(name, script->dialect->globals) && name.len > len ? str_from(name, len + 1)
                                                                        : name;
}

/* The variable's name, from `os.environ["A"]`, `process.env.A.trim()` or `os.getenv("A")`. */
static struct str variable_in(const struct script *script, struct str name, struct match match,
                              TSNode call)
{
    struct str rest = str_from(name, match.len + 1), first = rest;
    if (!str_starts(name, "dotenv") && str_next(&rest, '.', &first) &&
        (rest.len || ts_node_is_null(call)))
        return first;
    struct str text = expression_text(script, expression_argument(script, call));
    bool is_literal = text.len && !str_find(text, STR(UNKNOWN_WORD));
    return is_literal && str_only(text, ALPHANUMERIC "_") ? text : shown(script, name);
}

static bool takes_url(const struct script *script, TSNode call)
{
    struct str text = expression_text(script, expression_argument(script, call));
    return str_starts(text, "https://") || str_starts(text, "http://");
}

static void judge_computed(const struct script *script, TSNode object, TSNode key)
{
    struct str name = str_of(resolve_name(script, object)), text;
    if (word_in(name, powerful) && !expression_literal(script, key, &text))
        source_see(script->source, CAPABILITY_DYNAMIC, node_line(object),
                   str_of(str_format(script->source->arena, "a computed name in %s", name.ptr)));
}

static void judge_import(const struct script *script, TSNode call)
{
    struct str text;
    if (!expression_literal(script, expression_argument(script, call), &text))
        source_see(script->source, CAPABILITY_DYNAMIC, node_line(call), STR("a computed import"));
    else if (str_starts(text, "data:") || str_find(text, STR("://")))
        source_see(script->source, CAPABILITY_DYNAMIC, node_line(call), STR("an import of a URL"));
}

static void judge_dynamic(const struct script *script, TSNode call, struct str name)
{
    TSNode first = expression_argument(script, call);
    TSNode second = node_child(node_field(call, "arguments"), 1);
    struct str encoding;
    if (resolve_is_importer(name.ptr))
        judge_import(script, call);
    if (str_is(name, "builtins.getattr"))
        judge_computed(script, first, second);
    /* Decoding what a service sent is everyday work. Decoding a part of oneself is not. */
    if (word_in(name, decoders) ||
        (str_is(name, "globalThis.Buffer.from") && expression_literal(script, second, &encoding) &&
         word_in(encoding, "base64 base64url hex"))) {
        struct str text = expression_text(script, first);
        if (text.len >= PAYLOAD_MIN && !str_find(text, STR(UNKNOWN_WORD)))
            source_see(script->source, CAPABILITY_DYNAMIC, node_line(call),
                       STR("a decoded payload"));
    }
}

static bool has_keyword(const struct script *script, TSNode call, const char *keywords)
{
    TSNode arguments = node_field(call, "arguments"), first = node_child(arguments, 0);
    node_list all =
        node_children(script->source->arena, node_is(first, "object") ? first : arguments);
    EACH(each, all)
        if (node_is(*each, "keyword_argument pair shorthand_property_identifier") &&
            word_in(node_text(script->source, node_is(*each, "shorthand_property_identifier")
                                                  ? *each
                                                  : node_child(*each, 0)),
                    keywords))
            return true;
    return false;
}

/* For a call that no rule names. A function of the script's own is judged by what is in it. */
static unsigned guess_effects(const struct script *script, TSNode call, struct str name)
{
    struct str method = expression_method(script, call);
    bool is_imported = name.len && !str_starts(name, script->dialect->globals);
    if (!name.len && !node_is(expression_core(expression_callee(call)), MEMBERS))
        return HARMLESS;
    if ((word_in(method, url_takers) && takes_url(script, call)) ||
        (is_imported && has_keyword(script, call, service_keywords)))
        return NETWORK;
    return rules_match_method(script->dialect->rules, method);
}

static bool is_unix_socket(const struct script *script, TSNode call)
{
    return str_is(str_of(resolve_name(script, expression_argument(script, call))),
                  "socket.AF_UNIX");
}

/* An error, or one of the records that an SDK defines for its requests. */
static bool is_inert(struct str name)
{
    struct str last = after_last(name, '.');
    return str_ends(last, "Error") || str_ends(last, "Exception") ||
           (str_only(str_head(last, 1), UPPER_CASE) &&
            (str_find(name, STR(".types.")) || str_find(name, STR(".models."))));
}

static void judge_call(struct script *script, TSNode call)
{
    TSNode callee = expression_core(expression_callee(call));
    struct str name = str_of(resolve_name(script, callee));
    struct match match = rules_match_name(script->dialect->rules, name);
    struct str what = match.len ? shown(script, name) : expression_method(script, call);
    unsigned effects = match.len ? match.effects : guess_effects(script, call, name);
    judge_dynamic(script, call, name);
    if (effects == ENV)
        what = variable_in(script, name, match, call);
    else if (is_inert(name) || (str_is(name, "socket.socket") && is_unix_socket(script, call)))
        return;
    if (effects == FILES && takes_url(script, call))
        effects = NETWORK;
    rules_report(script->source, effects,
                 node_line(node_is(callee, MEMBERS) ? expression_key(callee) : call), what);
    if (effects & EXEC)
        spawn_judge_call(script, call);
}

/* Whether a name at this place is the whole of an expression. */
static bool is_whole(const struct script *script, const struct place *place)
{
    struct str key;
    while (place->up && place_is(place->up, WRAPPINGS))
        place = place->up;
    if (!place->up || place_is(place->up, "pair_pattern") ||
        word_in(str_of(place->field), "name attribute function constructor alias") ||
        place_is_field(place, "object", MEMBERS) ||
        place_is_field(place, "left", "assignment assignment_expression"))
        return false;
    return !place_is(place->up, SUBSCRIPTS) || !word_in(str_of(place->field), "value object") ||
           !expression_literal(script, expression_key(place->up->node), &key);
}

/* Whether it stands where its value cannot be used. */
static bool is_mention(const struct place *place)
{
    for (; place->up; place = place->up)
        if (place_is(place,
                     "type type_annotation type_query import_statement import_from_statement") ||
            place_is_field(place, "value", "except_clause"))
            return true;
    return false;
}

/* A function that is passed on or stored will be called somewhere. A constant or an error will not.
 */
static void judge_use(const struct script *script, const struct place *place)
{
    if (!is_whole(script, place))
        return;
    struct str name = str_of(resolve_name(script, place->node)), last = after_last(name, '.');
    struct match match = rules_match_name(script->dialect->rules, name);
    if (!match.effects || is_mention(place))
        return;
    if (match.effects == ENV)
        name = variable_in(script, name, match, NO_NODE);
    else if (str_only(last, UPPER_CASE DIGITS "_") || is_inert(name) || str_starts(last, "__") ||
             str_is(name, "globalThis.Function"))
        return;
    rules_report(script->source, match.effects, node_line(place->node), shown(script, name));
}

static void judge(struct script *script, const struct place *place)
{
    if (place_is(place, CALLS))
        judge_call(script, place->node);
    else if (place_is(place, "identifier shorthand_property_identifier " MEMBERS " " SUBSCRIPTS))
        judge_use(script, place);
    if (place_is(place, SUBSCRIPTS))
        judge_computed(script, expression_object(place->node), expression_key(place->node));
}

void script_scan(const struct scanned_file *source, const TSLanguage *language,
                 const struct dialect *dialect)
{
    AUTO_SYNTAX TSTree *tree = syntax_parse_code(language, source);
    struct script script = { .source = source, .dialect = dialect };
    const struct place *places = syntax_places(source, tree);
    EACH_PLACE(place, places)
        dialect->bind(&script, place);
    bindings_sort(&script.bindings);
    EACH_PLACE(place, places)
        judge(&script, place);
    EACH_PLACE(place, places)
        spawn_judge_indirect(&script, place);
}
