/* A message is its shape's name and then its fields. A length or a count is a size_t. A string is
 * its length, its bytes and a NUL, so that the decoder need not copy it. */
#include "core/message/msg.h"

#include "core/pin/digest.h"
#include "core/secret/secret.h"

#define EXPANSION_MAX 64

typedef VEC(char) any_vec;

static void put_size(struct buf *out, size_t size)
{
    buf_add(out, (struct str){ (const char *)&size, sizeof(size) });
}

static void put_str(struct buf *out, struct str s)
{
    put_size(out, s.len);
    buf_add(out, s);
    buf_putc(out, '\0');
}

static void put_struct(struct buf *out, const struct shape *shape, const char *body);

static void put_value(struct buf *out, const struct shape_field *field, const void *value)
{
    const char *const *text = value;
    const struct strv *list = value;
    switch (field->kind) {
    case KIND_END:
    case KIND_BYTES:
    case KIND_BELOW:
        buf_add(out, (struct str){ value, field->size });
        break;
    case KIND_STR:
        put_str(out, *(const struct str *)value);
        break;
    case KIND_NULLABLE:
        put_size(out, *text != NULL);
        if (*text)
            put_str(out, str_of(*text));
        break;
    case KIND_TEXT:
        put_str(out, str_of(*text));
        break;
    case KIND_CHARS:
    case KIND_HASH:
        put_str(out, str_of(value));
        break;
    case KIND_STRV:
        put_size(out, list->len);
        EACH(word, *list)
            put_str(out, str_of(*word));
        break;
    case KIND_STRUCT:
        put_struct(out, field->shape, value);
        break;
    }
}

static void put_struct(struct buf *out, const struct shape *shape, const char *body)
{
    for (const struct shape_field *field = shape->fields; field->kind; field++) {
        any_vec values = { (char *)body + field->offset, field->count, 0 };
        if (!field->count) {
            memcpy(&values, body + field->offset, sizeof(values));
            put_size(out, values.len);
        }
        for (size_t i = 0; i < values.len; i++)
            put_value(out, field, values.at + i * field->size);
    }
}

void msg_add(struct buf *bundle, struct msg msg)
{
    put_str(bundle, str_of(msg.shape->name));
    put_struct(bundle, msg.shape, msg.body);
}

struct decoder {
    struct arena *arena;
    struct str rest;
    size_t budget; /* bytes that lists may still take */
    size_t depth;
};

static bool get_bytes(struct decoder *d, void *out, size_t size)
{
    if (size > d->rest.len)
        return false;
    memcpy(out, d->rest.ptr, size);
    d->rest = str_from(d->rest, size);
    return true;
}

static bool get_str(struct decoder *d, struct str *out)
{
    size_t len;
    if (!get_bytes(d, &len, sizeof(len)) || len >= d->rest.len || d->rest.ptr[len] != '\0')
        return false;
    *out = str_head(d->rest, len);
    d->rest = str_from(d->rest, len + 1);
    return true;
}

static bool get_text(struct decoder *d, const char **out)
{
    struct str s;
    if (!get_str(d, &s) || strlen(s.ptr) != s.len)
        return false;
    *out = s.ptr;
    return true;
}

/* Reads how many elements of `size` bytes follow, and charges them to the budget. */
static bool get_count(struct decoder *d, size_t max, size_t size, size_t *out)
{
    if (!get_bytes(d, out, sizeof(*out)) || *out > max || *out > d->budget / size)
        return false;
    d->budget -= *out * size;
    return true;
}

static bool get_below(struct decoder *d, const struct shape_field *field, void *out)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } number;
    if (field->size > sizeof(number) || !get_bytes(d, &number, field->size))
        return false;
    memcpy(out, &number, field->size);
    switch (field->size) {
    case sizeof(uint8_t):
        return number.u8 < field->bound;
    case sizeof(uint16_t):
        return number.u16 < field->bound;
    case sizeof(uint32_t):
        return number.u32 < field->bound;
    default:
        return number.u64 < field->bound;
    }
}

static bool get_struct(struct decoder *d, const struct shape *shape, char *body);

static bool get_value(struct decoder *d, const struct shape_field *field, void *out)
{
    const char *text;
    size_t count;
    switch (field->kind) {
    case KIND_END:
    case KIND_BYTES:
        return get_bytes(d, out, field->size);
    case KIND_BELOW:
        return get_below(d, field, out);
    case KIND_STR:
        return get_str(d, out);
    case KIND_NULLABLE:
        return get_count(d, 1, 1, &count) && (count == 0 || get_text(d, out));
    case KIND_TEXT:
        return get_text(d, out);
    case KIND_CHARS:
        if (!get_text(d, &text) || strlen(text) >= field->size)
            return false;
        memcpy(out, text, strlen(text) + 1);
        return true;
    case KIND_HASH:
        return get_text(d, &text) && (!*text || hash_parse(str_of(text), out));
    case KIND_STRV:
        if (!get_count(d, d->rest.len, sizeof(text), &count))
            return false;
        for (; count && get_text(d, &text); count--)
            strv_add(d->arena, out, text);
        return count == 0;
    case KIND_STRUCT:
        return get_struct(d, field->shape, out);
    }
    return false;
}

/* `body` is zeroed. */
static bool get_struct(struct decoder *d, const struct shape *shape, char *body)
{
    if (++d->depth > MSG_DEPTH_MAX)
        return false;
    for (const struct shape_field *field = shape->fields; field->kind; field++) {
        any_vec values = { body + field->offset, field->count, 0 };
        if (!field->count) {
            if (!get_count(d, d->rest.len, field->size, &values.len))
                return false;
            values.cap = values.len;
            values.at = values.len ? arena_alloc(d->arena, values.len * field->size) : NULL;
            memcpy(body + field->offset, &values, sizeof(values));
        }
        for (size_t i = 0; i < values.len; i++)
            if (!get_value(d, field, values.at + i * field->size))
                return false;
    }
    d->depth--;
    return !shape->is_valid || shape->is_valid(body);
}

static bool get_name(struct decoder *d, const struct shape *shape)
{
    struct str name;
    return get_str(d, &name) && str_is(name, shape->name);
}

bool msg_is(struct str bundle, const struct shape *shape)
{
    return get_name(&(struct decoder){ .rest = bundle }, shape);
}

int msg_take(struct arena *arena, struct str *bundle, struct msg out, struct error *err)
{
    struct decoder d = { .arena = arena, .rest = *bundle };
    d.budget = LESSER(bundle->len, SIZE_MAX / EXPANSION_MAX) * EXPANSION_MAX;
    if (!get_name(&d, out.shape))
        return error_set(err, "a message of type %s was expected", out.shape->name);
    if (out.shape->size)
        memset(out.body, 0, out.shape->size);
    if (!get_struct(&d, out.shape, out.body))
        return error_set(err, "a message of type %s is malformed", out.shape->name);
    *bundle = d.rest;
    return 0;
}

int msg_answer(struct responder *responder, struct str bundle, size_t max, struct buf *replies,
               struct error *err)
{
    for (size_t count = 0; bundle.len; count++) {
        if (count == BUNDLE_REQUESTS_MAX || replies->len > max)
            return error_set(err, "our confined process asked for too much at once");

        AUTO_ARENA struct arena scratch = { 0 };
        const struct request_row *row = responder->rows;
        while (row->request && !msg_is(bundle, row->request))
            row++;
        uint32_t bit = row->request ? (uint32_t)1 << (row - responder->rows) : 0;
        if (!row->request || row->needs & ~responder->permits ||
            (row->once && responder->answered & bit))
            return error_set(err, "our confined process made a request that it may not");
        responder->answered |= bit;

        struct msg request = { row->request, arena_alloc(&scratch, row->request->size) };
        struct msg reply = { row->reply,
                             row->reply ? arena_alloc(&scratch, row->reply->size) : NULL };
        if (msg_take(&scratch, &bundle, request, err) < 0)
            return -1;
        if (row->answer(responder->context, &scratch, request.body, reply.body, err) < 0)
            return -1;
        if (row->reply)
            msg_add(replies, reply);
    }
    return 0;
}

static bool error_is_valid(const void *value)
{
    const struct error *err = value;
    return err->advice_at <= strlen(err->text);
}

SHAPE_CHECKED(error, error_is_valid, FIELD_BELOW(error, reason, ERR_REASONS), FIELD(error, code),
              FIELD(error, refusal), FIELD(error, text), FIELD(error, advice_at),
              FIELD_NULLABLE(error, detail));

SHAPE(secret, FIELD(secret, name), FIELD(secret, value));

static bool digest_is_valid(const void *value)
{
    const struct digest *digest = value;
    return digest->state != DIGEST_KNOWN || digest->value.hex[0];
}

SHAPE_CHECKED(digest, digest_is_valid, FIELD_BELOW(digest, profile, PROFILE_UNKNOWN + 1),
              FIELD_BELOW(digest, state, DIGEST_KNOWN + 1), FIELD(digest, value),
              FIELD_NULLABLE(digest, revision), FIELD_NULLABLE(digest, code));
