#include "samples.h"

#include "core/gate/gate.h"

#define NONE "(none)"
#define NO_ANSWER "(no answer)"

static const struct item *tool(const char *schema)
{
    return sample_item(ITEM_TOOL, str_format(arena, "{'name':'t','inputSchema':%s}", schema));
}

static const char *first_undeclared(const struct item *item, const char *arguments)
{
    const struct json *undeclared;
    if (!arguments_check(item, NULL, arguments ? parse(arguments) : NULL, false, &undeclared))
        return NO_ANSWER;
    return undeclared ? str_dup(arena, undeclared->key) : NONE;
}

/* The same one level down, where the root's stricter rule does not apply. */
static const char *first_below(const char *schema, const char *value)
{
    return first_undeclared(tool(str_format(arena, "{'properties':{'v':%s}}", schema)),
                            str_format(arena, "{'v':%s}", value));
}

static const struct json *stripped(const struct item *item, const char *text)
{
    struct json *arguments = parse(text);
    const struct json *undeclared;
    assert_true(arguments_check(item, NULL, arguments, true, &undeclared));
    return arguments;
}

#define AT_ROOT(schema, arguments, name)                                                           \
    assert_string_equal(first_undeclared(tool(schema), arguments), name)
#define BELOW(schema, value, name) assert_string_equal(first_below(schema, value), name)

#define HAS_A "{'type':'object','properties':{'a':{}}}"
#define HAS_B "{'type':'object','properties':{'b':{}}}"

TEST(a_name_must_be_declared_exactly)
{
    AT_ROOT(HAS_A, "{'\\u0061':1}", NONE);
    AT_ROOT(HAS_A, "{'a':1,'x':null,'y':1}", "x");
    AT_ROOT(HAS_A, "{'A':1}", "A");
    AT_ROOT(HAS_A, "{'a\\u0000':1}", "a");
    AT_ROOT(HAS_A, "{'':1}", "");
    AT_ROOT(HAS_A, "{'type':1}", "type");
}

TEST(arguments_are_an_object_or_absent)
{
    AT_ROOT(HAS_A, NULL, NONE);
    AT_ROOT(HAS_A, "null", NONE);
    AT_ROOT(HAS_A, "[{'x':1}]", NO_ANSWER);
    AT_ROOT(HAS_A, "'{}'", NO_ANSWER);
}

TEST(types_and_ranges_are_left_to_the_server)
{
    AT_ROOT("{'properties':{'a':{'type':'integer','maximum':1}},'required':['a']}", "{}", NONE);
    BELOW("{'type':'integer','maximum':1}", "'many'", NONE);
}

TEST(a_root_that_declares_nothing_takes_nothing)
{
    const char *const *schemas = WORDS("{}", "{'type':'object'}", "{'properties':{}}", "true",
                                       "null", "{'properties':['']}");
    for (; *schemas; schemas++) {
        AT_ROOT(*schemas, "{}", NONE);
        AT_ROOT(*schemas, "{'':1}", "");
    }
    assert_string_equal(first_undeclared(sample_item(ITEM_TOOL, LIST_TOOL), "{'x':1}"), "x");
}

TEST(below_the_root_an_object_that_declares_nothing_is_open)
{
    for (const char *const *it = WORDS("{}", "true", "{'type':'object','properties':{}}"); *it;
         it++)
        BELOW(*it, "{'x':{'y':1}}", NONE);
    BELOW("{'additionalProperties':false}", "{'x':1}", "x");
    BELOW("{'unevaluatedProperties':false}", "{'x':1}", "x");
}

TEST(declaring_a_property_closes_an_object_at_any_depth)
{
    const char *schema = "{'properties':{'b':{'properties':{'c':" HAS_A "}}}}";
    BELOW(schema, "{'b':{'c':{'a':1}}}", NONE);
    BELOW(schema, "{'b':{'c':{'a':1,'x':1}}}", "x");
    BELOW(schema, "{'b':{'a':1}}", "a");
}

TEST(an_explicitly_open_object_stays_open)
{
    AT_ROOT("{'properties':{'a':{}},'additionalProperties':true}", "{'x':{'y':1}}", NONE);
    AT_ROOT("{'properties':{'a':{}},'additionalProperties':{}}", "{'x':1}", NONE);
    AT_ROOT("{'allOf':[" HAS_A "],'unevaluatedProperties':true}", "{'x':1}", NONE);
    AT_ROOT("{'properties':{'a':{}},'additionalProperties':'true'}", "{'x':1}", "x");
}

TEST(openness_is_not_inherited)
{
    AT_ROOT("{'properties':{'v':" HAS_A "},'additionalProperties':true}", "{'v':{'x':1}}", "x");
    AT_ROOT("{'additionalProperties':" HAS_A "}", "{'any':{'a':1}}", NONE);
    AT_ROOT("{'additionalProperties':" HAS_A "}", "{'any':{'x':1}}", "x");
}

TEST(a_forbidden_property_is_not_declared)
{
    AT_ROOT("{'properties':{'a':true,'x':false},'additionalProperties':true}", "{'a':1,'x':1}",
            "x");
}

TEST(a_required_name_is_declared)
{
    AT_ROOT("{'required':['b']}", "{'b':1,'x':1}", "x");
    BELOW("{'properties':{'a':{}},'required':['b']}", "{'a':1,'b':1,'x':1}", "x");
}

TEST(words_in_examples_and_unused_definitions_declare_nothing)
{
    AT_ROOT("{'default':{'a':1},'examples':[" HAS_A "],'$defs':{'A':" HAS_A "},'not':" HAS_A "}",
            "{'a':1}", "a");
}

TEST(a_property_may_be_named_like_a_keyword)
{
    const char *schema =
        "{'properties':{'$ref':{},'additionalProperties':{},'properties':" HAS_A "}}";
    AT_ROOT(schema, "{'$ref':1,'additionalProperties':1,'properties':{'a':1}}", NONE);
    AT_ROOT(schema, "{'a':1}", "a");
}

TEST(patterns_declare_the_names_that_they_match)
{
    const char *schema = "{'patternProperties':{'^x-[a-z]+$':" HAS_A ",'id':{}}}";
    BELOW(schema, "{'x-one':{'a':1},'valid':1}", NONE);
    BELOW(schema, "{'x-one':{'b':1}}", "b");
    BELOW(schema, "{'X-one':1}", "X-one");
    BELOW(schema, "{'x-one\\n':1}", "x-one\n");
}

TEST(a_pattern_that_is_broken_or_runs_away_matches_nothing)
{
    AT_ROOT("{'patternProperties':{'(':{}}}", "{'(':1}", "(");
    const char *key = str_format(arena, "%s!", repeat("a", 40));
    AT_ROOT("{'patternProperties':{'^(a+)+$':{}}}", str_format(arena, "{'aaa':1,'%s':1}", key),
            key);
}

TEST(every_element_of_an_array_is_checked)
{
    BELOW("{'items':" HAS_A "}", "[{'a':1},7,{'a':2}]", NONE);
    BELOW("{'items':" HAS_A "}", "[{'a':1},7,{'x':2}]", "x");
    BELOW("{'items':{'items':" HAS_A "}}", "[[],[{'a':1},{'x':1}]]", "x");
    BELOW("{'type':'array'}", "[{'x':1}]", NONE);
}

TEST(a_tuple_is_checked_by_position_in_either_dialect)
{
    const char *const *schemas = WORDS("{'prefixItems':[{}," HAS_A "],'items':" HAS_B "}",
                                       "{'items':[{}," HAS_A "],'additionalItems':" HAS_B "}");
    for (; *schemas; schemas++) {
        BELOW(*schemas, "[0,{'a':1},{'b':1}]", NONE);
        BELOW(*schemas, "[0,{'b':1}]", "b");
        BELOW(*schemas, "[0,{},{'a':1}]", "a");
    }
}

TEST(each_branch_of_a_combinator_declares)
{
    for (const char *const *keyword = WORDS("allOf", "anyOf", "oneOf"); *keyword; keyword++) {
        const char *schema = str_format(arena, "{'%s':[" HAS_A "," HAS_B "]}", *keyword);
        AT_ROOT(schema, "{'b':1}", NONE);
        AT_ROOT(schema, "{'a':1,'x':1}", "x");
        BELOW(schema, "{'b':1}", NONE);
        BELOW(schema, "{'a':1,'x':1}", "x");
    }
}

TEST(conditional_schemas_declare)
{
    const char *schema = "{'if':" HAS_A ",'then':" HAS_B ",'else':{'properties':{'c':{}}},"
                         "'dependentSchemas':{'a':{'properties':{'d':{}}}}}";
    BELOW(schema, "{'a':1,'b':1,'c':1,'d':1}", NONE);
    BELOW(schema, "{'x':1}", "x");
}

TEST(an_alternative_of_another_type_opens_nothing)
{
    const char *const *others = WORDS("{'type':'null'}", "{'type':['string','array']}",
                                      "{'enum':['none']}", "{'const':0}", "{'not':{}}", "false");
    for (; *others; others++) {
        const char *schema = str_format(arena, "{'anyOf':[%s," HAS_A "]}", *others);
        BELOW(schema, "{'a':1}", NONE);
        BELOW(schema, "{'x':1}", "x");
    }
    BELOW("{'anyOf':[{'type':'array','items':" HAS_A "}," HAS_B "]}", "[{'b':1}]", "b");
}

TEST(an_open_alternative_opens_all_but_the_root)
{
    BELOW("{'anyOf':[" HAS_A ",{'type':'object'}]}", "{'x':1}", NONE);
    AT_ROOT("{'anyOf':[" HAS_A ",{'type':'object'}]}", "{'x':1}", "x");
}

TEST(a_branch_that_only_adds_a_condition_opens_nothing)
{
    BELOW("{'properties':{'a':{}},'oneOf':[{'required':['a']},{'type':'object'}]}", "{'x':1}", "x");
    BELOW("{'allOf':[" HAS_A ",{'description':'An A.'}]}", "{'x':1}", "x");
    BELOW("{'allOf':[{'properties':{'o':" HAS_A "}},{'properties':{'o':{}}}]}", "{'o':{'x':1}}",
          "x");
}

TEST(a_member_of_several_alternatives_takes_what_any_of_them_declares)
{
    const char *schema = "{'oneOf':[{'properties':{'o':" HAS_A "}},{'properties':{'o':" HAS_B "}},"
                         "{'properties':{'other':{}}}]}";
    BELOW(schema, "{'o':{'b':1}}", NONE);
    BELOW(schema, "{'o':{'x':1}}", "x");
}

TEST(a_reference_is_followed_along_with_its_siblings)
{
    const char *schema = "{'$ref':'#/$defs/Root','$defs':{'A':" HAS_A ",'Root':{'properties':"
                         "{'v':{'$ref':'#/$defs/A','properties':{'b':{}}}}}}}";
    AT_ROOT(schema, "{'v':{'a':1,'b':1}}", NONE);
    AT_ROOT(schema, "{'v':{'x':1}}", "x");
    AT_ROOT(schema, "{'a':1}", "a");
}

TEST(a_recursive_schema_is_checked_to_the_bottom)
{
    const char *const *schemas = WORDS(
        "{'properties':{'a':{},'n':{'$ref':'#'}}}",
        "{'anyOf':[{'properties':{'n':{'$ref':'#'}}},{'properties':{'a':{},'n':{'$ref':'#'}}}]}",
        "{'allOf':[{'properties':{'n':{'$ref':'#','title':'1'}}},"
        "{'properties':{'a':{},'n':{'anyOf':[{'$ref':'#'},{'type':'null'}]}}}]}");
    const char *down = repeat("{'n':", 1000);
    const char *up = repeat("}", 1000);
    for (; *schemas; schemas++) {
        AT_ROOT(*schemas, str_format(arena, "%s{'a':1}%s", down, up), NONE);
        AT_ROOT(*schemas, str_format(arena, "%s{'x':1}%s", down, up), "x");
    }
}

TEST(a_circle_of_references_ends)
{
    AT_ROOT("{'$ref':'#','properties':{'a':{}}}", "{'a':1,'x':1}", "x");
    AT_ROOT("{'$ref':'#/$defs/A','$defs':{'A':{'$ref':'#'}}}", "{'x':1}", "x");
}

TEST(an_unresolved_reference_declares_no_member)
{
    BELOW("{'$ref':'#/$defs/Missing'}", "'text'", NONE);
    BELOW("{'$ref':'#/$defs/Missing'}", "{'x':1}", "x");
    BELOW("{'$ref':'https://example.com/open.json'}", "{'x':1}", "x");
    assert_string_not_equal(first_below("{'$ref':'#/$defs/Missing'}", "[{'x':1}]"), NONE);
}

/* `length` definitions, each of which refers `width` times to the next. */
static const char *chain_of_references(int length, size_t width)
{
    struct buf schema = { .arena = arena };
    buf_puts(&schema, "{'$ref':'#/$defs/0','$defs':{");
    for (int i = 0; i < length; i++)
        buf_printf(&schema, "'%d':{'allOf':[%s{}]},", i,
                   repeat(str_format(arena, "{'$ref':'#/$defs/%d'},", i + 1), width));
    buf_printf(&schema, "'%d':" HAS_A "}}", length);
    return buf_str(&schema).ptr;
}

TEST(a_schema_that_takes_too_much_work_gets_no_answer)
{
    AT_ROOT(chain_of_references(31, 1), "{'a':1}", NONE);
    AT_ROOT(chain_of_references(32, 1), "{'a':1}", NO_ANSWER);
    AT_ROOT(chain_of_references(3, 10), "{'a':1}", NONE);
    AT_ROOT(chain_of_references(12, 10), "{'a':1}", NO_ANSWER);
}

/* An object with `count` members, whose names each take the pattern below a long time. */
static const char *slow_names(int count)
{
    struct buf object = { .arena = arena };
    buf_puts(&object, "{'x':1");
    for (int i = 0; i < count; i++)
        buf_printf(&object, ",'%s!%d':1", repeat("a", 40), i);
    buf_puts(&object, "}");
    return buf_str(&object).ptr;
}

#define SLOW_PATTERN "{'patternProperties':{'^(a+)+$':{}}}"

TEST(a_pattern_is_charged_for_its_backtracking)
{
    AT_ROOT(SLOW_PATTERN, slow_names(5), "x");
    AT_ROOT(SLOW_PATTERN, slow_names(300), NO_ANSWER);
    AT_ROOT("{'patternProperties':{'^(a+)+$':{},'^b':{}}}", slow_names(300), NO_ANSWER);
}

TEST(nothing_is_stripped_from_arguments_that_get_no_answer)
{
    struct json *arguments = parse(slow_names(300));
    const struct json *undeclared;
    assert_false(arguments_check(tool(SLOW_PATTERN), NULL, arguments, true, &undeclared));
    assert_json(arguments, slow_names(300));
    assert_json(stripped(tool(SLOW_PATTERN), slow_names(5)), "{}");
}

TEST(a_dynamic_reference_opens_nothing_as_an_alternative)
{
    const char *schema = "{'$defs':{'A':" HAS_A "},"
                         "'properties':{'v':{'anyOf':[{'$dynamicRef':'#/$defs/A'}]}}}";
    AT_ROOT(schema, "{'v':{'a':1}}", NONE);
    AT_ROOT(schema, "{'v':{'x':1}}", "x");
}

TEST(stripping_takes_out_every_undeclared_member_and_no_other)
{
    const struct item *item = tool("{'properties':{'a':{},'list':{'items':" HAS_B "}}}");
    assert_json(stripped(item, "{'x':1,'y':2,'a':{'z':3},'list':[{'x':4,'b':5},6,{'x':7}],'w':8}"),
                "{'a':{'z':3},'list':[{'b':5},6,{}]}");
    assert_json(stripped(item, "{'x':1}"), "{}");
}

TEST(a_prompt_takes_the_arguments_that_it_lists)
{
    const struct item *prompt = sample_item(ITEM_PROMPT, "{'name':'p','arguments':[{'name':'a'}]}");
    assert_string_equal(first_undeclared(prompt, "{'a':'1'}"), NONE);
    assert_string_equal(first_undeclared(prompt, "{'a':'1','x':'2'}"), "x");
    assert_string_equal(first_undeclared(sample_item(ITEM_PROMPT, LIST_TOOL), "{'a':'1'}"), "a");
    assert_json(stripped(prompt, "{'x':'1','y':'2','a':'3'}"), "{'a':'3'}");
}

/* A schema, a value that it declares, and that value with an `x` in its innermost object. */
struct specimen {
    const char *schema, *sound, *planted;
};

static struct specimen wrapped(struct specimen inner, const char *schema, const char *value)
{
    const char *const parts[] = { inner.schema, inner.sound, inner.planted };
    const char *whole[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *outer = i ? value : schema;
        int before = (int)strcspn(outer, "@");
        whole[i] = str_format(arena, "%.*s%s%s", before, outer, parts[i], outer + before + 1);
    }
    return (struct specimen){ whole[0], whole[1], whole[2] };
}

TEST(an_undeclared_member_is_found_and_stripped_below_any_mixture_of_keywords)
{
    static const char *const layers[][2] = {
        { "{'properties':{'p':@,'q':{}}}", "{'q':1,'p':@}" },
        { "{'patternProperties':{'^p':@}}", "{'pp':@}" },
        { "{'additionalProperties':@}", "{'any':@}" },
        { "{'items':@}", "[@]" },
        { "{'prefixItems':[{},@]}", "[1,@]" },
        { "{'allOf':[@,{'description':'More.'}]}", "@" },
        { "{'anyOf':[{'type':'null'},@]}", "@" },
        { "{'oneOf':[@,{'type':'string'}]}", "@" },
    };
    for (int round = 0; round < 1000; round++) {
        struct specimen s = { random_below(2) ? HAS_A : "{'$ref':'#/$defs/A'}", "{'a':1}",
                              "{'a':1,'x':2}" };
        for (size_t depth = random_below(8); depth; depth--) {
            const char *const *layer = layers[random_below(COUNT_OF(layers))];
            s = wrapped(s, layer[0], layer[1]);
        }
        s = wrapped(s, "{'$defs':{'A':" HAS_A "},'properties':{'v':@}}", "{'v':@}");
        AT_ROOT(s.schema, s.sound, NONE);
        AT_ROOT(s.schema, s.planted, "x");
        assert_json(stripped(tool(s.schema), s.planted), s.sound);
    }
}
