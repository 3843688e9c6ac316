/* usage: unit-tests [PATTERN], where a pattern is like 'gate/arguments: *' */
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/path.h"

static struct arena test_arena, run_arena;
static VEC(struct CMUnitTest) tests;
static const char *scratch_folder;
static uint64_t random_state;

struct arena *const arena = &test_arena;
struct error err;

const char *shown(struct str bytes)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char c = (unsigned char)bytes.ptr[i];
        buf_printf(&out, c < ' ' || c > '~' || c == '%' ? "%%%02x" : "%c", c);
    }
    return buf_str(&out).ptr;
}

const char *part_or_whole(const char *text, const char *part)
{
    return strstr(text, part) ? part : text;
}

const char *quoted(const char *text)
{
    struct buf out = { .arena = arena };
    for (; *text; text++)
        buf_putc(&out, (char)(*text == '\'' ? '"' : *text));
    return buf_str(&out).ptr;
}

struct json *parse(const char *text)
{
    struct json *value = NULL;
    if (json_read(arena, str_of(quoted(text)), NULL, &value, &err) < 0)
        fail_msg("%s: %s", text, err.text);
    return value;
}

const char *repeat(const char *text, size_t count)
{
    struct buf out = { .arena = arena };
    while (count--)
        buf_puts(&out, text);
    return buf_str(&out).ptr;
}

size_t random_below(size_t bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % bound;
}

const char *scratch(const char *name)
{
    if (!scratch_folder) {
        char template[] = "/tmp/pinlatch-unit-XXXXXX";
        assert_non_null(mkdtemp(template));
        assert_ok(path_resolve(arena, template, &scratch_folder, &err));
    }
    return path_join(arena, scratch_folder, name);
}

const char *test_data(const char *name)
{
    const char *root = getenv("PINLATCH_TEST_DATA");
    if (!str_of(root).len)
        skip();
    return path_join(arena, root, name);
}

struct str contents(const char *path)
{
    struct str text = { 0 };
    assert_ok(file_read(arena, path, 64 * MIB, &text, &err));
    return text;
}

const char *put_file(const char *path, const char *text)
{
    assert_ok(file_replace(path, str_of(text), 0600, &err));
    return path;
}

void limit_file_size(size_t bytes)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = LESSER(bytes, limit.rlim_max);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static int clean_up(__attribute__((unused)) void **state)
{
    limit_file_size(NO_LIMIT);
    int status = scratch_folder ? dir_remove(scratch_folder, &err) : 0;
    scratch_folder = NULL;
    random_state = 0;
    err = (struct error){ 0 };
    arena_free(arena);
    return status;
}

void unit_register(const char *file, const char *name, CMUnitTestFunction run)
{
    const char *module = strstr(file, "tests/unit/") + strlen("tests/unit/");
    name = str_format(&run_arena, "%.*s: %s", (int)strcspn(module, "."), module, name);
    VEC_ADD(&run_arena, &tests, { .name = name, .test_func = run, .teardown_func = clean_up });
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", tests.at, tests.len, NULL, NULL) != 0;
}
