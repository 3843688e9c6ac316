/* seen.h: scanning one file, for tests. */
#pragma once

#include "unit.h"

#include "confined/scan/scan.h"

int try_scan(const char *path, const char *text, struct scan_result *out);
struct scan_result scanned(const char *path, const char *text);

/* The capability uses of one capability, as "1 curl; 3 wget". */
const char *seen(const char *path, const char *text, enum capability capability);

#define assert_seen(path, text, capability, expected)                                              \
    assert_string_equal(seen(path, text, CAPABILITY_##capability), expected)
#define assert_clean(path, text) assert_int_equal(scanned(path, text).observed.len, 0)
