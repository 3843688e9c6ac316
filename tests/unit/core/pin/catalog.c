#include "samples.h"

static bool is_item(enum item_kind kind, const char *definition)
{
    struct item item;
    return item_make(kind, parse(definition), &item);
}

TEST(an_item_needs_a_name_that_every_parser_reads_alike)
{
    assert_true(is_item(ITEM_TOOL, "{'name':'größe'}"));
    const char *const *unusable = WORDS("{}", "{'name':''}", "{'name':1}", "{'name':'a\\u0000'}",
                                        "{'name':'\\ud800'}", "'read'", "null");
    for (; *unusable; unusable++)
        assert_false(is_item(ITEM_TOOL, *unusable));
}

TEST(each_kind_is_named_in_its_own_way)
{
    assert_str(sample_item(ITEM_TEMPLATE, "{'name':'n','uriTemplate':'a:{b}'}")->name, "a:{b}");
    assert_str(sample_item(ITEM_SERVER, "{'name':'n'}")->name, "");
    assert_true(is_item(ITEM_INSTRUCTIONS, "'Be brief.'"));
    assert_false(is_item(ITEM_INSTRUCTIONS, "{}"));
    assert_string_equal(item_label(arena, ITEM_TOOL, STR("read")), "tool:read");
    assert_string_equal(item_label(arena, ITEM_INSTRUCTIONS, STR("")), "instructions");
}

TEST(a_name_listed_twice_is_doubled_even_if_both_are_equal)
{
    struct catalog *listing = LISTING(READ_TOOL, LIST_TOOL, READ_TOOL, "{'name':'Read'}");
    EACH(item, *listing)
        assert_int_equal(item->doubled, str_is(item->name, "read"));
}

TEST(a_tool_and_a_prompt_may_share_a_name)
{
    struct catalog *listing = LISTING(LIST_TOOL);
    const struct item *prompt = sample_item(ITEM_PROMPT, LIST_TOOL);
    assert_null(catalog_match(listing, prompt));
    VEC_ADD(arena, listing, *prompt);
    catalog_mark_doubles(listing);
    assert_false(catalog_match(listing, prompt)->doubled);
}

TEST(forms_are_found_by_the_whole_name)
{
    const struct catalog *catalog =
        &PIN(READ_TOOL, "{'name':'rea'}", READ_TOOL_CHANGED, "{'name':'reads'}")->words.catalog;
    assert_int_equal(catalog_forms(catalog, ITEM_TOOL, STR("read")).len, 2);
    assert_null(catalog_forms(catalog, ITEM_TOOL, STR("re")).at);
    assert_null(catalog_forms(catalog, ITEM_TOOL, STR("read\0")).at);
    assert_null(catalog_forms(&(struct catalog){ 0 }, ITEM_TOOL, STR("read")).at);
    assert_int_equal(catalog_count(catalog, ITEM_TOOL), 3);
    assert_int_equal(catalog_count(catalog, ITEM_PROMPT), 0);
}

TEST(merging_keeps_the_strongest_offer_and_any_doubling)
{
    struct catalog *catalog = LISTING(READ_TOOL, READ_TOOL);
    catalog->at[0].offer = OFFER_IN_SESSION;
    catalog->at[0].doubled = false;
    catalog->at[1].offer = OFFER_SOMETIMES;
    catalog_merge(catalog);
    assert_int_equal(catalog->len, 1);
    assert_int_equal(catalog->at->offer, OFFER_SOMETIMES);
    assert_true(catalog->at->doubled);
}

TEST(a_stored_digest_or_name_is_never_believed)
{
    const struct item *approved = sample_item(ITEM_TOOL, READ_TOOL);
    const char *forged = str_format(arena,
                                    "{'kind':'tool','name':'other','definition':" READ_TOOL_CHANGED
                                    ",'digest':{'profile':'pinlatch/1','algorithm':'sha256',"
                                    "'value':'%s'}}",
                                    approved->digest.value.hex);
    struct item item;
    assert_ok(item_read(parse(forged), &item, &err));
    assert_str(item.name, "read");
    assert_false(digest_match(&item.digest, &approved->digest));
}

TEST(a_damaged_list_is_refused)
{
    struct catalog catalog;
    assert_ok(catalog_read(arena, parse("[]"), &catalog, &err));
    assert_fails(catalog_read(arena, parse("{}"), &catalog, &err), "not a list");
    assert_fails(catalog_read(arena, parse("[{'kind':'x'}]"), &catalog, &err), "no known kind");
    assert_fails(catalog_read(arena, parse("[{'kind':'tool'}]"), &catalog, &err), "no usable");
}
