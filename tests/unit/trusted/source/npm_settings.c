#include "samples.h"

#include "trusted/source/npm.h"

/* The installer's .npmrc, where npm says that its settings are `members`; or NULL after a failure.
 */
static const char *npmrc_for(const char *members)
{
    const char *settings = str_format(arena, "{'registry':'https://registry.test/',%s}", members);
    struct freezing f = { arena, &(struct launch){ .subject = sample_subject() },
                          .tool = sample_program("npm", quoted(settings)),
                          .installer.folder = scratch("") };
    struct npm npm = { .f = &f };
    return npm_configure(&npm, &err) == 0 ? npm.settings : NULL;
}

TEST(a_projects_setting_cannot_add_lines_to_the_installers)
{
    assert_contains(npmrc_for("'@a:registry':'https://a.test/b'"),
                    "\n@a:registry=https://a.test/b\n");
    assert_null(npmrc_for("'@a:registry':'https://a.test/\\n[section]'"));
    assert_contains(err.text, "`@a:registry` in an .npmrc: the URL of an index holds a line's end");
    assert_null(npmrc_for("'@a:registry':'https://a.test/\\rproxy=b'"));
    assert_null(strstr(npmrc_for("'@a\\nproxy=b\\n@c:registry':'https://a.test/'"), "proxy"));
    assert_contains(npmrc_for("'strict-ssl':[\n'a=b'\n]"), "\nstrict-ssl=[\"a=b\"]\n");
}
