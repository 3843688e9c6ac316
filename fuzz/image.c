/* What an image holds, and the file of a container's --env-file. */
#include "trusted/launch/image.c" /* NOLINT(bugprone-suspicious-include) */

#include <fcntl.h>
#include <sys/stat.h>

/* For the file below, any .pyc is this one, and its source's time and size spell TIME and SIZE. */
static int pyc_file;
#define open(path, flags) dup(pyc_file)
#define lstat(path, st)                                                                            \
    ((void)(path), *(st) = (struct stat){ .st_mtime = 0x454d4954, .st_size = 0x455a4953 }, 0)
#include "trusted/source/image_tree.c" /* NOLINT(bugprone-suspicious-include) */

#include "readers.h"

/* The settings, and after a form feed /etc/passwd. There is a program, and a home of its own. */
void fuzz_image_settings(struct str text)
{
    struct container container = { 0 };
    struct pin pin = { .source.runner.container = &container };
    struct sandbox_plan plan = { .arena = arena };
    struct str settings = STR("");
    str_next(&text, '\f', &settings);
    struct image_plan image = { .plan = &plan,
                                .code = &(struct checked_code){ .pin = &pin },
                                .root = "/nowhere",
                                .settings = fuzz_json_of(settings) };
    if (follow_settings(&image, text, &err) < 0)
        return;
    REQUIRE(plan.argv.len && environment_get(&plan, "PATH") && environment_get(&plan, "HOME"));
    REQUIRE(plan.home[0] == '/' && plan.home[1] && path_is_plain(plan.home));
    REQUIRE(!path_below(plan.home, "/proc"));
}

/* Each variable is the end of a line of the file. */
void fuzz_env_file(struct str text)
{
    for (struct str name, value; next_variable(&text, &name, &value);) {
        REQUIRE(name.len && str_only(name, ALPHANUMERIC "_") && name.ptr[name.len] == '=');
        REQUIRE(!str_find(value, STR("\n")));
    }
}

/* A link's target climbs out of the image just if it would leave a folder that stood for the root.
 */
void fuzz_image_link(struct str text)
{
    const char *target = str_dup(arena, text);
    const char *root = "/\n"; /* a name by which the target cannot come back */
    if (strchr(target, '\n'))
        return;
    const char *reached = path_tidy(arena, str_format(arena, "%s/usr/bin/%s", root, target));
    REQUIRE(climbs_out("/usr/bin/link", target) == !path_below(reached, root));
}

/* A .pyc is marked just if it has flags, none is set, and it is fresh. No other byte changes. */
void fuzz_pyc_head(struct str text)
{
    struct str after;
    pyc_file = fuzz_file(text);
    REQUIRE(keep_compiled(arena, "/lib/python3/__pycache__/a.pyc", &err) == 0);
    REQUIRE(lseek(pyc_file, 0, SEEK_SET) == 0);
    REQUIRE(fd_read_all(arena, pyc_file, "a.pyc", text.len, &after, &err) == 0);
    struct str expected = str_copy(arena, text);
    if (str_equal(str_head(str_from(text, 4), 12), STR("\0\0\0\0TIMESIZE")) &&
        (uint8_t)text.ptr[0] + 256 * (uint8_t)text.ptr[1] >= MAGIC_WITH_FLAGS)
        ((char *)expected.ptr)[4] = PYC_UNCHECKED;
    REQUIRE(str_equal(after, expected));
}
