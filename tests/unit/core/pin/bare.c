#include "samples.h"

#include "core/pin/catalog.h"

static const struct json *bare(enum item_kind kind, const char *definition)
{
    return item_bare(arena, sample_item(kind, definition));
}

TEST(structure_stays_and_prose_goes_at_every_depth)
{
    assert_json(
        bare(ITEM_TOOL,
             "{'name':'t','description':'P','examples':['P'],'_meta':{'note':'P'},'inputSchema':{'$"
             "comment':'P',"
             "'$defs':{'d':{'title':'P','type':['string','null'],'pattern':'P'}},'properties':{"
             "'title':{'$ref':'#/$defs/"
             "d'},'l':{'items':{'anyOf':[{'description':'P','maximum':3},true]}}}}}"),
        "{'name':'t','_meta':{},'inputSchema':{'$defs':{'d':{'type':['string','null']}},'"
        "properties':{"
        "'title':{'$ref':'#/$defs/d'},'l':{'items':{'anyOf':[{'maximum':3},true]}}}}}");
}

TEST(a_keyword_keeps_only_single_words)
{
    assert_json(bare(ITEM_TOOL, "{'name':'t','inputSchema':{'type':'two "
                                "words','const':'a.test','format':'date','default':'x',"
                                "'minimum':'P P','$ref':'https://a.test/s','required':['a','P "
                                "P'],'enum':['a','P P']}}"),
                "{'name':'t','inputSchema':{'format':'date','required':['a']}}");
}

TEST(other_kinds_keep_what_names_them)
{
    assert_json(bare(ITEM_PROMPT, "{'name':'p','title':'P','arguments':[{'name':'a','description':'"
                                  "P','required':true}]}"),
                "{'name':'p','arguments':[{'name':'a','required':true}]}");
    assert_json(bare(ITEM_TEMPLATE, "{'uriTemplate':'x://{a}','name':'P P','description':'P'}"),
                "{'uriTemplate':'x://{a}','name':'resource'}");
    assert_null(bare(ITEM_INSTRUCTIONS, "'P'"));
}
