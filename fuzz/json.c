/* The JSON reader, both writers and the structural diff. */
#include "fuzz.h"

#include "base/json/json.h"
#include "base/text.h"

static const struct json_limits whole = { .nesting = 64, .values = SIZE_MAX };
static const struct json_limits folding = { .nesting = 64, .values = SIZE_MAX, .keep = 1 };

static struct json *read_back(struct str text)
{
    struct json *value;
    REQUIRE(json_read(arena, fuzz_exact(text), &whole, &value, &err) == 0);
    return value;
}

static void unfold_all(struct json *value)
{
    REQUIRE(json_unfold(arena, value, &folding, &err) == 0);
    JSON_EACH(child, value)
        unfold_all(child);
}

static void check_canonical(const struct json *value, const struct json *rewritten)
{
    struct buf first = { .arena = arena };
    struct buf second = { .arena = arena };
    struct buf other = { .arena = arena };
    if (json_canonical(&first, value, &err) < 0)
        return;
    REQUIRE(utf8_valid(buf_str(&first)));
    REQUIRE(json_canonical(&second, read_back(buf_str(&first)), &err) == 0);
    REQUIRE(json_canonical(&other, rewritten, &err) == 0);
    REQUIRE(str_equal(buf_str(&first), buf_str(&second)));
    REQUIRE(str_equal(buf_str(&first), buf_str(&other)));
}

FUZZ(json)
{
    struct json *value;
    struct json *folded;
    int status = json_read(arena, input, &whole, &value, &err);
    /* What is only checked is held to the same rules as what is kept. */
    REQUIRE(json_read(arena, input, &folding, &folded, &err) == status);
    if (status < 0)
        return;
    REQUIRE(utf8_valid(input));
    unfold_all(folded);
    struct str flat = json_flat(arena, value);
    REQUIRE(str_equal(flat, json_flat(arena, folded)));
    REQUIRE(!memchr(flat.ptr, '\n', flat.len) && !memchr(flat.ptr, '\r', flat.len));

    struct json_writer w = json_indented(arena);
    json_put(&w, NULL, value);
    struct json *rewritten = read_back(json_written(&w));
    REQUIRE(json_equal(value, rewritten) && json_diff(arena, value, rewritten).len == 0);
    check_canonical(value, rewritten);

    const struct json *a = json_first(value);
    if (a && a->next)
        REQUIRE(json_equal(a, a->next) == (json_diff(arena, a, a->next).len == 0));
}
