#include "base/block.h"
#include "base/file.h"
#include "base/json/json.h"
#include "base/text.h"

#define FILE_MAX (512 * MIB)

struct json_reader {
    struct arena *arena;
    struct arena scratch; /* holds `keys` */
    const char *start, *at, *end;
    struct json_limits limits;
    size_t kept;
    VEC(struct str) keys; /* of every object that is open, innermost last */
    struct error *err;
};

static int fail(struct json_reader *r, const char *what)
{
    size_t line = 1;
    const char *line_start = r->start;
    struct str rest = { r->at, (size_t)(r->end - r->at) };
    if (rest.len && utf8_next(&rest) <= 0) /* as in a file that was saved in another encoding */
        what = "bytes that are not UTF-8 text";
    for (const char *p = r->start; p < r->at; p++) {
        if (*p == '\n') {
            line++;
            line_start = p + 1;
        }
    }
    return error_set(r->err, "%s at line %zu, column %zu", what, line,
                     (size_t)(r->at - line_start) + 1);
}

static int peek(const struct json_reader *r)
{
    return r->at < r->end ? (unsigned char)*r->at : -1;
}

static bool take(struct json_reader *r, char c)
{
    if (peek(r) != c)
        return false;
    r->at++;
    return true;
}

static int unexpected(struct json_reader *r, const char *what)
{
    return fail(r, r->at < r->end ? what : "the JSON text ends early");
}

static void skip_space(struct json_reader *r)
{
    while (r->at < r->end && (*r->at == ' ' || *r->at == '\n' || *r->at == '\t' || *r->at == '\r'))
        r->at++;
}

/* Skips printable ASCII other than a quote or a backslash. */
static const char *skip_plain(const char *p, const char *end)
{
    for (; end - p >= BLOCK_SIZE; p += BLOCK_SIZE) {
        byte_block here = block_at(p);
        size_t count = block_first((here < ' ') | (here == '"') | (here == '\\'));
        if (count < BLOCK_SIZE)
            return p + count;
    }
    while (p < end && (signed char)*p >= ' ' && *p != '"' && *p != '\\')
        p++;
    return p;
}

/* Skips some printable ASCII along with the commonest escapes, which a long text has in each line.
 * Two backslashes are not among those, so each backslash that is skipped starts an escape. */
static const char *skip_lines(const char *p, const char *end)
{
    const char *start = p;
    while (end - p > BLOCK_SIZE && *start != '"') {
        byte_block here = block_at(p), next = block_at(p + 1);
        byte_block escapes = here == '\\', quotes = next == '"';
        byte_block common = quotes | (next == 'n') | (next == 't') | (next == 'r');
        size_t count = block_first((here < ' ') | (escapes & ~common) | (quotes & ~escapes));
        p += count;
        if (count < BLOCK_SIZE)
            break;
    }
    return p > start && p[-1] == '\\' ? p + 1 : p;
}

/* The code unit of a \uXXXX at `p`, or -1. */
static int32_t code_unit(const char *p, const char *end)
{
    if (end - p < 6 || p[0] != '\\' || p[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = hex_value(p[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

/* Takes the escape at `*p` and returns its character, or -1. */
static inline int32_t take_escape(const char **p, const char *end)
{
    static const unsigned char meanings[256] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };
    int32_t meaning = end - *p >= 2 ? meanings[(unsigned char)(*p)[1]] : 0;
    if (meaning) {
        *p += 2;
        return meaning;
    }
    int32_t high = code_unit(*p, end);
    if (high < 0)
        return -1;
    *p += 6;
    int32_t low = high >= 0xd800 && high < 0xdc00 ? code_unit(*p, end) : -1;
    if (low < 0xdc00 || low > 0xdfff)
        return high;
    *p += 6;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static struct str decode(struct arena *arena, struct str body)
{
    struct buf out = { .arena = arena };
    buf_room(&out, body.len + 4);
    for (const char *p = body.ptr, *end = p + body.len; p < end;) {
        const char *escape = memchr(p, '\\', (size_t)(end - p));
        buf_add(&out, (struct str){ p, (size_t)((escape ? escape : end) - p) });
        if (!escape)
            break;
        p = escape;
        utf8_add(&out, take_escape(&p, end));
    }
    return buf_str(&out);
}

/* Skips characters beyond ASCII, which in most scripts come many in a row. */
static int skip_wide(struct json_reader *r)
{
    while (peek(r) >= 0x80) {
        struct str rest = { r->at, (size_t)(r->end - r->at) };
        int32_t wide = utf8_next(&rest);
        if (wide == UTF8_INVALID || is_surrogate(wide))
            return fail(r, "bytes that are not UTF-8 text");
        r->at = rest.ptr;
    }
    return 0;
}

/* `out` is NULL when the string is only to be checked. */
static int read_string(struct json_reader *r, struct arena *arena, struct str *out)
{
    const char *body = ++r->at;
    bool escaped = false;
    for (int c; r->at = skip_plain(r->at, r->end), (c = peek(r)) != '"';) {
        if (c == '\\') {
            int32_t meant = take_escape(&r->at, r->end);
            escaped = true;
            if (meant < 0)
                return fail(r, "a bad escape");
            if (meant == '\n' || meant == '"')
                r->at = skip_lines(r->at, r->end);
        } else if (c < ' ') {
            return unexpected(r, "a control character in a string");
        } else if (skip_wide(r) < 0) {
            return -1;
        }
    }
    struct str text = { body, (size_t)(r->at++ - body) };
    if (out)
        *out = escaped ? decode(arena, text) : text;
    return 0;
}

static bool take_digits(struct json_reader *r)
{
    const char *start = r->at;
    while (peek(r) >= '0' && peek(r) <= '9')
        r->at++;
    return r->at > start;
}

static int read_number(struct json_reader *r)
{
    bool negative = take(r, '-');
    if (!take(r, '0') && !take_digits(r))
        return unexpected(r, negative ? "a bad number" : "no JSON value");
    if (take(r, '.') && !take_digits(r))
        return unexpected(r, "a bad number");
    if (take(r, 'e') || take(r, 'E')) {
        if (!take(r, '+'))
            take(r, '-');
        if (!take_digits(r))
            return unexpected(r, "a bad number");
    }
    return 0;
}

static int read_word(struct json_reader *r, const char *word)
{
    if (!str_starts((struct str){ r->at, (size_t)(r->end - r->at) }, word))
        return fail(r, "no JSON value");
    r->at += strlen(word);
    return 0;
}

static bool has_repeat(struct str *keys, size_t count)
{
    bool few = count <= 8;
    if (!few)
        array_sort(keys, count, sizeof(*keys), str_compare_at);
    for (size_t i = 1; i < count; i++)
        for (size_t j = few ? 0 : i - 1; j < i; j++)
            if (str_equal(keys[i], keys[j]))
                return true;
    return false;
}

static int read_key(struct json_reader *r, struct json *member)
{
    struct str key;
    skip_space(r);
    if (peek(r) != '"')
        return unexpected(r, "no key in quotes");
    if (read_string(r, member ? r->arena : &r->scratch, &key) < 0)
        return -1;
    VEC_ADD(&r->scratch, &r->keys, key);
    if (member)
        member->key = key;
    skip_space(r);
    return take(r, ':') ? 0 : unexpected(r, "no colon after a key");
}

static int read_value(struct json_reader *r, size_t depth, struct json *out);

/* `link` is where to hang the children, or NULL if they are only to be checked. */
static int read_children(struct json_reader *r, size_t depth, struct json **link)
{
    bool object = *r->at++ == '{';
    char closer = object ? '}' : ']';
    size_t first_key = r->keys.len;
    skip_space(r);
    if (take(r, closer))
        return 0;
    do {
        if (r->kept + r->keys.len >= r->limits.values)
            return fail(r, "more values than the `buffers` limit has room for");
        struct json *child = NULL;
        if (link) {
            *link = child = ARENA_NEW(r->arena, struct json);
            link = &child->next;
            r->kept++;
        }
        if ((object && read_key(r, child) < 0) || read_value(r, depth + 1, child) < 0)
            return -1;
        skip_space(r);
    } while (take(r, ','));
    if (peek(r) != closer)
        return unexpected(r, "no comma or closing bracket");
    if (object && has_repeat(r->keys.at + first_key, r->keys.len - first_key))
        return fail(r, "a repeated key in the object that ends");
    r->keys.len = first_key;
    r->at++;
    return 0;
}

static int read_value(struct json_reader *r, size_t depth, struct json *out)
{
    skip_space(r);
    const char *start = r->at;
    int c = peek(r);
    enum json_type type;
    int status;
    if (c == '{' || c == '[') {
        if (depth >= r->limits.nesting)
            return fail(r, "nesting deeper than the `nesting` limit");
        if (out)
            out->folded = r->limits.keep && depth >= r->limits.keep;
        type = c == '{' ? JSON_OBJECT : JSON_ARRAY;
        status = read_children(r, depth, out && !out->folded ? &out->first : NULL);
    } else if (c == '"') {
        type = JSON_STRING;
        status = read_string(r, r->arena, out ? &out->string : NULL);
    } else if (c == 't' || c == 'f') {
        type = JSON_BOOL;
        status = read_word(r, c == 't' ? "true" : "false");
    } else if (c == 'n') {
        type = JSON_NULL;
        status = read_word(r, "null");
    } else {
        type = JSON_NUMBER;
        status = read_number(r);
    }
    if (out) {
        out->type = type;
        out->raw = (struct str){ start, (size_t)(r->at - start) };
    }
    return status;
}

int json_read(struct arena *arena, struct str text, const struct json_limits *limits,
              struct json **out, struct error *err)
{
    /* Our own files wrap a peer's values in a few more levels. */
    static const struct json_limits own = { JSON_NESTING_MAX + 16, (size_t)16 << 20, 0 };
    const char *start = text.ptr ? text.ptr : "";
    struct json_reader r = { arena, .start = start, .at = start, .end = start + text.len,
                             .err = err };
    r.limits = limits ? *limits : own;
    struct json *root = ARENA_NEW(arena, struct json);
    int status = read_value(&r, 0, root);
    arena_free(&r.scratch);
    if (status < 0)
        return -1;
    skip_space(&r);
    if (r.at < r.end)
        return fail(&r, "text after the JSON value");
    *out = root;
    return 0;
}

int json_read_file(struct arena *arena, const char *path, struct json **out, struct error *err)
{
    struct str text;
    return json_read_source(arena, path, &text, out, err);
}

int json_read_source(struct arena *arena, const char *path, struct str *text, struct json **out,
                     struct error *err)
{
    if (file_read(arena, path, FILE_MAX, text, err) < 0)
        return -1;
    if (json_read(arena, text_skip_bom(*text), NULL, out, err) < 0)
        return error_prefix(err, "%s is damaged", path);
    return 0;
}

int json_unfold(struct arena *arena, struct json *value, const struct json_limits *limits,
                struct error *err)
{
    struct json_limits one_level = { limits->nesting, limits->values, 1 };
    struct json *unfolded = value;
    if (!value || !value->folded)
        return 0;
    if (json_read(arena, value->raw, &one_level, &unfolded, err) < 0)
        return -1;
    value->first = unfolded->first;
    value->folded = false;
    return 0;
}
