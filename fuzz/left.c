/* The search of a subject's output for the files that it left in its sandbox. */
#include "fuzz.h"

#include "core/message/watch.h"

FUZZ(left)
{
    struct left_files files = { .home = "/home/u",
                                .private_home = "/kept",
                                .starts_in_home = true };
    strv_add_all(arena, &files.paths, WORDS("/home/u/out/a.txt", "/home/u/out", "/tmp/a"));
    struct strv named = left_files_named(arena, &files, input);
    EACH(path, named)
        REQUIRE(strv_has(&files.paths, *path));
    REQUIRE(named.len < files.paths.len);
}
