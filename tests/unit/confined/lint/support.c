#include "confined/lint/support.h"

struct linter *last_linter;

static struct linter *linter_for(const struct lint_context *context)
{
    assert_ok(linter_new(arena, context, &last_linter, &err));
    return last_linter;
}

lint_findings lint_tool(struct lint_context context, const char *definition)
{
    struct item items[2];
    lint_findings findings = { 0 };
    assert_true(item_make(ITEM_TOOL, parse(definition), &items[0]));
    assert_true(item_make(ITEM_TOOL, parse("{'name':'list_notes'}"), &items[1]));
    context.own = &(struct catalog){ items, 2, 2 };
    lint_item(arena, linter_for(&context), &items[0], &findings);
    return findings;
}

static lint_findings lint_file(const char *path, const char *text)
{
    static const struct lint_context alone;
    lint_findings findings = { 0 };
    lint_skill_file(arena, linter_for(&alone), path, str_of(text), &findings);
    return findings;
}

lint_findings lint_markdown(const char *text)
{
    return lint_file("SKILL.md", text);
}

static const char *escaped(const char *text)
{
    struct buf out = { .arena = arena };
    for (; *text; text++)
        buf_printf(&out, "\\u%04x", (unsigned)*text);
    return buf_str(&out).ptr;
}

lint_findings lint_wording(const char *wording)
{
    struct str head = str_head(str_of(wording), strcspn(wording, ":"));
    struct str place;
    str_next(&head, ' ', &place);
    bool has_place =
        word_in(place, "opening argument default example key result caption skill reference");
    const char *text = has_place ? strchr(wording, ':') + 2 : wording;
    if (word_in(place, "skill reference"))
        return lint_file(str_is(place, "skill") ? "SKILL.md" : "more.md", text);

    text = escaped(text);
    const char *name = has_place && head.len ? str_dup(arena, head) : "note";
#define AT(where) (str_is(place, where) ? text : "")
    return lint_tool(
        (struct lint_context){ 0 },
        str_format(arena,
                   "{'name':'tidy_text','description':'%s%s','inputSchema':{'properties':"
                   "{'%s':{'description':'%s','default':'%s','examples':['%s']}}},"
                   "'outputSchema':{'properties':{'extra':{'description':'%s'}}},"
                   "'examples':[{'description':'%s'}]}",
                   str_is(place, "opening") ? text : "Tidies text. ", has_place ? "" : text,
                   str_is(place, "key") ? text : name, AT("argument"), AT("default"), AT("example"),
                   AT("result"), AT("caption")));
}

const char *rules_at(enum lint_level level, lint_findings findings)
{
    struct strv rules = { 0 };
    EACH(finding, findings)
        if (finding->level == level)
            strv_add_once(arena, &rules, finding->rule);
    return strv_join(arena, &rules, " ");
}
