#include "seen.h"

int try_scan(const char *path, const char *text, struct scan_result *out)
{
    return scan_file(arena, &(struct scan_input){ path, str_of(text), false }, out, &err);
}

struct scan_result scanned(const char *path, const char *text)
{
    struct scan_result scan;
    assert_ok(try_scan(path, text, &scan));
    return scan;
}

const char *seen(const char *path, const char *text, enum capability capability)
{
    struct scan_result scan = scanned(path, text);
    struct strv list = { 0 };
    EACH(use, scan.observed)
        if (use->capability == capability)
            strv_add(arena, &list, str_format(arena, "%zu %s", use->line, use->what));
    return strv_join(arena, &list, "; ");
}
