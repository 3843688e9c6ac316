#include "seen.h"

TEST(requirements_are_taken_as_an_installer_takes_them)
{
    struct scan_result scan =
        scanned("scripts/requirements.txt",
                "# a comment\r\npypdf >= 4, <6  # why\r\nb[x]==1 \\\n  --hash=sha256:0\n"
                "c ; python_version < \"3.11\"\n");
    assert_list(&scan.python_packages, "pypdf>=4,<6; b[x]==1; c; python_version < \"3.11\"");
}

TEST(a_flag_a_url_or_a_path_is_no_requirement)
{
    struct scan_result scan = scanned(
        "requirements.txt", "-r more.txt\n--index-url https://a.test\n-e .\n./b\nc/d\ne.whl\n"
                            "f @ https://a.test/f\ngit+https://a.test/g\nh.tar.gz\nfine\n");
    assert_list(&scan.python_packages, "fine");
}

TEST(a_script_may_list_its_own_packages)
{
    struct scan_result scan =
        scanned("a.py", "# /// script\n# dependencies = [\n#   'rich>=13',\n#\n"
                        "#   '--pre',\n# ]\n# ///\n");
    assert_list(&scan.python_packages, "rich>=13");
    assert_int_equal(scanned("a.py", "# /// script\n# dependencies = ['a']\n").python_packages.len,
                     0);
}

TEST(only_registry_dependencies_come_from_package_json)
{
    struct scan_result scan =
        scanned("package.json",
                quoted("{'devDependencies':{'a':'1'},'dependencies':{'docx':'^9','@b/c':'',"
                       "'d':'file:..','e':'user/repo','f':'..','g':'g.tgz','-h':'1','i/j':'1'}}"));
    assert_list(&scan.node_packages, "docx@^9; @b/c@*");
    assert_int_equal(scanned("package.json", "{{ template }}").node_packages.len, 0);
}

TEST(the_packages_of_templates_and_examples_are_not_the_skills)
{
    const char *text = quoted("{'dependencies':{'a':'1'}}");
    assert_int_equal(scanned("scripts/package.json", text).node_packages.len, 1);
    assert_int_equal(scanned("assets/app/package.json", text).node_packages.len, 0);
    assert_int_equal(scanned("examples/requirements.txt", "a").python_packages.len, 0);
}
