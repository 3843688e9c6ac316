#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static const char *names_in(const char *folder)
{
    struct strv names;
    assert_ok(dir_list(arena, scratch(folder), &names, &err));
    return strv_join(arena, &names, " ");
}

TEST(a_file_is_read_up_to_the_limit)
{
    const char *path = put_file(scratch("big"), repeat("x", 10000));
    struct str text;
    assert_ok(file_read(arena, path, 10000, &text, &err));
    assert_str(text, repeat("x", 10000));
    assert_fails(file_read(arena, path, 9999, &text, &err), "larger than 9999 bytes");
}

TEST(only_a_regular_file_is_read)
{
    struct str text;
    assert_int_equal(mkfifo(scratch("fifo"), 0600), 0);
    assert_fails(file_read(arena, scratch("fifo"), KIB, &text, &err), "not a regular file");
    assert_fails(file_read(arena, scratch(""), KIB, &text, &err), "not a regular file");
    assert_fails(file_read(arena, scratch("absent"), KIB, &text, &err), "cannot open");
    assert_int_equal(err.code, ENOENT);
}

TEST(a_short_read_is_an_error)
{
    int ends[2];
    char bytes[3];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fd_write_all(ends[1], STR("abcde")), 0);
    fd_close(&ends[1]);
    assert_int_equal(fd_read_exactly(ends[0], bytes, 3), 0);
    assert_memory_equal(bytes, "abc", 3);
    assert_int_equal(fd_read_exactly(ends[0], bytes, 3), -1);
    assert_int_equal(errno, EPIPE);
    fd_close(&ends[0]);
}

TEST(a_full_disk_leaves_the_old_contents_and_no_litter)
{
    const char *path = put_file(scratch("pin"), "old");
    limit_file_size(5);
    assert_fails(file_replace(path, STR("123456"), 0600, &err), "cannot write");
    assert_str(contents(path), "old");
    assert_string_equal(names_in(""), "pin");
    assert_ok(file_replace(path, STR("12345"), 0600, &err));
    assert_str(contents(path), "12345");
}

TEST(a_draft_takes_effect_only_when_committed)
{
    const char *path = put_file(scratch("pin"), "old");
    struct tmpfile file = { 0 };
    assert_ok(tmpfile_write(arena, &file, path, STR("dropped"), 0600, &err));
    tmpfile_discard(&file);
    assert_string_equal(names_in(""), "pin");
    assert_ok(tmpfile_write(arena, &file, path, STR("new"), 0600, &err));
    assert_str(contents(path), "old");
    assert_ok(tmpfile_commit(&file, &err));
    tmpfile_discard(&file);
    assert_str(contents(path), "new");
}

TEST(replacing_a_link_leaves_its_target_alone)
{
    assert_int_equal(symlink(put_file(scratch("target"), "kept"), scratch("link")), 0);
    put_file(scratch("link"), "new");
    assert_str(contents(scratch("target")), "kept");
}

TEST(folders_are_made_with_their_parents_but_not_over_a_file)
{
    assert_ok(dir_make(scratch("a/b/c"), 0700, &err));
    assert_ok(dir_make(scratch("a/b/c"), 0700, &err));
    assert_true(file_is_dir(scratch("a/b/c")));
    put_file(scratch("a/file"), "");
    assert_fails(dir_make(scratch("a/file/d"), 0700, &err), "cannot make the folder");
    assert_string_equal(names_in("a"), "b file");
    assert_string_equal(names_in("absent"), "");
}

TEST(removal_enters_closed_folders_and_follows_no_link)
{
    assert_ok(dir_make(scratch("tree/closed"), 0700, &err));
    assert_ok(dir_make(scratch("outside"), 0700, &err));
    put_file(scratch("outside/kept"), "");
    assert_int_equal(symlink(scratch("outside"), scratch("tree/closed/link")), 0);
    assert_int_equal(chmod(scratch("tree/closed"), 0), 0);
    assert_ok(dir_remove(scratch("tree"), &err));
    assert_ok(dir_remove(scratch("tree"), &err));
    assert_string_equal(names_in(""), "outside");
    assert_string_equal(names_in("outside"), "kept");
}

TEST(trimming_takes_the_oldest_and_spares_the_newest)
{
    const char *const oldest_first[] = { "c", "a", "d", "b" };
    for (size_t i = 0; i < COUNT_OF(oldest_first); i++) {
        struct timespec times[2] = { [1].tv_sec = (time_t)i + 1 };
        const char *path = put_file(scratch(oldest_first[i]), "12345");
        assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
    }
    dir_trim(scratch(""), 4, 20);
    assert_string_equal(names_in(""), "a b c d");
    dir_trim(scratch(""), 3, 20);
    assert_string_equal(names_in(""), "a b d");
    dir_trim(scratch(""), 3, 14);
    assert_string_equal(names_in(""), "b d");
    dir_trim(scratch(""), 3, 1);
    assert_string_equal(names_in(""), "b");
}

TEST(a_lock_holds_until_it_is_closed)
{
    int lock = dir_lock(scratch(""), LOCK_EX, &err);
    AUTO_CLOSE int other = open(scratch(""), O_DIRECTORY);
    assert_int_equal(flock(other, LOCK_SH | LOCK_NB), -1);
    assert_int_equal(errno, EWOULDBLOCK);
    fd_close(&lock);
    assert_int_equal(flock(other, LOCK_SH | LOCK_NB), 0);
}

TEST(a_process_that_gives_up_leaves_no_draft_behind)
{
    AUTO_TMPFILE struct tmpfile first = { 0 };
    AUTO_TMPFILE struct tmpfile second = { 0 };
    AUTO_TMPFILE struct tmpfile third = { 0 };
    struct strv names;
    assert_ok(tmpfile_write(arena, &first, scratch("first"), STR(""), 0600, &err));
    assert_ok(tmpfile_write(arena, &second, scratch("second"), STR(""), 0600, &err));
    assert_ok(tmpfile_write(arena, &third, scratch("third"), STR(""), 0600, &err));
    assert_ok(tmpfile_commit(&second, &err));
    tmpfiles_discard_all();
    assert_ok(dir_list(arena, scratch("."), &names, &err));
    assert_list(&names, "second");
}
