/* RFC 8785, the JSON Canonicalization Scheme. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json/json.h"
#include "base/text.h"

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static struct decimal rounded(double number, int precision)
{
    char text[64];
    struct decimal d = { 0 };
    snprintf(text, sizeof(text), "%.*e", precision, number);
    const char *p = text;
    for (; *p != 'e'; p++)
        if (*p >= '0' && *p <= '9') /* the point is whatever the locale says */
            d.digits = d.digits * 10 + (uint64_t)(*p - '0');
    d.exponent = (int)strtol(p + 1, NULL, 10) - precision;
    return d;
}

static bool reads_back(struct decimal d, double number)
{
    char text[64];
    snprintf(text, sizeof(text), "%" PRIu64 "e%d", d.digits, d.exponent);
    return strtod(text, NULL) == number;
}

static struct decimal shortest(double number)
{
    if (number < 0x1p53 && number == (double)(uint64_t)number)
        return (struct decimal){ (uint64_t)number, 0 };
    for (int precision = 0; precision < 16; precision++) {
        struct decimal d = rounded(number, precision);
        if (reads_back(d, number))
            return d;
        /* At a power of two the doubles above are twice as far apart as those below, so the next
         * decimal up may read back when the nearest does not. */
        d.digits++;
        if (reads_back(d, number))
            return d;
    }
    return rounded(number, 16);
}

int json_shortest_digits(double number, char digits[JSON_DIGITS_MAX])
{
    struct decimal d = shortest(number);
    for (; d.digits && d.digits % 10 == 0; d.digits /= 10)
        d.exponent++;
    return snprintf(digits, JSON_DIGITS_MAX, "%" PRIu64, d.digits) + d.exponent;
}

void json_canonical_number(struct buf *out, double number)
{
    static const char zeros[] = "000000000000000000000";
    char digits[JSON_DIGITS_MAX];
    if (number < 0)
        buf_putc(out, '-');
    int point = json_shortest_digits(fabs(number), digits);
    int count = (int)strlen(digits);

    if (point > 21 || point <= -6)
        buf_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point >= count)
        buf_printf(out, "%s%.*s", digits, point - count, zeros);
    else if (point > 0)
        buf_printf(out, "%.*s.%s", point, digits, digits + point);
    else
        buf_printf(out, "0.%.*s%s", -point, zeros, digits);
}

static int add_string(struct buf *out, struct str text, struct error *err)
{
    /* Every surrogate starts with this byte, and the reader has ruled out other faults. */
    if (str_find(text, STR("\xed")) && !utf8_valid(text))
        return error_set(err, "a string holds half a surrogate pair");
    json_canonical_string(out, text);
    return 0;
}

static int add_value(struct arena *scratch, struct buf *out, const struct json *value,
                     struct error *err)
{
    if (value->type == JSON_STRING)
        return add_string(out, value->string, err);
    if (value->type == JSON_OBJECT) {
        json_list members = json_sorted_members(scratch, value);
        buf_putc(out, '{');
        EACH(member, members) {
            if (member > members.at)
                buf_putc(out, ',');
            if (add_string(out, (*member)->key, err) < 0)
                return -1;
            buf_putc(out, ':');
            if (add_value(scratch, out, *member, err) < 0)
                return -1;
        }
        buf_putc(out, '}');
    } else if (value->type == JSON_ARRAY) {
        buf_putc(out, '[');
        JSON_EACH(element, value) {
            if (add_value(scratch, out, element, err) < 0)
                return -1;
            if (element->next)
                buf_putc(out, ',');
        }
        buf_putc(out, ']');
    } else if (value->type == JSON_NUMBER) {
        double number = json_number(value);
        if (!isfinite(number))
            return error_set(err, "a number is too large for a double");
        json_canonical_number(out, number);
    } else {
        buf_add(out, value->raw);
    }
    return 0;
}

int json_canonical(struct buf *out, const struct json *value, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return add_value(&scratch, out, value, err);
}
