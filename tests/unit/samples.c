#include "samples.h"

#include <sys/stat.h>

#include "trusted/state/places.h"

struct item *sample_item(enum item_kind kind, const char *definition)
{
    struct item *item = ARENA_NEW(arena, struct item);
    assert_true(item_make(kind, parse(definition), item));
    return item;
}

struct catalog *sample_listing(const char *const *tools)
{
    struct catalog *listing = ARENA_NEW(arena, struct catalog);
    for (; *tools; tools++)
        VEC_ADD(arena, listing, *sample_item(ITEM_TOOL, *tools));
    catalog_mark_doubles(listing);
    return listing;
}

struct pin *sample_pin(const char *const *tools)
{
    struct pin *pin = ARENA_NEW(arena, struct pin);
    pin->name = "notes";
    strv_add_all(arena, &pin->source.command, WORDS("node", "server.js"));
    for (; *tools; tools++)
        VEC_ADD(arena, &pin->words.catalog, *sample_item(ITEM_TOOL, *tools));
    catalog_merge(&pin->words.catalog);
    return pin;
}

void grant(struct grants *grants, enum grant_kind kind, const char *value)
{
    assert_ok(grants_add(arena, grants, kind, value, &err));
}

static const char *no_variable(const void *context, const char *name)
{
    (void)context, (void)name;
    return NULL;
}

const struct subject *sample_subject(void)
{
    struct subject *subject = ARENA_NEW(arena, struct subject);
    subject->machine = (struct machine){ scratch(""), .variable = no_variable };
    return subject;
}

const char *sample_program(const char *name, const char *output)
{
    const char *script = str_format(arena, "#!/bin/sh\ncat <<'END'\n%s\nEND\n", output);
    const char *path = put_file(scratch(name), script);
    assert_int_equal(chmod(path, 0700), 0);
    return path;
}
