#include "samples.h"

static struct pin *read_back;

static int read_pin(const char *text)
{
    return pin_read(arena, parse(text), &read_back, &err);
}

/* Reads a sound pin, written on one line, in which `old` has been replaced by `new`. */
static int read_edited(const char *old, const char *new)
{
    struct json_writer w = json_compact(arena);
    pin_write(&w, NULL, PIN(LIST_TOOL));
    const char *text = json_written(&w).ptr;
    const char *at = strstr(text, quoted(old));
    assert_non_null(at);
    return read_pin(str_format(arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
}

TEST(a_pin_reads_back_to_the_same_bytes)
{
    struct pin *pin = PIN(READ_TOOL, READ_TOOL_CHANGED, "{'z':1.50,'name':'odd\\u200b'}");
    pin->words.catalog.at[0].offer = OFFER_IN_SESSION;
    pin->words.version = STR("1.2");
    pin->words.captures = parse("[{'revision':'2025-11-25'}]");
    pin->settings = (struct settings){
        .no_sandbox = true, .stop_on_any_change = true, .strip_unknown_args = true, .recheck = 1500
    };
    strv_add(arena, &pin->settings.withheld, "tool:erase");
    grant(&pin->grants, GRANT_WRITE, "~/notes");
    grant(&pin->grants, GRANT_SAMPLING, "");

    struct str text = pin_text(arena, pin);
    assert_ok(read_pin(text.ptr));
    assert_str(pin_text(arena, read_back), text.ptr);
    assert_true(pin_same_launch(pin, read_back));
    assert_true(read_back->settings.stop_on_any_change && read_back->settings.strip_unknown_args);
    assert_true(settings_withhold(&read_back->settings, ITEM_TOOL, STR("erase")));
    assert_int_equal(read_back->settings.recheck, 1500);
    assert_int_equal(read_back->words.catalog.at[0].offer, OFFER_IN_SESSION);
    assert_json(read_back->words.catalog.at[0].definition, "{'z':1.50,'name':'odd\\u200b'}");
}

TEST(the_order_of_a_listing_changes_no_byte)
{
    assert_str(pin_text(arena, PIN(READ_TOOL, LIST_TOOL, READ_TOOL_CHANGED)),
               pin_text(arena, PIN(READ_TOOL_CHANGED, READ_TOOL, LIST_TOOL)).ptr);
}

TEST(a_name_is_safe_as_a_file_name_and_in_a_sentence)
{
    assert_ok(pin_check_name("0a.b_c-D", &err));
    assert_ok(pin_check_name(repeat("a", 64), &err));
    const char *const *unsafe = WORDS("", "..", "-a", "a/b", "a b", "é", repeat("a", 65));
    for (; *unsafe; unsafe++)
        assert_fails(pin_check_name(*unsafe, &err), "a name is");
}

TEST(a_newer_format_is_named_before_any_other_fault)
{
    assert_ok(read_edited("'format':1", "'format':1"));
    assert_fails(read_edited("'format':1", "'format':2,'new':0"), "upgrade pinlatch");
    assert_fails(read_edited("'format':1", "'format':0"), "no format version");
    assert_fails(read_pin("[]"), "no format version");
}

TEST(an_unknown_member_is_refused_without_being_quoted)
{
    for (const char *const *key = WORDS("'name'", "'command'", "'read'", "'sandbox'"); *key;
         key++) {
        assert_fails(read_edited(*key, str_format(arena, "'obey':1,%s", *key)), "does not know");
        assert_null(strstr(err.text, "obey"));
    }
}

TEST(a_damaged_pin_is_refused_for_its_fault)
{
    assert_fails(read_edited("'notes'", "null"), "a name is");
    assert_fails(read_edited("'server'", "'robot'"), "of a kind");
    assert_fails(read_edited("['node','server.js']", "[]"), "`command` is empty");
    assert_fails(read_edited("'node'", "'no\\u0000de'"), "other than a string");
    assert_fails(read_edited("'sandbox':true,", ""), "settings.sandbox");
    assert_fails(read_edited("'item'", "'none'"), "settings.on_change: the choices");
    assert_fails(read_edited("'recheck':'0'", "'recheck':30"), "settings.recheck: a duration");
    assert_fails(read_edited("'digest'", "'doubled':true,'digest'"), "doubled");
    assert_fails(read_edited(LIST_TOOL, "{'name':'list','x':1e999}"), "no digest");
}

TEST(a_copy_can_be_changed_alone)
{
    struct pin *pin = PIN(READ_TOOL);
    grant(&pin->grants, GRANT_READ, "/b");
    struct str before = pin_text(arena, pin);
    struct pin *copy = pin_copy(arena, pin);
    grant(&copy->grants, GRANT_READ, "/a");
    strv_remove(&copy->source.command, "node");
    copy->words.catalog.at->offer = OFFER_SOMETIMES;
    assert_str(pin_text(arena, pin), before.ptr);
}

TEST(a_launch_is_the_command_the_grants_and_the_sandbox)
{
    const struct pin *pin = PIN(READ_TOOL);
    struct pin *others[] = { PIN(READ_TOOL), PIN(READ_TOOL), PIN(READ_TOOL) };
    strv_add(arena, &others[0]->source.command, "--verbose");
    grant(&others[1]->grants, GRANT_EXEC, "");
    others[2]->settings.no_sandbox = true;
    assert_true(pin_same_launch(pin, PIN(LIST_TOOL)));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(pin_same_launch(pin, others[i]));
        assert_false(pin_reaches_further(pin, others[i]));
        assert_int_equal(pin_reaches_further(others[i], pin), i > 0);
    }
}
