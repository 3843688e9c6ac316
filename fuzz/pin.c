/* A pin, which a cloned repository supplies, and all that is done with a server's definitions. */
#include "fuzz.h"
#include "linter.h"

#include "app/report/review.h"
#include "core/gate/gate.h"
#include "core/interop/digest_set.h"
#include "core/pin/catalog.h"

static const struct json_limits limits = { .nesting = 64, .values = SIZE_MAX };

static void check_shown(struct screen *screen)
{
    struct str text = buf_str(&screen->out);
    for (size_t i = 0; i < text.len; i++)
        REQUIRE((unsigned char)text.ptr[i] >= ' ' || text.ptr[i] == '\n');
}

static void show_changes(const struct pin *old, const struct pin *new)
{
    struct screen screen = { .out.arena = arena, .width = 60 };
    change_list changes = { 0 };
    launch_changes(arena, old, new, &changes);
    words_changes(arena, old, new, &changes);
    REQUIRE(!old || changes.len == 0);
    EACH(change, changes)
        change_show(&screen, change);
    pin_show_launch(&screen, NULL, new);
    check_shown(&screen);
}

/* What is read is written, and read again, with nothing lost or gained. */
FUZZ(pin)
{
    struct json *document;
    struct pin *pin;
    struct pin *again;
    struct digest_set statement;
    if (json_read(arena, input, &limits, &document, &err) < 0)
        return;
    if (digest_set_read(arena, document, &statement, &err) == 0)
        digest_sets_compare(arena, &statement, &statement);
    if (pin_read(arena, document, &pin, &err) < 0)
        return;
    struct str text = pin_text(arena, pin);
    REQUIRE(json_read(arena, text, NULL, &document, &err) == 0);
    REQUIRE(pin_read(arena, document, &again, &err) == 0);
    REQUIRE(str_equal(text, pin_text(arena, again)));
    REQUIRE(pin_same_launch(pin, again) && pin_same_code(pin, again));
    show_changes(NULL, pin);
    show_changes(pin, again);
}

/* What stripping leaves is declared, and it takes something only if the check finds something. */
static void check_arguments(const struct item *item, struct json *arguments)
{
    const struct json *found;
    const struct json *stripped;
    if (!arguments_check(item, NULL, arguments, false, &found) ||
        !arguments_check(item, NULL, arguments, true, &stripped))
        return;
    REQUIRE(!found == !stripped);
}

static void digest_every_way(const struct json *tool)
{
    json_list tools = { 0 };
    VEC_ADD(arena, &tools, tool);
    for (enum profile profile = PROFILE_MTL; profile < PROFILE_UNKNOWN; profile++) {
        struct digest like;
        REQUIRE(profile_choose(profile_name(profile), NULL, &like, &err) == 0);
        profile_digest(arena, &like, &tools, true);
    }
}

static void review(const struct item *old, const struct item *new)
{
    struct pin pin = { .name = "notes" };
    struct screen screen = { .out.arena = arena, .width = 60 };
    lint_findings findings = { 0 };
    VEC_ADD(arena, &pin.words.catalog, *old);
    struct change change = item_change(arena, &pin, new);
    change_show(&screen, &change);
    check_shown(&screen);
    lint_item(arena, fuzz_linter(), old, &findings);
}

/* [TOOL, ARGUMENTS, THE TOOL AS IT IS LATER] */
FUZZ(definition)
{
    struct json *document;
    struct item item;
    struct item later;
    if (json_read(arena, input, &limits, &document, &err) < 0)
        return;
    struct json *tool = json_first(document);
    if (!tool || !item_make(ITEM_TOOL, tool, &item))
        return;
    digest_every_way(tool);
    REQUIRE(item_make(ITEM_TOOL, item_bare(arena, &item), &later));
    REQUIRE(str_equal(item.name, later.name));
    if (tool->next && tool->next->next)
        item_make(ITEM_TOOL, tool->next->next, &later);
    review(&item, &later);
    check_arguments(&item, tool->next);
}
