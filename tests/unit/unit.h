/* unit.h: what every unit test shares. A file holds the tests of the module that it is named for.
 *
 * Each test gets an empty `arena` and `err`. The checks are macros so that a failure names the
 * caller's line. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json/json.h"

extern struct arena *const arena;
extern struct error err;

void unit_register(const char *file, const char *name, CMUnitTestFunction run);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        unit_register(__FILE__, #name, name);                                                      \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

#define assert_str(slice, text) assert_string_equal(shown(slice), shown(str_of(text)))
#define assert_list(list, text) assert_string_equal(strv_join(arena, list, "; "), text)
#define assert_json(value, text) assert_str(json_flat(arena, value), quoted(text))
#define assert_contains(text, part) assert_string_equal(part_or_whole(text, part), part)
#define assert_ok(call) assert_string_equal((call) == 0 ? "success" : err.text, "success")
#define assert_fails(call, reason) assert_contains((call) == -1 ? err.text : "(success)", reason)

/* These two turn a comparison into one of C strings, which cmocka prints when they differ. */
const char *shown(struct str bytes);
const char *part_or_whole(const char *text, const char *part);

/* JSON in tests is written with ' for ", to spare the backslashes. */
const char *quoted(const char *text);
struct json *parse(const char *text);

const char *repeat(const char *text, size_t count);

/* Below `bound`. Every test sees the same sequence in every run. */
size_t random_below(size_t bound);

/* A path in a folder that is made for this test and removed after it. */
const char *scratch(const char *name);

/* A path under PINLATCH_TEST_DATA. Skips the test if that is not set. */
const char *test_data(const char *name);

struct str contents(const char *path);
const char *put_file(const char *path, const char *text); /* returns `path` */

/* Writes beyond this size fail, as on a full disk, until the next call or the end of the test. */
void limit_file_size(size_t bytes);
#define NO_LIMIT SIZE_MAX
