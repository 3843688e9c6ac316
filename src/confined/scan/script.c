#include "confined/scan/script.h"

#include "confined/shell/shell.h"

#define PAYLOAD_MIN 8
#define COMMAND_STEPS_MAX 64 /* nodes that one command is made from */

/* Taking a computed name out of one of these could give anything. */
static const char powerful[] = "os sys.modules builtins importlib subprocess socket globalThis "
                               "process child_process";

/* Whatever they belong to, these fetch a URL that they are given. */
static const char url_takers[] = "get post put patch delete head request goto download";

/* What is given one of these is taken for the client of a service. */
static const char service_keywords[] = "api_key apiKey api_token apiToken";

/* A function with one of these in its name is taken to run the command that it is given. */
static const char runner_words[] = "run exec execute spawn sh shell cmd command";

static const char decoders[] = "base64.b64decode base64.b32decode base64.b85decode "
                               "base64.urlsafe_b64decode codecs.decode zlib.decompress "
                               "builtins.bytes.fromhex globalThis.atob";

struct name_pattern {
    struct str stem; /* without its star */
    bool is_open;
    unsigned effects;
    const struct name_pattern *next;
};

/* Every name in a script is looked up, so the patterns are listed by their first two bytes. Each
 * list is in the reverse order of the table. */
struct name_index {
    const struct name_pattern *lists[512];
};

static size_t list_for(const struct name_index *index, struct str name)
{
    size_t first = name.len ? (unsigned char)name.ptr[0] : 0;
    size_t second = name.len > 1 && name.ptr[1] != '.' ? (unsigned char)name.ptr[1] : 0;
    return (first * 31 + second) % COUNT_OF(index->lists);
}

static const struct name_index *index_names(struct arena *arena, const struct name_rule *rules)
{
    struct name_index *index = ARENA_NEW(arena, struct name_index);
    for (const struct name_rule *rule = rules; rule->patterns; rule++) {
        for (struct str rest = str_of(rule->patterns), text; str_next(&rest, ' ', &text);) {
            const struct name_pattern **list = &index->lists[list_for(index, text)];
            struct name_pattern *pattern = ARENA_NEW(arena, struct name_pattern);
            bool is_open = str_ends(text, "*");
            *pattern = (struct name_pattern){ str_head(text, text.len - is_open), is_open,
                                              rule->effects, *list };
            *list = pattern;
        }
    }
    return index;
}

struct rule_match rule_for(const struct script *script, struct str name)
{
    struct rule_match best = { HARMLESS, 0 };
    EACH_LINKED(pattern, script->index->lists[list_for(script->index, name)]) {
        struct str stem = pattern->stem;
        size_t len = stem.len + pattern->is_open;
        bool may_end = pattern->is_open || name.len <= stem.len || name.ptr[stem.len] == '.';
        if (len >= best.len && may_end && str_equal(str_head(name, stem.len), stem))
            best = (struct rule_match){ pattern->effects, len };
    }
    return best;
}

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

struct command_line {
    const struct script *script;
    word_list words;
    size_t steps;
};

/* What a variable was last given. Any other expression is its own value. */
static TSNode value_of(const struct script *script, TSNode node)
{
    if (!node_is(node, "identifier"))
        return node;
    struct candidates found = bindings_find(&script->bindings, script->source, node);
    if (!found.len || found.at[0]->path)
        return node;
    return expression_core(binding_follow(script->source, found.at[0], node));
}

static void add_words(struct command_line *c, TSNode node)
{
    const struct script *script = c->script;
    struct arena *arena = script->source->arena;
    if (++c->steps > COMMAND_STEPS_MAX)
        return;
    node = value_of(script, expression_core(node));
    TSNode leftmost = node;
    while (node_is(leftmost, "binary_operator"))
        leftmost = node_child(leftmost, 0);
    if (node_is(node, "list_splat spread_element") || node_is(value_of(script, leftmost), LISTS)) {
        node_list items = node_children(arena, node);
        EACH(item, items)
            add_words(c, *item);
    } else if (node_is(node, CALLS) && str_is(expression_method(script, node), "split")) {
        bool is_shlex =
            str_is(str_of(resolve_name(script, expression_callee(node))), "shlex.split");
        add_words(c, is_shlex ? expression_argument(script, node)
                              : expression_object(expression_callee(node)));
    } else if (!node_is(node, "keyword_argument dictionary_splat object")) {
        VEC_ADD(arena, &c->words, { .text = expression_text(script, node) });
    }
}

static void scan_command_line(struct script *script, size_t line, word_list words)
{
    /* All that a child does, besides using the network, is covered by `exec`. */
    struct scanned_file quiet = *script->source;
    quiet.muted |= ~(unsigned)NETWORK;
    /* os.execvp() and its like are given the program twice. */
    if (words.len > 1 && str_equal(after_last(words.at[0].text, '/'), words.at[1].text))
        words = words_from(words, 1);
    if (words.len && str_find(words.at[0].text, STR(" ")))
        source_scan_within(&quiet, line, words.at[0].text, CODE_SHELL);
    else
        shell_scan_words(&quiet, line, words);
}

/* `program` is "", or comes before the call's arguments. `first` stands for the first argument. */
static word_list words_of(const struct script *script, struct str program, TSNode call,
                          TSNode first)
{
    struct command_line c = { .script = script };
    TSNode arguments = node_field(call, "arguments");
    node_list all = node_children(script->source->arena, arguments);
    if (program.len)
        VEC_ADD(script->source->arena, &c.words, { .text = program });
    add_words(&c, first);
    for (size_t i = 1; i < all.len && !node_is(arguments, "template_string"); i++)
        add_words(&c, all.at[i]);
    return c.words;
}

/* Scans the command in the arguments of a call that starts a program. */
static void scan_spawn(struct script *script, TSNode call)
{
    TSNode first = expression_argument(script, call);
    struct candidates found = { .len = 0 };
    if (node_is(first, "identifier"))
        found = bindings_find(&script->bindings, script->source, first);
    for (size_t i = 0; i < GREATER(found.len, 1); i++) {
        TSNode value = found.len ? binding_follow(script->source, found.at[i], first) : first;
        word_list words = words_of(script, STR(""), call, value);
        EACH(word, words)
            script->runs_unknown |= word < words.at + 2 && str_is(word->text, UNKNOWN_WORD);
        scan_command_line(script, node_line(call), words);
    }
}

/* Takes the next word off snake_case or camelCase, in lower case. */
static struct str next_word(struct arena *arena, struct str *rest)
{
    struct buf word = { .arena = arena };
    for (; rest->len; *rest = str_from(*rest, 1)) {
        char c = rest->ptr[0];
        if (word.len && byte_is(c, BYTE_UPPER | BYTE_UNDERSCORE))
            break;
        if (c != '_')
            buf_putc(&word, ascii_lower(c));
    }
    return buf_str(&word);
}

/* run("gh pr list"), and also git("push") or run_git(["push"]). */
static void scan_runner(struct script *script, TSNode call)
{
    TSNode callee = expression_callee(call);
    struct str rest = expression_method(script, call), program = STR("");
    bool runs = false;
    while (rest.len) {
        struct str word = next_word(script->source->arena, &rest);
        runs |= word_in(word, runner_words);
        if (word_in(word, "git docker uv"))
            program = word;
    }
    if ((!runs && !program.len) || rule_for(script, str_of(resolve_name(script, callee))).len ||
        (node_is(callee, MEMBERS) && !script->runs_unknown))
        return;
    word_list words = words_of(script, program, call, expression_argument(script, call));
    if (shell_words_are_command(words) || (words.len && str_find(words.at[0].text, STR(" "))))
        scan_command_line(script, node_line(call), words);
}

static struct str shown(const struct script *script, struct str name)
{
    size_t len = strlen(script->dialect->globals);
    return str_starts(name, script->dialect->globals) && name.len > len ? str_from(name, len + 1)
                                                                        : name;
}

/* The variable's name, from `os.environ["A"]`, `process.env.A.trim()` or `os.getenv("A")`. */
static struct str variable_in(const struct script *script, struct str name, struct rule_match match,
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

static void scan_computed(const struct script *script, TSNode object, TSNode key)
{
    struct str name = str_of(resolve_name(script, object)), text;
    if (word_in(name, powerful) && !expression_literal(script, key, &text))
        source_see(script->source, CAPABILITY_DYNAMIC, node_line(object),
                   str_of(str_format(script->source->arena, "a computed name in %s", name.ptr)));
}

static void scan_dynamic(const struct script *script, TSNode call, struct str name)
{
    TSNode first = expression_argument(script, call);
    TSNode second = node_child(node_field(call, "arguments"), 1);
    struct str text;
    size_t line = node_line(call);
    if (resolve_is_importer(name.ptr)) {
        if (!expression_literal(script, first, &text))
            source_see(script->source, CAPABILITY_DYNAMIC, line, STR("a computed import"));
        else if (str_starts(text, "data:") || str_find(text, STR("://")))
            source_see(script->source, CAPABILITY_DYNAMIC, line, STR("an import of a URL"));
    }
    if (str_is(name, "builtins.getattr"))
        scan_computed(script, first, second);
    /* Decoding what a service sent is everyday work. Decoding a part of oneself is not. */
    if (word_in(name, decoders) ||
        (str_is(name, "globalThis.Buffer.from") && expression_literal(script, second, &text) &&
         word_in(text, "base64 base64url hex"))) {
        text = expression_text(script, first);
        if (text.len >= PAYLOAD_MIN && !str_find(text, STR(UNKNOWN_WORD)))
            source_see(script->source, CAPABILITY_DYNAMIC, line, STR("a decoded payload"));
    }
}

static bool is_given_key(const struct script *script, TSNode call)
{
    TSNode arguments = node_field(call, "arguments"), first = node_child(arguments, 0);
    node_list all =
        node_children(script->source->arena, node_is(first, "object") ? first : arguments);
    EACH(each, all) {
        TSNode key = node_is(*each, "keyword_argument pair") ? node_child(*each, 0) : NO_NODE;
        if (node_is(*each, "shorthand_property_identifier"))
            key = *each;
        if (word_in(node_text(script->source, key), service_keywords))
            return true;
    }
    return false;
}

/* For a call that no rule names. A function of the script's own is scanned where it is defined. */
static unsigned guess_effects(const struct script *script, TSNode call, struct str name)
{
    struct str method = expression_method(script, call);
    bool is_imported = name.len && !str_starts(name, script->dialect->globals);
    if (!name.len && !node_is(expression_core(expression_callee(call)), MEMBERS))
        return HARMLESS;
    if ((word_in(method, url_takers) && takes_url(script, call)) ||
        (is_imported && is_given_key(script, call)))
        return NETWORK;
    for (const struct name_rule *rule = script->dialect->methods; rule->patterns; rule++) {
        struct str rest = str_of(rule->patterns);
        for (struct str pattern; str_next(&rest, ' ', &pattern);) {
            bool open = pattern.ptr[0] == '*';
            pattern = str_from(pattern, open);
            if (method.len >= pattern.len &&
                str_equal(str_from(method, open ? method.len - pattern.len : 0), pattern))
                return rule->effects;
        }
    }
    return HARMLESS;
}

/* An error, or one of the records that an SDK defines for its requests. */
static bool is_inert(struct str name)
{
    struct str last = after_last(name, '.');
    return str_ends(last, "Error") || str_ends(last, "Exception") ||
           (str_only(str_head(last, 1), UPPER_CASE) &&
            (str_find(name, STR(".types.")) || str_find(name, STR(".models."))));
}

static void scan_call(struct script *script, TSNode call)
{
    TSNode callee = expression_core(expression_callee(call));
    struct str name = str_of(resolve_name(script, callee));
    struct rule_match match = rule_for(script, name);
    struct str what = match.len ? shown(script, name) : expression_method(script, call);
    unsigned effects = match.len ? match.effects : guess_effects(script, call, name);
    scan_dynamic(script, call, name);
    if (effects == ENV)
        what = variable_in(script, name, match, call);
    else if (is_inert(name))
        return;
    if (str_is(name, "socket.socket") &&
        str_is(str_of(resolve_name(script, expression_argument(script, call))), "socket.AF_UNIX"))
        return;
    if (effects == FILES && takes_url(script, call))
        effects = NETWORK;
    source_see_all(script->source, effects,
                   node_line(node_is(callee, MEMBERS) ? expression_key(callee) : call), what);
    if (effects & EXEC)
        scan_spawn(script, call);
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

/* A function that is passed on or stored will be called, unlike a constant or an error. */
static void scan_use(const struct script *script, const struct place *place)
{
    if (!is_whole(script, place))
        return;
    TSNode node = place->node;
    struct str name = str_of(resolve_name(script, node)), last = after_last(name, '.');
    struct rule_match match = rule_for(script, name);
    if (!match.effects)
        return;
    /* In these places a name's value cannot be used. */
    for (; place->up; place = place->up)
        if (place_is(place,
                     "type type_annotation type_query import_statement import_from_statement") ||
            place_is_field(place, "value", "except_clause"))
            return;
    if (match.effects == ENV)
        name = variable_in(script, name, match, NO_NODE);
    else if (str_only(last, UPPER_CASE DIGITS "_") || is_inert(name) || str_starts(last, "__") ||
             str_is(name, "globalThis.Function"))
        return;
    source_see_all(script->source, match.effects, node_line(node), shown(script, name));
}

void script_scan(const struct scanned_file *source, const TSLanguage *language,
                 const struct dialect *dialect)
{
    AUTO_SYNTAX TSTree *tree = syntax_parse_code(language, source);
    AUTO_ARENA struct arena scratch = { 0 };
    struct script script = { source, dialect, .index = index_names(&scratch, dialect->names) };
    const struct place *places = syntax_places(source, tree);
    EACH_PLACE(place, places)
        dialect->bind(&script, place);
    bindings_sort(&script.bindings);
    EACH_PLACE(place, places) {
        if (place_is(place, CALLS))
            scan_call(&script, place->node);
        else if (place_is(place,
                          "identifier shorthand_property_identifier " MEMBERS " " SUBSCRIPTS))
            scan_use(&script, place);
        if (place_is(place, SUBSCRIPTS))
            scan_computed(&script, expression_object(place->node), expression_key(place->node));
    }

    /* Only now is it known whether the script starts a program that it names elsewhere. A list that
     * reads as a command, or the arguments of a function whose name says that it runs one, may
     * reach that program by a way that we do not follow. */
    EACH_PLACE(place, places) {
        if (place_is(place, CALLS))
            scan_runner(&script, place->node);
        if (!script.runs_unknown || !place_is(place, "list array"))
            continue;
        struct command_line c = { .script = &script };
        add_words(&c, place->node);
        if (shell_words_are_command(c.words))
            scan_command_line(&script, node_line(place->node), c.words);
    }
}
