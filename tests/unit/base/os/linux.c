#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"

static int open_error(int dir, const char *path, unsigned how)
{
    AUTO_CLOSE int fd = os_open(dir, path, O_RDONLY, how);
    return fd < 0 ? errno : 0;
}

TEST(an_open_can_refuse_links_and_ways_out)
{
    assert_ok(dir_make(scratch("in"), 0700, &err));
    put_file(scratch("outside"), "");
    assert_int_equal(symlink("file", scratch("in/link")), 0);
    put_file(scratch("in/file"), "");
    AUTO_CLOSE int dir = os_open(AT_FDCWD, scratch("in"), O_DIRECTORY, OS_HANDLE);
    assert_int_equal(open_error(dir, "file", OS_NO_LINKS | OS_BENEATH), 0);
    assert_int_equal(open_error(dir, "link", OS_BENEATH), 0);
    assert_int_equal(open_error(dir, "link", OS_NO_LINKS), ELOOP);
    assert_int_equal(open_error(dir, "../outside", OS_NO_LINKS), 0);
    assert_int_equal(open_error(dir, "../outside", OS_BENEATH), EXDEV);
}

static const char *changes_of(int watcher)
{
    static const char *const kinds[] = { "written", "arrived", "left", "gone", "lost" };
    struct os_changes changes;
    struct strv words = { 0 };
    assert_int_equal(os_watch_read(arena, watcher, &changes), 0);
    EACH(change, changes.list)
        strv_add_once(arena, &words,
                      str_format(arena, "%s%s %s", change->name ? change->name : ".",
                                 change->is_dir ? "/" : "", kinds[change->kind]));
    return strv_join(arena, &words, "; ");
}

TEST(a_watcher_says_what_happened_in_a_folder)
{
    AUTO_CLOSE int watcher = os_watch_open();
    assert_ok(dir_make(scratch("in"), 0700, &err));
    assert_true(os_watch_add(watcher, scratch("in"), OS_NO_LINKS) >= 0);
    assert_string_equal(changes_of(watcher), "");

    AUTO_CLOSE int file = open(scratch("in/a"), O_WRONLY | O_CREAT, 0600);
    fd_close(&file);
    assert_int_equal(rename(scratch("in/a"), scratch("a")), 0);
    assert_ok(dir_make(scratch("in/b"), 0700, &err));
    assert_string_equal(changes_of(watcher), "a arrived; a written; a left; b/ arrived");

    assert_int_equal(rename(scratch("in"), scratch("moved")), 0);
    assert_contains(changes_of(watcher), "gone");
}
