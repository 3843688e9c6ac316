#include "seen.h"

int try_scan(const char *path, const char *text, struct survey *out)
{
    return scan_file(arena, &(struct scan_input){ path, str_of(text), false }, out, &err);
}

struct survey scanned(const char *path, const char *text)
{
    struct survey survey;
    assert_ok(try_scan(path, text, &survey));
    return survey;
}

const char *seen(const char *path, const char *text, enum capability capability)
{
    struct survey survey = scanned(path, text);
    struct strv list = { 0 };
    EACH(sighting, survey.observed)
        if (sighting->capability == capability)
            strv_add(arena, &list, str_format(arena, "%zu %s", sighting->line, sighting->what));
    return strv_join(arena, &list, "; ");
}
