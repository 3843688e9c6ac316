#include "core/pin/format.h"

#include <inttypes.h>

int format_check(const struct json *document, int known, struct error *err)
{
    int64_t format;
    if (!json_integer(json_get(document, "format"), &format) || format < 1)
        return error_set(err, "it has no format version");
    if (format > known) {
        error_set(err,
                  "it has format %" PRId64 ", which is newer than the format %d that this "
                  "pinlatch reads; upgrade pinlatch",
                  format, known);
        return error_because(err, ERR_NEWER_FORMAT);
    }
    return 0;
}

int format_check_members(const struct json *object, const char *what, const char *const *known,
                         bool quote, struct error *err)
{
    if (!json_is(object, JSON_OBJECT))
        return error_set(err, "%s is not an object", what);
    JSON_EACH(member, object)
        if (!str_among(member->key, known))
            return quote ? error_set(err, "%s has the unknown member `%.*s`", what,
                                     STR_ARG(member->key))
                         : error_set(err, "%s has a member that this version does not know", what);
    return 0;
}
