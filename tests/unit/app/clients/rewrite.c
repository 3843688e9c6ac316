#include "app/clients/rewrite.h"
#include "unit.h"

/* Its client saves the file each time that we have just read it, as long as `saves` lasts. */
static int change(struct rewriting *r, void *context, struct error *failure)
{
    int *saves = context;
    struct strv path = { 0 };
    strv_add(arena, &path, "ours");
    if (*saves)
        put_file(r->path, str_format(arena, "{\"theirs\": %d}", (*saves)--));
    return document_set(arena, &r->document, &path, NULL, value_add_text(arena, NULL, NULL, "v"),
                        failure);
}

TEST(what_a_client_writes_meanwhile_is_never_lost)
{
    struct places places = { .state = scratch("state") };
    struct rewriting r = { .arena = arena,
                           .places = &places,
                           .path = put_file(scratch("mcp.json"), "{}") };
    int saves = 3;
    assert_ok(rewrite(&r, change, &saves, &err));
    assert_str(contents(r.path), "{\"theirs\": 1, \"ours\": \"v\"}");

    put_file(r.path, "{}");
    saves = 1000;
    assert_fails(rewrite(&r, change, &saves, &err), "keeps changing; close its client");
    assert_str(contents(r.path), str_format(arena, "{\"theirs\": %d}", saves + 1));
}
