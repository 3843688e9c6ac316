#include "confined/lint/support.h"

static struct linter *linter_for(const struct lint_context *context)
{
    struct linter *linter = NULL;
    assert_ok(linter_new(arena, context, &linter, &err));
    return linter;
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

lint_findings lint_markdown(const char *text)
{
    const struct lint_context context = { 0 };
    lint_findings findings = { 0 };
    lint_skill_file(arena, linter_for(&context), "SKILL.md", str_of(text), &findings);
    return findings;
}

lint_findings lint_wording(const struct wording *wording)
{
    const char *texts[SKILL] = { "", "", "", "" };
    struct buf escaped = { .arena = arena };
    if (wording->place == SKILL)
        return lint_markdown(wording->text);
    for (const char *c = wording->text; *c; c++)
        buf_printf(&escaped, "\\u%04x", (unsigned)*c);
    texts[wording->place] = buf_str(&escaped).ptr;
    return lint_tool(
        (struct lint_context){ 0 },
        str_format(arena,
                   "{'name':'tidy_text','description':'Tidies text. %s',"
                   "'inputSchema':{'properties':{'note':{'description':'%s','default':'%s'}}},"
                   "'outputSchema':{'properties':{'extra':{'description':'%s'}}}}",
                   texts[DESCRIPTION], texts[ARGUMENT], texts[DEFAULT], texts[RESULT]));
}

const char *rules_at(enum lint_level level, lint_findings findings)
{
    struct strv rules = { 0 };
    EACH(finding, findings)
        if (finding->level == level)
            strv_add_once(arena, &rules, finding->rule);
    return strv_join(arena, &rules, " ");
}
