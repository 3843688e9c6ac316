#include "core/source/package.h"

#include "samples.h"

static struct pin *frozen_pin(const char *const *command, const char *packages)
{
    struct pin *pin = PIN(LIST_TOOL);
    struct strv words = { 0 };
    strv_add_all(arena, &words, command);
    assert_ok(source_set_words(arena, &pin->source, words, &err));
    pin->code.frozen.packages = packages ? parse(packages) : NULL;
    return pin;
}

/* A package that was asked for has a star. */
static const char *listed(const struct pin *pin)
{
    package_list packages = pin_packages(arena, pin);
    struct strv texts = { 0 };
    EACH(package, packages)
        strv_add(
            arena, &texts,
            str_format(arena, "%s%s", package_text(arena, package), package->is_asked ? "*" : ""));
    return strv_join(arena, &texts, " ");
}

TEST(npm_packages_have_their_real_names)
{
    struct pin *pin =
        frozen_pin(WORDS("npx", "@s/a"),
                   "{'node_modules/@s/a':{'version':'1.0.0','integrity':'sha512-x sha1-y'},"
                   "'node_modules/b/node_modules/@s/a':{'version':'0.1.0'},"
                   "'node_modules/my_node_modules/node_modules/c':{'version':'2.0.0'},"
                   "'node_modules/alias':{'name':'real','version':'3.0.0'}}");
    struct package own;
    assert_string_equal(listed(pin), "npm:@s/a@1.0.0* npm:@s/a@0.1.0 npm:c@2.0.0 npm:real@3.0.0");
    assert_true(pin_own_package(arena, pin, &own));
    assert_string_equal(package_text(arena, &own), "npm:@s/a@1.0.0");
    assert_list(&own.integrity, "sha512-x; sha1-y");
}

TEST(a_plugin_lists_its_scripts_packages_and_its_servers)
{
    struct pin *plugin = frozen_pin(WORDS("true"), NULL);
    struct packages *python = &plugin->skill.packages[RUNTIME_PYTHON];
    struct package own;
    strv_add(arena, &python->wanted, "Py_PDF>=4");
    python->frozen.packages = parse("{'py-pdf':{'version':'4.0'},'six':{'version':'1'}}");
    VEC_ADD(arena, &plugin->plugin.servers,
            frozen_pin(WORDS("uvx", "A.b"), "{'a-b':{'version':'1'},'c':{'version':'2'},"
                                            "'c@3':{'name':'c','version':'3'}}"));
    assert_string_equal(listed(plugin),
                        "pypi:py-pdf@4.0* pypi:six@1 pypi:a-b@1* pypi:c@2 pypi:c@3");
    assert_false(pin_own_package(arena, plugin, &own));
}

TEST(a_repository_and_an_image_are_packages)
{
    struct pin *pin = frozen_pin(WORDS("npx", "git+https://a.test/r.git"), "{}");
    pin->code.frozen.revision.commit = "abc";
    assert_string_equal(listed(pin), "git:https://a.test/r.git@abc*");
    pin = frozen_pin(WORDS("docker", "run", "-i", "mcp/fetch"),
                     "{'docker.io/mcp/fetch':{'version':'sha256:0'}}");
    assert_string_equal(listed(pin), "image:docker.io/mcp/fetch@sha256:0*");
}
