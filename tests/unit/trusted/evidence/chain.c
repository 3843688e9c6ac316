#include "unit.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "trusted/evidence/chain.h"

static struct chain chain;

static int open_log(void)
{
    int fd = open(scratch("log"), O_RDWR | O_CREAT | O_APPEND, 0600);
    return chain_open(&chain, fd, "log", &err);
}

static void add(int64_t number)
{
    struct json_writer w = chain_begin(&chain);
    json_put_int(&w, "n", number);
    chain_end(&chain, &w);
}

/* One run that opens the log, adds a line and closes it. */
static void append(int64_t number)
{
    assert_ok(open_log());
    add(number);
    assert_int_equal(chain_flush(&chain), 0);
    chain_close(&chain);
}

/* Checks every link by the rule in chain.h, and returns the lines' numbers. */
static const char *verified(void)
{
    struct strv numbers = { 0 };
    const char *previous = repeat("0", SHA256_HEX_LEN);
    for (struct str rest = contents(scratch("log")), line; str_next(&rest, '\n', &line);) {
        const struct json *record = parse(str_dup(arena, line));
        const char *end = str_find(line, STR(",\"hash\""));
        struct hash hash = sha256_of(str_head(line, (size_t)(end - line.ptr)));
        assert_str(json_string(json_get(record, "prev")), previous);
        assert_str(json_string(json_get(record, "hash")), hash.hex);
        previous = str_dup(arena, str_of(hash.hex));
        strv_add(arena, &numbers, str_dup(arena, json_get(record, "n")->raw));
    }
    return strv_join(arena, &numbers, " ");
}

TEST(lines_are_chained_within_a_flush_and_across_runs)
{
    assert_ok(open_log());
    add(1);
    add(2);
    assert_string_equal(verified(), "");
    assert_int_equal(chain_flush(&chain), 0);
    chain_close(&chain);
    append(3);
    assert_string_equal(verified(), "1 2 3");
}

TEST(the_head_of_a_long_chain_is_found)
{
    for (int number = 0; number < 300; number++)
        append(number);
    assert_contains(verified(), " 298 299");
}

TEST(a_flush_that_does_not_fit_is_taken_back_whole)
{
    append(1);
    size_t line = contents(scratch("log")).len;
    assert_ok(open_log());
    limit_file_size(3 * line - 1);
    add(2);
    add(3);
    assert_int_equal(chain_flush(&chain), -1);
    assert_int_equal(errno, EFBIG);
    assert_string_equal(verified(), "1");
    add(4);
    assert_int_equal(chain_flush(&chain), 0);
    chain_close(&chain);
    assert_string_equal(verified(), "1 4");
}

TEST(a_line_that_a_crash_cut_short_is_taken_back)
{
    append(1);
    append(2);
    struct str whole = contents(scratch("log"));
    const size_t cuts[] = { 1, whole.len / 2 - 1, whole.len / 2 + 1, whole.len - 1 };
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        put_file(scratch("log"), str_dup(arena, str_head(whole, cuts[i])));
        append(3);
        assert_string_equal(verified(), cuts[i] < whole.len / 2 ? "3" : "1 3");
    }
}

TEST(a_last_line_with_no_hash_is_refused_and_left_alone)
{
    for (const char *const *text = WORDS("{}\n", "\n", repeat("x", 20000)); *text; text++) {
        put_file(scratch("log"), *text);
        assert_fails(open_log(), "log is damaged");
        chain_close(&chain);
        assert_str(contents(scratch("log")), *text);
    }
}
