#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

TEST(paths_are_joined_and_split_at_one_slash)
{
    assert_string_equal(path_join(arena, "/a", "b"), "/a/b");
    assert_string_equal(path_join(arena, "/", "b"), "/b");
    assert_string_equal(path_join(arena, "/a", ""), "/a");
    assert_string_equal(path_parent(arena, "/a/b"), "/a");
    assert_string_equal(path_parent(arena, "/a"), "/");
    assert_string_equal(path_parent(arena, "/"), "/");
    assert_string_equal(path_parent(arena, "a"), ".");
    assert_string_equal(path_base("/a/b"), "b");
}

TEST(below_goes_by_whole_names)
{
    assert_string_equal(path_below("/home/ann/notes", "/home/ann"), "notes");
    assert_string_equal(path_below("/home/ann", "/home/ann"), "");
    assert_string_equal(path_below("/etc", "/"), "etc");
    assert_null(path_below("/home/anna", "/home/ann"));
    assert_null(path_below("/home", "/home/ann"));
    assert_null(path_below("~/notes", "/"));
}

TEST(tidying_never_climbs_above_the_root)
{
    assert_string_equal(path_tidy(arena, "//a/./b//../c/"), "/a/c");
    assert_string_equal(path_tidy(arena, "/a/../../.."), "/");
    assert_string_equal(path_tidy(arena, "/../a/.../..b"), "/a/.../..b");
}

TEST(the_part_that_exists_is_resolved)
{
    const char *path;
    assert_ok(dir_make(scratch("real"), 0700, &err));
    assert_int_equal(symlink("real", scratch("link")), 0);
    assert_fails(path_resolve(arena, scratch("link/new/file"), &path, &err), "cannot find");
    assert_ok(path_resolve_partly(arena, scratch("link/new/file"), &path, &err));
    assert_string_equal(path, scratch("real/new/file"));

    assert_int_equal(symlink("loop", scratch("loop")), 0);
    assert_fails(path_resolve_partly(arena, scratch("loop/file"), &path, &err), "symbolic links");
}

TEST(a_program_is_an_executable_file_in_an_absolute_folder)
{
    assert_ok(dir_make(scratch("folder/tool"), 0700, &err));
    const char *tool = put_file(scratch("tool"), "");
    const char *search = str_format(arena, "%s::%s", scratch("folder"), scratch(""));
    assert_null(path_which(arena, "tool", search));
    assert_int_equal(chmod(tool, 0700), 0);
    assert_string_equal(path_which(arena, "tool", search), tool);
    assert_null(path_which(arena, "tool", path_join(arena, repeat("../", 40), scratch(""))));
}
