#include "core/mcp/message.h"

#include <math.h>

#include "core/gate/methods.h"
#include "core/message/suggestion.h"

int message_check_keys(const struct json *object, const char *const *keys, struct error *err)
{
    if (json_is(object, JSON_OBJECT))
        JSON_EACH(member, object)
            for (const char *const *key = keys; *key; key++)
                if (could_be_read_as(member->key, *key) && !str_is(member->key, *key))
                    return error_set(err, "a key that some parsers would read as `%s`", *key);
    return 0;
}

bool request_id_of(struct arena *arena, const struct json *value, struct request_id *out)
{
    struct buf key = { .arena = arena };
    if (!value || value->raw.len >= ID_MAX)
        return false;
    if (value->type == JSON_STRING) {
        buf_putc(&key, '"');
        buf_add(&key, value->string);
    } else if (value->type == JSON_NUMBER && isfinite(json_number(value))) {
        json_canonical_number(&key, json_number(value));
    } else {
        return false;
    }
    *out = (struct request_id){ str_copy(arena, value->raw), buf_str(&key) };
    return true;
}

struct request_id request_id_copy(struct arena *arena, const struct request_id *id)
{
    return (struct request_id){ str_copy(arena, id->raw), str_copy(arena, id->key) };
}

struct str request_id_as_number(const struct request_id *id)
{
    struct str text = str_from(id->key, 1);
    return str_starts(id->key, "\"") && text.len && str_only(text, DIGITS) ? text : id->key;
}

static void sniff_punctuation(struct sniff *s, char c)
{
    if (c == '"' && s->depth)
        s->in_string = true;
    else if (c == '{' || (c == '[' && s->depth))
        s->depth++;
    else if ((c == '}' || c == ']') && s->depth)
        s->depth--;

    if (!s->depth || (s->depth == 1 && c == ',')) {
        s->in_value = s->in_id = false;
        s->key_len = 0;
    }
}

void sniff_add(struct sniff *s, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (s->in_string) {
            s->in_string = s->escaped || c != '"';
            s->escaped = !s->escaped && c == '\\';
            if (s->in_string && !s->in_value && s->key_len < sizeof(s->key))
                s->key[s->key_len++] = c;
        } else if (c == ':' && s->depth == 1 && !s->in_value) {
            struct str key = { s->key, s->key_len };
            s->in_value = true;
            s->in_id = str_is(key, "id") && !s->id_len;
            s->has_method |= str_is(key, "method");
            s->has_outcome |= str_is(key, "result") || str_is(key, "error");
            continue;
        } else {
            sniff_punctuation(s, c);
        }
        if (s->in_id && s->id_len < sizeof(s->id))
            s->id[s->id_len++] = c;
    }
}

bool request_id_sniffed(struct arena *arena, const struct sniff *sniff, struct request_id *out)
{
    struct json *value;
    struct error ignored;
    if (json_read(arena, (struct str){ sniff->id, sniff->id_len }, NULL, &value, &ignored) < 0)
        return false;
    return request_id_of(arena, value, out);
}

int message_read(struct arena *arena, struct str line, const struct limits *limits, size_t keep,
                 struct message *m, struct error *err)
{
    const char *const *envelope = WORDS("jsonrpc", "id", "method", "params", "result", "error");
    const char *const *body = WORDS("_meta", "name", "arguments", "cursor", "nextCursor",
                                    "requestId", "inputRequests", "inputResponses", "result");
    struct json_limits json_limits = limits_for_json(limits, keep);
    *m = (struct message){ .line = line };
    if (json_read(arena, line, &json_limits, &m->root, err) < 0)
        return -1;
    if (m->root->type == JSON_ARRAY)
        return error_set(err, "a batch; send each message by itself");
    if (message_check_keys(m->root, envelope, err) < 0)
        return -1;
    if (!str_is(json_string(json_get(m->root, "jsonrpc")), "2.0"))
        return error_set(err, "no \"jsonrpc\":\"2.0\"");

    const struct json *id = json_get(m->root, "id");
    const struct json *method = json_get(m->root, "method");
    m->params = json_get(m->root, "params");
    m->result = json_get(m->root, "result");
    m->error = json_get(m->root, "error");
    if (!!method + !!m->result + !!m->error != 1)
        return error_set(err, "not exactly one of `method`, `result` and `error`");
    if (method && method->type != JSON_STRING)
        return error_set(err, "a method that is no string");
    if ((m->params && !json_is(m->params, JSON_OBJECT) && !json_is(m->params, JSON_NULL)) ||
        (!method && !json_is(m->result ? m->result : m->error, JSON_OBJECT)))
        return error_set(err, "params, a result or an error that is no object");
    if ((id || !method) && !request_id_of(arena, id, &m->id))
        return error_set(err, "an id that is neither a number nor a short string");
    m->method = json_string(method);
    m->type = MESSAGE_RESPONSE;
    if (method)
        m->type = id ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION;
    return message_check_keys(m->result ? m->result : m->params, body, err);
}

int message_read_envelope(struct arena *arena, struct str line, const struct limits *limits,
                          struct message *out, struct error *err)
{
    struct json_limits json_limits = limits_for_json(limits, 0);
    if (message_read(arena, line, limits, 2, out, err) < 0)
        return -1;
    return json_unfold(arena, json_get(out->result ? out->result : out->params, "_meta"),
                       &json_limits, err);
}

const struct json *message_meta(const struct message *m, const char *key)
{
    return json_get(json_get(m->params, "_meta"), key);
}

int64_t message_error_code(const struct message *response)
{
    int64_t code;
    return json_integer(json_get(response->error, "code"), &code) && code ? code : RPC_INTERNAL;
}

struct str message_splice(struct arena *arena, struct str line, struct str part,
                          struct str replacement)
{
    struct buf out = { .arena = arena };
    size_t start = (size_t)(part.ptr - line.ptr);
    buf_add(&out, str_head(line, start));
    buf_add(&out, replacement);
    buf_add(&out, str_from(line, start + part.len));
    return buf_str(&out);
}

static int splice_order(const void *a, const void *b)
{
    const char *x = ((const struct splice *)a)->part.ptr;
    const char *y = ((const struct splice *)b)->part.ptr;
    return (x > y) - (x < y);
}

struct str message_splice_all(struct arena *arena, struct str line, splice_list *splices)
{
    struct buf out = { .arena = arena };
    size_t size = line.len + 1;
    if (!splices->len)
        return line;
    VEC_SORT(splices, splice_order);
    EACH(splice, *splices)
        size += splice->replacement.len;
    buf_room(&out, size);
    EACH(splice, *splices) {
        size_t start = (size_t)(splice->part.ptr - line.ptr);
        buf_add(&out, str_head(line, start));
        buf_add(&out, splice->replacement);
        line = str_from(line, start + splice->part.len);
    }
    buf_add(&out, line);
    return buf_str(&out);
}

struct str message_readdress(struct arena *arena, struct str line, const struct json *one,
                             const struct json *other, struct str id)
{
    splice_list splices = { 0 };
    if (one)
        VEC_ADD(arena, &splices, { one->raw, id });
    if (other)
        VEC_ADD(arena, &splices, { other->raw, id });
    return message_splice_all(arena, line, &splices);
}

static struct json_writer begin(struct arena *arena, struct str id)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "jsonrpc", "2.0");
    if (id.len)
        json_put_raw(&w, "id", id);
    return w;
}

struct json_writer message_begin_result(struct arena *arena, struct str id)
{
    struct json_writer w = begin(arena, id);
    json_open(&w, "result", '{');
    return w;
}

struct json_writer message_begin_error(struct arena *arena, struct str id, int64_t code,
                                       const char *text)
{
    struct json_writer w = begin(arena, id.len ? id : STR("null"));
    json_open(&w, "error", '{');
    json_put_int(&w, "code", code);
    json_put_text(&w, "message", suggestions_completed(arena, text));
    return w;
}

struct json_writer message_begin_request(struct arena *arena, struct str id, const char *method)
{
    struct json_writer w = begin(arena, id);
    json_put_text(&w, "method", method);
    json_open(&w, "params", '{');
    return w;
}

struct str message_end(struct json_writer *w)
{
    json_close(w, '}');
    json_close(w, '}');
    return json_written(w);
}

void message_put_text(struct json_writer *w, struct str text)
{
    json_open(w, NULL, '{');
    json_put_text(w, "type", "text");
    json_put_str(w, "text", text);
    json_close(w, '}');
}

void message_put_uncached(struct json_writer *w)
{
    json_put_text(w, "resultType", "complete");
    json_put_int(w, "ttlMs", 0);
    json_put_text(w, "cacheScope", "private");
}

struct str message_cancellation(struct arena *arena, struct str id)
{
    struct json_writer w = message_begin_request(arena, STR(""), "notifications/cancelled");
    json_put_raw(&w, "requestId", id);
    return message_end(&w);
}

struct str message_error(struct arena *arena, struct str id, int64_t code, const char *text)
{
    struct json_writer w = message_begin_error(arena, id, code, text);
    return message_end(&w);
}

struct str message_refusal(struct arena *arena, struct str id, int64_t code, const char *why)
{
    return message_error(arena, id, code,
                         str_format(arena, "pinlatch refused this message: %s", why));
}
