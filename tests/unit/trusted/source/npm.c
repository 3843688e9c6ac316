#include "samples.h"

#include "base/file.h"
#include "trusted/source/npm.h"

TEST(a_pins_package_cannot_hide_the_end_of_its_folder_behind_a_nul)
{
    struct freezing f = { arena, &(struct launch){ .subject = sample_subject() },
                          .tool =
                              sample_program("npm", "{\"registry\":\"https://registry.test/\"}"),
                          .installer.folder = scratch("") };
    f.frozen.packages = parse("{'node_modules/a':{'version':'1.0.0','integrity':'x'},"
                              "'node_modules/b\\u0000/../..':{'version':'1.0.0','integrity':'x'}}");
    assert_ok(dir_make(scratch("tree"), 0700, &err));
    assert_fails(npm_freeze(&f, &err), "node_modules/b is not from a registry");
}
