#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/json/json.h"
#include "base/text.h"

struct json *json_first(const struct json *container)
{
    if (container && container->folded)
        abort();
    return container ? container->first : NULL;
}

struct json *json_member(const struct json *object, struct str key)
{
    if (json_is(object, JSON_OBJECT))
        JSON_EACH(member, object)
            if (str_equal(member->key, key))
                return member;
    return NULL;
}

struct json *json_get(const struct json *object, const char *key)
{
    return json_member(object, str_of(key));
}

size_t json_count(const struct json *container)
{
    size_t count = 0;
    JSON_EACH(child, container)
        count++;
    return count;
}

const char *json_text(struct arena *arena, const struct json *value)
{
    if (!json_is(value, JSON_STRING) || str_find(value->string, STR("\0")))
        return NULL;
    return str_dup(arena, value->string);
}

int json_get_list(struct arena *arena, const struct json *object, const char *key, struct strv *out,
                  struct error *err)
{
    const struct json *list = json_get(object, key);
    if (!json_is(list, JSON_ARRAY))
        return error_set(err, "`%s` is not a list", key);
    JSON_EACH(element, list) {
        const char *text = json_text(arena, element);
        if (!text)
            return error_set(err, "`%s` holds something other than a string", key);
        strv_add(arena, out, text);
    }
    return 0;
}

bool json_has_string(const struct json *array, struct str text)
{
    if (json_is(array, JSON_ARRAY))
        JSON_EACH(element, array)
            if (element->type == JSON_STRING && str_equal(element->string, text))
                return true;
    return false;
}

double json_number(const struct json *number)
{
    AUTO_ARENA struct arena scratch = { 0 };
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    double value = strtod_l(str_dup(&scratch, number->raw), NULL, plain);
    freelocale(plain);
    return value;
}

bool json_integer(const struct json *value, int64_t *out)
{
    if (!json_is(value, JSON_NUMBER))
        return false;
    double number = json_number(value);
    if (!(number >= -0x1p53 && number <= 0x1p53) || (double)(int64_t)number != number)
        return false;
    *out = (int64_t)number;
    return true;
}

/* Orders characters as their UTF-16 forms do: those beyond the BMP come before U+E000. */
static int64_t utf16_rank(int32_t c)
{
    if (c < 0x10000)
        return (int64_t)c * 0x10000;
    return (int64_t)(0xd800 + ((c - 0x10000) >> 10)) * 0x10000 + 0xdc00 + (c & 0x3ff);
}

int json_key_order(struct str a, struct str b)
{
    while (a.len && b.len) {
        int64_t x = utf16_rank(utf8_next(&a));
        int64_t y = utf16_rank(utf8_next(&b));
        if (x != y)
            return x < y ? -1 : 1;
    }
    return (a.len > 0) - (b.len > 0);
}

static int by_key(const void *a, const void *b)
{
    return json_key_order((*(const struct json *const *)a)->key,
                          (*(const struct json *const *)b)->key);
}

json_list json_sorted_members(struct arena *arena, const struct json *object)
{
    json_list members = { 0 };
    JSON_EACH(member, object)
        VEC_ADD(arena, &members, member);
    VEC_SORT(&members, by_key);
    return members;
}

struct json *json_new_string(struct arena *arena, struct str text)
{
    struct json *value = ARENA_NEW(arena, struct json);
    *value = (struct json){ .type = JSON_STRING, .string = text };
    return value;
}
