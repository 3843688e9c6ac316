/* What the scan and lint workers do with a skill's files. The first byte chooses the file's name.
 */
#include "fuzz.h"
#include "linter.h"

#include "base/text.h"
#include "confined/scan/scan.h"

static void check_result(const struct scan_result *scan)
{
    struct json_writer first = json_compact(arena);
    struct json_writer second = json_compact(arena);
    struct scan_result received;
    REQUIRE(utf8_valid(str_of(scan->name)) && utf8_valid(str_of(scan->description)));
    scan_result_write(&first, NULL, scan);
    REQUIRE(scan_result_read(arena, json_reread(&first), &received, &err) == 0);
    scan_result_write(&second, NULL, &received);
    REQUIRE(str_equal(json_written(&first), json_written(&second)));

    /* The trusted side must accept all that an honest worker sends. */
    struct buf sent = { .arena = arena };
    struct scan_reply reply = { .scan = *scan };
    msg_add(&sent, MSG(scan_reply, &reply));
    struct str bundle = buf_str(&sent);
    REQUIRE(msg_take(arena, &bundle, MSG(scan_reply, &reply), &err) == 0);

    /* These go on an installer's command line. */
    EACH(package, scan->python_packages)
        REQUIRE(**package != '-' && !strstr(*package, "://"));
    EACH(package, scan->node_packages)
        REQUIRE(**package != '-' && !strstr(*package, "://"));
}

static void read_file(const char *const *names, size_t count, struct str input)
{
    struct scan_result scan;
    if (!input.len)
        return;
    struct scan_input file = { .path = names[(unsigned char)input.ptr[0] % count],
                               .bytes = str_from(input, 1) };
    if (scan_file(arena, &file, &scan, &err) == 0)
        check_result(&scan);
    struct imports_reply imports;
    scan_imports(arena, &(struct imports_request){ .script = file.bytes }, &imports);
    if (skill_is_prose(file.path)) {
        lint_findings findings = { 0 };
        lint_skill_file(arena, fuzz_linter(), file.path, file.bytes, &findings);
    }
}

/* Frontmatter, TOML values and lists of packages. */
FUZZ(manifest)
{
    const char *names[] = { "SKILL.md", "skill.toml", "requirements.txt", "package.json" };
    read_file(names, COUNT_OF(names), input);
}

/* Our walks over tree-sitter's trees. */
FUZZ(code)
{
    const char *names[] = { "main.py", "main.js", "main.ts", "main.sh" };
    read_file(names, COUNT_OF(names), input);
}
