#include "unit.h"

#include "trusted/sandbox/watch.h"

static bool is_taken(enum sight sight, const char *path)
{
    struct sighting sighting = { sight, .path = path };
    struct buf packet = { .arena = arena };
    msg_add(&packet, MSG(sighting, &sighting));
    struct str bundle = buf_str(&packet);
    return msg_take(arena, &bundle, MSG(sighting, &sighting), &err) == 0;
}

TEST(a_reported_path_must_be_absolute_and_tidy)
{
    assert_true(is_taken(SIGHT_LEFT, "/tmp/a") && is_taken(SIGHT_LIST, "/"));
    assert_true(is_taken(SIGHT_FORK, "") && is_taken(SIGHT_CONNECT, ""));
    for (const char *const *path = WORDS("", "a", "/tmp//a", "/tmp/../a", "/tmp/"); *path; path++)
        assert_false(is_taken(SIGHT_LEFT, *path));
}
