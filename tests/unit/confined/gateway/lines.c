#include "unit.h"

#include "confined/gateway/lines.h"

#define LIMIT (8 * MIB)
#define LARGE (3 * MIB)

static struct inbox in;
static struct outbox out;

static void release(void)
{
    arena_free(&in.arena);
    arena_free(&out.arena);
    in = (struct inbox){ 0 };
    out = (struct outbox){ 0 };
}

/* As if a read had brought `text`. */
static void arrive(const char *text)
{
    in.data.arena = &in.arena;
    buf_puts(&in.data, text);
}

static struct str next_line(void)
{
    struct str line;
    assert_int_equal(inbox_next(&in, LIMIT, &line), LINE_READY);
    return line;
}

static void assert_no_line(void)
{
    struct str line;
    assert_int_equal(inbox_next(&in, LIMIT, &line), LINE_NONE);
}

static struct str waiting(void)
{
    return (struct str){ out.data.ptr + out.sent, outbox_waiting(&out) };
}

TEST(a_carriage_return_is_taken_out_wherever_a_read_ends)
{
    const char *text = "[1,\r2]\n[3]\r\n[4]\n[\r5]\n";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        struct buf seen = { .arena = arena };
        struct str line;
        const char *first = str_dup(arena, str_head(str_of(text), cut));
        for (const char *const *piece = WORDS(first, text + cut); *piece; piece++) {
            arrive(*piece);
            while (inbox_next(&in, LIMIT, &line) == LINE_READY)
                buf_printf(&seen, "%.*s;", STR_ARG(line));
        }
        release();
        assert_str(buf_str(&seen), "[1, 2];[3];[4];[ 5];");
    }
}

TEST(a_large_line_is_moved_and_the_lines_around_it_stay)
{
    const char *large = repeat("x", LARGE);
    out.source = &in;
    arrive(str_format(arena, "before\n%s\nafter\nunfini", large));
    assert_str(next_line(), "before");
    struct str line = next_line();
    outbox_pass(&out, line);
    assert_ptr_equal(waiting().ptr, line.ptr);

    outbox_pass(&out, next_line());
    assert_true(str_is(waiting(), str_format(arena, "%s\nafter\n", large)));
    assert_no_line();
    arrive("shed\n");
    assert_str(next_line(), "unfinished");
    release();
}

TEST(a_large_line_is_copied_if_it_must_wait_or_is_not_as_it_came)
{
    const char *large = repeat("x", LARGE);
    const char *changed = repeat("y", LARGE);
    out.source = &in;
    arrive(str_format(arena, "%s\n%s\n", large, large));
    next_line();
    outbox_pass(&out, str_of(changed));
    outbox_pass(&out, next_line());
    assert_true(str_is(waiting(), str_format(arena, "%s\n%s\n", changed, large)));
    release();

    out.source = &in;
    arrive(str_format(arena, "%s\r\n", large));
    outbox_pass(&out, next_line());
    assert_true(str_is(waiting(), str_format(arena, "%s\n", large)));
    assert_no_line();
    release();
}

/* Gives `text` to the inbox in several reads, as the gateway does with a result. */
static struct str arrive_slowly(const char *text)
{
    struct str line;
    for (struct str rest = str_of(text);; rest = str_from(rest, 100 * KIB)) {
        arrive(str_dup(arena, str_head(rest, 100 * KIB)));
        if (inbox_next(&in, LIMIT, &line) == LINE_READY)
            return line;
        inbox_hash_ahead(&in);
    }
}

static void assert_hashes_rightly(struct str bytes)
{
    struct hash got = inbox_hash(&in, bytes), wanted = sha256_of(bytes);
    assert_string_equal(got.hex, wanted.hex);
}

TEST(a_result_that_is_hashed_as_it_arrives_has_its_own_digest)
{
    const char *start = "{\"result\":";
    /* The second takes the place of the first in the buffer, and the third is changed in it. */
    for (const char *const *filling = WORDS("x", "y", "\r"); *filling; filling++) {
        const char *text = str_format(arena, "%s[%s%s%s]}\n", start, repeat(" ", 300 * KIB),
                                      *filling, repeat(" ", 300 * KIB));
        struct str line = arrive_slowly(text);
        struct str result = str_from(str_head(line, line.len - 1), strlen(start));
        assert_true(in.begun.len > 0);
        assert_hashes_rightly(result);
        assert_hashes_rightly(str_head(result, KIB));
        assert_hashes_rightly(str_from(result, 1));
        assert_no_line();
    }
    release();
}
