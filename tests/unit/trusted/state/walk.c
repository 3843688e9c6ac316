#include <sys/stat.h>

#include "base/file.h"
#include "trusted/state/store.h"
#include "unit.h"

#define WIDTH 100 /* enough folders at each depth for several threads to list them */

static int walk(size_t files, struct tree *out)
{
    struct limits limits = limits_default();
    limits.files = files;
    return tree_walk(arena, scratch("top"), &(struct walk_options){ .limits = &limits }, out, &err);
}

static const char *leaf(int number)
{
    return str_format(arena, "%03d/in/file", number);
}

TEST(a_wide_tree_is_walked_whole_or_refused)
{
    struct tree tree;
    for (int i = 0; i < WIDTH; i++) {
        assert_ok(dir_make(scratch(str_format(arena, "top/%03d/in", i)), 0700, &err));
        put_file(scratch(str_format(arena, "top/%s", leaf(i))), leaf(i));
    }
    assert_ok(walk(2 * (size_t)WIDTH, &tree));
    assert_int_equal(tree.len, WIDTH);
    for (int i = 0; i < WIDTH; i++) {
        assert_string_equal(tree.at[i].path, leaf(i));
        assert_string_equal(tree.at[i].sha256.hex, sha256_of(str_of(leaf(i))).hex);
    }

    assert_fails(walk(WIDTH, &tree), "`files` limit");

    assert_int_equal(mkfifo(scratch("top/050/in/odd"), 0600), 0);
    assert_fails(walk(2 * (size_t)WIDTH, &tree), "050/in/odd is a special file");
}

TEST(a_tree_may_be_only_so_deep)
{
    struct tree tree;
    assert_ok(dir_make(scratch(str_format(arena, "top/%s", repeat("d/", 256))), 0700, &err));
    assert_ok(walk(1000, &tree));
    assert_ok(dir_make(scratch(str_format(arena, "top/%s", repeat("d/", 257))), 0700, &err));
    assert_fails(walk(1000, &tree), "more than 256 deep");
}
