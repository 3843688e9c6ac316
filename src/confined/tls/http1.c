#include "confined/tls/http1.h"

#include "base/url/url.h"

#define NUMBER_DIGITS_MAX 15 /* so that no length overflows */

int http1_gather(struct buf *text, struct str *bytes, struct error *err)
{
    for (struct str line; bytes->len;) {
        const char *end = memchr(bytes->ptr, '\n', bytes->len);
        line = str_head(*bytes, end ? (size_t)(end - bytes->ptr) + 1 : bytes->len);
        if (line.len > HTTP1_HEAD_MAX - text->len)
            return error_set(err, "its head is larger than %zu KiB", HTTP1_HEAD_MAX / KIB);
        buf_add(text, line);
        *bytes = str_from(*bytes, line.len);
        struct str all = buf_str(text);
        if (end && !str_ends(all, "\r\n"))
            return error_set(err, "a line ends with a bare line feed");
        if (str_is(all, "\r\n")) /* old clients send one after a body */
            text->len = 0;
        else if (str_ends(all, "\r\n\r\n"))
            return 1;
    }
    return 0;
}

static bool has_control(struct str line)
{
    for (size_t i = 0; i < line.len; i++)
        if (byte_is(line.ptr[i], BYTE_CONTROL) || line.ptr[i] == '\r')
            return true;
    return false;
}

int http1_parse(struct arena *arena, struct str text, struct http1_head *out, struct error *err)
{
    *out = (struct http1_head){ 0 };
    for (struct str line; str_next(&text, '\n', &line) && --line.len;) {
        struct str name = str_until(line, ":");
        if (has_control(line))
            return error_set(err, "its head has a control character");
        if (!out->line.len) {
            out->line = line;
            continue;
        }
        if (byte_is(line.ptr[0], BYTE_BLANK))
            return error_set(err, "a header is folded over two lines");
        if (name.len == line.len || !header_is_name(name))
            return error_set(err, "a header has a malformed name");
        if (out->fields.len == HTTP1_FIELDS_MAX)
            return error_set(err, "it has more than %d headers", HTTP1_FIELDS_MAX);
        VEC_ADD(arena, &out->fields, { name, str_trim(str_from(line, name.len + 1)) });
    }
    return 0;
}

static char fold(char c)
{
    return (char)(c == '_' ? '-' : ascii_lower(c));
}

bool http1_field_in(const struct http1_field *field, const char *names)
{
    for (struct str rest = str_of(names), name; str_next(&rest, ' ', &name);) {
        size_t same = 0;
        while (name.len == field->name.len && same < name.len &&
               fold(name.ptr[same]) == fold(field->name.ptr[same]))
            same++;
        if (same == name.len)
            return true;
    }
    return false;
}

bool http1_lists(const struct http1_head *head, const char *name, const char *item)
{
    EACH(field, head->fields) {
        struct str rest = http1_field_in(field, name) ? field->value : STR("");
        for (struct str entry; str_next(&rest, ',', &entry);)
            if (ascii_same(str_trim(entry), str_of(item)))
                return true;
    }
    return false;
}

static bool read_number(struct str digits, int base, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = hex_value(digits.ptr[i]);
        if (digit < 0 || digit >= base || i == NUMBER_DIGITS_MAX)
            return false;
        *out = *out * (uint64_t)base + (uint64_t)digit;
    }
    return digits.len;
}

int http1_body_start(struct http1_body *body, const struct http1_head *head,
                     enum http1_stage otherwise, struct error *err)
{
    bool is_framed = false;
    *body = (struct http1_body){ .stage = otherwise };
    EACH(field, head->fields) {
        if (!http1_field_in(field, "content-length transfer-encoding"))
            continue;
        if (is_framed || str_find(field->name, STR("_")))
            return error_set(err, "its framing is ambiguous: it may have one Content-Length or one "
                                  "Transfer-Encoding, and not both");
        is_framed = true;
        body->is_chunked = http1_field_in(field, "transfer-encoding");
        if (body->is_chunked && !ascii_same(field->value, STR("chunked")))
            return error_set(err, "its framing is ambiguous: Transfer-Encoding is not `chunked`");
        if (body->is_chunked)
            body->stage = BODY_CHUNK_SIZE;
        else if (read_number(field->value, 10, &body->left))
            body->stage = body->left ? BODY_COUNTED : BODY_DONE;
        else
            return error_set(err, "its framing is ambiguous: Content-Length is not a number");
    }
    return 0;
}

/* Returns whether the line, which has no line end, is what this stage expects. */
static bool follow_line(struct http1_body *body, struct str line)
{
    switch (body->stage) {
    case BODY_CHUNK_SIZE:
        if (!read_number(str_until(line, ";"), 16, &body->left))
            return false;
        body->stage = body->left ? BODY_CHUNK : BODY_TRAILERS;
        return true;
    case BODY_CHUNK_END:
        body->stage = BODY_CHUNK_SIZE;
        return !line.len;
    default:
        body->stage = line.len ? BODY_TRAILERS : BODY_DONE;
        return ++body->trailers <= HTTP1_FIELDS_MAX;
    }
}

static int take_line(struct http1_body *body, struct str *bytes, struct error *err)
{
    bool is_whole = false;
    for (; bytes->len && !is_whole && body->line_len < sizeof(body->line);
         *bytes = str_from(*bytes, 1)) {
        body->line[body->line_len++] = bytes->ptr[0];
        is_whole = bytes->ptr[0] == '\n';
    }
    struct str line = { body->line, body->line_len };
    if (!is_whole && line.len < sizeof(body->line))
        return 0;
    body->line_len = 0;
    if (!str_ends(line, "\r\n") || has_control(str_head(line, line.len - 2)) ||
        !follow_line(body, str_head(line, line.len - 2)))
        return error_set(err, "its framing is ambiguous: a chunk is malformed");
    return 0;
}

int http1_body_take(struct http1_body *body, struct str *bytes, struct str *content,
                    struct error *err)
{
    *content = STR("");
    switch (body->stage) {
    case BODY_DONE:
        return 0;
    case BODY_TO_THE_END:
        *content = *bytes;
        break;
    case BODY_COUNTED:
    case BODY_CHUNK:
        *content = str_head(*bytes, (size_t)LESSER(body->left, bytes->len));
        body->left -= content->len;
        if (!body->left)
            body->stage = body->is_chunked ? BODY_CHUNK_END : BODY_DONE;
        break;
    default:
        return take_line(body, bytes, err);
    }
    *bytes = str_from(*bytes, content->len);
    return 0;
}

void http1_body_put(const struct http1_body *body, struct str content, struct buf *out)
{
    if (body->is_chunked && content.len)
        buf_printf(out, "%zx\r\n", content.len);
    buf_add(out, content);
    if (body->is_chunked && content.len)
        buf_puts(out, "\r\n");
    if (body->is_chunked && body->stage == BODY_DONE)
        buf_puts(out, "0\r\n\r\n");
}
