#include "base/units.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>

/* Within a unit, largest first, and the spelling that we write before the others. */
static const struct suffix {
    enum unit unit;
    const char *text;
    size_t factor;
} suffixes[] = {
    { UNIT_COUNT, "", 1 },           { UNIT_BYTES, "GiB", 1024 * MIB },
    { UNIT_BYTES, "G", 1024 * MIB }, { UNIT_BYTES, "MiB", MIB },
    { UNIT_BYTES, "M", MIB },        { UNIT_BYTES, "KiB", KIB },
    { UNIT_BYTES, "K", KIB },        { UNIT_BYTES, "B", 1 },
    { UNIT_BYTES, "", 1 },           { UNIT_TIME, "d", 86400000 },
    { UNIT_TIME, "h", 3600000 },     { UNIT_TIME, "m", 60000 },
    { UNIT_TIME, "s", 1000 },        { UNIT_TIME, "", 1000 },
    { UNIT_TIME, "ms", 1 },
};

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int clock_timeout(int64_t deadline)
{
    if (deadline == NEVER)
        return -1;
    int64_t left = deadline - clock_now();
    return left < 0 ? 0 : (int)LESSER(left, INT_MAX);
}

struct timestamp clock_timestamp(void)
{
    struct timestamp stamp;
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t len = strftime(stamp.text, sizeof(stamp.text), "%FT%T", gmtime_r(&now.tv_sec, &utc));
    snprintf(stamp.text + len, sizeof(stamp.text) - len, ".%06ldZ", now.tv_nsec / 1000);
    return stamp;
}

bool unit_parse(enum unit unit, struct str text, size_t *out)
{
    const size_t max = (size_t)1 << 48; /* so that no sum or deadline made from it can wrap */
    size_t value = 0;
    size_t digits = 0;
    for (; digits < text.len && text.ptr[digits] >= '0' && text.ptr[digits] <= '9'; digits++)
        if ((value = value * 10 + (size_t)(text.ptr[digits] - '0')) > max)
            return false;
    for (size_t i = 0; digits && i < COUNT_OF(suffixes); i++) {
        const struct suffix *suffix = &suffixes[i];
        if (suffix->unit == unit && str_is(str_from(text, digits), suffix->text) &&
            value <= max / suffix->factor) {
            *out = value * suffix->factor;
            return true;
        }
    }
    return false;
}

struct unit_text unit_format(enum unit unit, size_t value)
{
    struct unit_text out = { "0" };
    for (size_t i = 0; value && i < COUNT_OF(suffixes); i++) {
        if (suffixes[i].unit == unit && value % suffixes[i].factor == 0) {
            snprintf(out.text, sizeof(out.text), "%zu%s", value / suffixes[i].factor,
                     suffixes[i].text);
            break;
        }
    }
    return out;
}
