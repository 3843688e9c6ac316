#include "unit.h"

#include "core/message/watch.h"

static struct left_files left_in(struct arena *in)
{
    struct left_files files = { .home = "/home/u",
                                .private_home = "/kept",
                                .starts_in_home = true };
    strv_add_all(in, &files.paths, WORDS("/home/u/out/a.txt", "/home/u/out", "/tmp/a.html"));
    return files;
}

TEST(a_left_file_is_named_only_by_its_whole_path)
{
    static const char *const rows[][2] = {
        { "Saved to /tmp/a.html.", "/tmp/a.html" },
        { "{\"text\":\"done\\n/tmp/a.html\"}", "/tmp/a.html" },
        { "see ~/out/ and ~/out/a.txt", "/home/u/out/a.txt" },
        { "[shot](./out/a.txt)", "/home/u/out/a.txt" },
        { "in /home/u/out/", "/home/u/out" },
        { "/tmp/a.html.gz /var/tmp/a.html /srv/out/a.txt, find out", "" },
    };
    AUTO_ARENA struct arena scratch = { 0 };
    struct left_files files = left_in(&scratch);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct strv named = left_files_named(&scratch, &files, str_of(rows[i][0]));
        assert_string_equal(strv_join(&scratch, &named, " "), rows[i][1]);
    }
}

TEST(the_note_on_left_files_repeats_no_name_of_the_subjects)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct left_files files = left_in(&scratch);
    const char *note = left_files_note(&scratch, "server", "fx", &files, &files.paths);
    assert_contains(note, "is really in /kept.");
    assert_null(strstr(note, "a.txt"));
    assert_null(strstr(note, "a.html"));
    assert_null(left_files_note(&scratch, "server", "fx", &files, &(struct strv){ 0 }));
}
