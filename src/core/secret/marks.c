#include "core/secret/marks.h"

#define SHARED_LEAST 20
#define ENCODED_LEAST (MARKED_LEAST * 4 / 3)
#define HINTS_ALIKE 8 /* share a place in a table, which then fits the fastest cache */
#define MASK_END ", masked by pinlatch]"

/* `window` holds the last eight bytes. */
static uint16_t hint_of(uint64_t window)
{
    return (uint16_t)(window * 0x9e3779b97f4a7c15U >> 48);
}

/* A key's id and a publishable key are named like secrets, and are meant to be shown. */
static bool is_public(struct str name)
{
    return str_ends(name, "_id") || str_find(name, STR("public")) ||
           str_find(name, STR("publishable")) || str_find(name, STR("anon_"));
}

static bool looks_generated(struct str value)
{
    for (struct str piece; value.len; value = str_from(value, piece.len + 1)) {
        piece = str_until(value, "/:");
        if (secret_is_named(STR("key"), piece))
            return true;
    }
    return false;
}

/* A `key` is as often the name of a project, a file or a row, which honest calls are full of. A
 * variable such as API_KEY or PASSWORD, which would make even plain words a credential, is none. */
static bool is_identifier(struct str name, struct str value)
{
    struct str stem = str_head(name, name.len - LESSER(name.len, strlen("_key")));
    if (!str_ends(name, "_key") || secret_is_named(name, STR("plain-words")))
        return false;
    return word_in(after_last(stem, '_'), "project space file issue sheet spreadsheet") ||
           !looks_generated(value);
}

/* The part of a variable's value that is worth refusing a call for, or nothing. A value in one case
 * with no digit, such as `postgres` or `mysecretpassword`, is also an ordinary word. */
static struct str guarded_part(const struct secret *secret)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str part = secret_under(str_of(secret->name), secret->value);
    struct str name = ascii_lowered(&scratch, str_of(secret->name));
    if (!part.len || str_find(part, STR("://")) || is_identifier(name, part))
        part = secret_find(secret->value);
    part = str_head(str_trim(part), MARKED_MOST);
    unsigned mix = bytes_mix(part);
    int kinds = !!(mix & BYTE_LOWER) + !!(mix & BYTE_UPPER) + !!(mix & BYTE_DIGIT);
    if (part.len < MARKED_LEAST || kinds < 2 || is_public(name))
        return STR("");
    struct str lower = ascii_lowered(&scratch, part);
    for (const char *const *word = WORDS("password", "postgres", "changeme"); *word; word++)
        if (part.len < SHARED_LEAST && str_find(lower, str_of(*word)))
            return STR("");
    return part;
}

void marks_add(struct arena *arena, mark_list *marks, const secret_list *secrets, enum mark_use use)
{
    EACH(secret, *secrets) {
        struct str part = guarded_part(secret);
        uint64_t window = 0;
        if (!part.len || (use == MARK_FOR_OTHERS && part.len < SHARED_LEAST))
            continue;
        for (size_t i = 0; i < part.len; i++)
            window = window << 8 | (unsigned char)part.ptr[i];
        VEC_ADD(
            arena, marks,
            { str_dup(arena, str_of(secret->name)), part.len, hint_of(window), sha256_of(part) });
    }
}

/* A secret's place in the JSON text. */
struct hit {
    const char *from, *to;
    const char *name;
    bool is_encoded;
};

/* The latest bytes that a decoder has made, and where each was written. */
struct ring {
    char bytes[MARKED_MOST];
    const char *places[MARKED_MOST];
};

struct sweep {
    struct arena *arena;
    const struct mark_search *search;
    bool has_hint[(UINT16_MAX + 1) / HINTS_ALIKE];
    size_t run_mask[256]; /* by byte: all ones if it goes on with a run of base64 or hexadecimal */
    VEC(struct hit) hits;
    struct ring rings[2]; /* one for plain text, and one for the runs that are decoded on the way */
};

/* One decoder's pass. It is small and never leaves its function, so that it stays in registers. */
struct finder {
    struct sweep *sweep;
    bool is_encoded;
    size_t count;
    uint64_t window;
};

static void compare(struct finder f, const char *to)
{
    const struct ring *ring = &f.sweep->rings[f.is_encoded];
    EACH(mark, *f.sweep->search->marks) {
        struct sha256 sha;
        if (mark->hint != hint_of(f.window) || !mark->len ||
            mark->len > LESSER(f.count, MARKED_MOST))
            continue;
        size_t first = (f.count - mark->len) % MARKED_MOST;
        size_t before_wrap = LESSER(mark->len, MARKED_MOST - first);
        sha256_start(&sha);
        sha256_add(&sha, (struct str){ ring->bytes + first, before_wrap });
        sha256_add(&sha, (struct str){ ring->bytes, mark->len - before_wrap });
        struct hash digest = sha256_finish(&sha);
        if (hash_equal(&digest, &mark->digest))
            VEC_ADD(f.sweep->arena, &f.sweep->hits,
                    { ring->places[first], to, mark->name, f.is_encoded });
    }
}

/* `byte` was written from `from` up to `to`. */
static inline void take(struct finder *f, unsigned byte, const char *from, const char *to)
{
    struct ring *ring = &f->sweep->rings[f->is_encoded];
    size_t at = f->count++ % MARKED_MOST;
    f->window = f->window << 8 | (byte & 0xff);
    ring->bytes[at] = (char)byte;
    ring->places[at] = from;
    if (__builtin_expect(f->sweep->has_hint[hint_of(f->window) / HINTS_ALIKE], false))
        compare(*f, to);
}

/* The next byte of a JSON string. An escape of a character beyond ASCII gives 0xff. */
static inline unsigned next_byte(const char **at)
{
    static const unsigned char controls[256] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t',
    };
    unsigned code = 0;
    unsigned char c = (unsigned char)*(*at)++;
    if (__builtin_expect(c != '\\', true))
        return c;
    c = (unsigned char)*(*at)++;
    if (c != 'u')
        return controls[c] ? controls[c] : c;
    for (int i = 0; i < 4; i++)
        code = code << 4 | (unsigned)hex_value(*(*at)++);
    return code < 0x80 ? code : 0xff;
}

/* In either alphabet of base64. */
static inline bool is_digit64(unsigned c)
{
    return byte_is((char)c, BYTE_ALPHANUMERIC | BYTE_DASH | BYTE_UNDERSCORE) || c == '+' ||
           c == '/';
}

static int digit64_value(char c)
{
    if (byte_is(c, BYTE_LETTER))
        return c >= 'a' ? c - 'a' + 26 : c - 'A';
    if (byte_is(c, BYTE_DIGIT))
        return c - '0' + 52;
    return c == '+' || c == '-' ? 62 : 63;
}

/* Encoders break their lines, which does not end a run. */
static inline bool is_break(unsigned c)
{
    return c == '\n' || c == '\r';
}

/* Decodes a run with `width` bits to a digit, after leaving out its first `skipped` digits. */
static void search_digits(struct sweep *sweep, const char *at, const char *end, unsigned width,
                          unsigned skipped)
{
    const char *start = at;
    unsigned bits = 0;
    unsigned held = 0;
    struct finder f = { sweep, .is_encoded = true };
    while (at < end) {
        const char *from = at;
        unsigned c = next_byte(&at);
        if (is_break(c) || (skipped && skipped--))
            continue;
        int value = width == 4 ? hex_value((char)c) : digit64_value((char)c);
        start = held ? start : from;
        bits = bits << width | ((unsigned)value & ((1U << width) - 1));
        held += width;
        if (value < 0)
            f.count = 0;
        if (held >= 8) {
            held -= 8;
            take(&f, bits >> held, start, at);
            start = from;
        }
    }
}

static void search_run(struct sweep *sweep, const char *from, const char *to)
{
    for (unsigned skipped = 0; skipped < 2; skipped++)
        search_digits(sweep, from, to, 4, skipped);
    for (unsigned skipped = 0; skipped < 4; skipped++)
        search_digits(sweep, from, to, 6, skipped);
}

static void search_percent_encoded(struct sweep *sweep, const char *at, const char *end)
{
    struct finder f = { .sweep = sweep };
    while (at < end) {
        const char *from = at;
        unsigned c = next_byte(&at);
        if (c == '%' && end - at >= 2 && hex_value(at[0]) >= 0 && hex_value(at[1]) >= 0) {
            c = (unsigned)(hex_value(at[0]) << 4 | hex_value(at[1]));
            at += 2;
        }
        take(&f, c, from, at);
    }
}

/* `start` is just inside a string. Returns the place of its closing quote. */
static const char *search_string(struct sweep *sweep, const char *start)
{
    const char *from;
    size_t run = 0; /* the length of the run that ends at `from` */
    bool has_percent = false;
    struct finder f = { .sweep = sweep };
    for (const char *at = start;;) {
        from = at;
        unsigned c = next_byte(&at);
        /* `longer` is 0 where a run ends. Most runs are short words, and a branch at the end of
         * each would be mispredicted. */
        size_t longer = (run + (size_t)(at - from)) & sweep->run_mask[c];
        if (run >= ENCODED_LEAST && !longer && run <= sweep->search->encoded_most)
            search_run(sweep, from - run, from);
        run = longer;
        if (*from == '"')
            break;
        if (c == '%' && hex_value(at[0]) >= 0 && hex_value(at[1]) >= 0)
            has_percent = true;
        take(&f, c, from, at);
    }
    if (has_percent)
        search_percent_encoded(sweep, start, from);
    return from;
}

/* By where they start, and then the longest first. */
static int hit_order(const void *a, const void *b)
{
    const struct hit *x = a;
    const struct hit *y = b;
    if (x->from != y->from)
        return x->from < y->from ? -1 : 1;
    return (x->to < y->to) - (x->to > y->to);
}

/* Clients refuse a blob that is not base64, so there each digit gives way to another. */
static void put_mask(struct buf *out, const struct hit *hit, const char *from)
{
    if (!hit->is_encoded)
        buf_printf(out, "[%s" MASK_END, hit->name);
    while (hit->is_encoded && from < hit->to)
        if (!is_break(next_byte(&from)))
            buf_putc(out, '0');
}

struct str marks_mask(struct arena *arena, struct mark_search *search, struct str json)
{
    AUTO_ARENA struct arena scratch = { 0 };
    search->found = NULL;
    if (!search->marks->len || json.len < MARKED_LEAST)
        return json;
    struct sweep all = { &scratch, .search = search };
    EACH(mark, *search->marks)
        all.has_hint[mark->hint / HINTS_ALIKE] = true;
    for (unsigned c = 0; c < COUNT_OF(all.run_mask); c++)
        all.run_mask[c] = is_digit64(c) || is_break(c) ? SIZE_MAX : 0;
    const char *end = json.ptr + json.len;
    for (const char *at = json.ptr; (at = memchr(at, '"', (size_t)(end - at)));)
        at = search_string(&all, at + 1) + 1;
    if (!all.hits.len)
        return json;

    struct buf out = { .arena = arena };
    const char *done = json.ptr;
    VEC_SORT(&all.hits, hit_order);
    EACH(hit, all.hits) {
        const char *from = GREATER(hit->from, done);
        if (hit->to <= done)
            continue;
        buf_add(&out, (struct str){ done, (size_t)(from - done) });
        put_mask(&out, hit, from);
        done = hit->to;
    }
    buf_add(&out, (struct str){ done, (size_t)(end - done) });
    search->found = str_dup(arena, str_of(all.hits.at[0].name));
    return buf_str(&out);
}

const char *marks_find_mask(const mark_list *marks, struct str json)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!marks->len || !str_find(json, STR(MASK_END)))
        return NULL;
    EACH(mark, *marks)
        if (str_find(json, str_of(str_format(&scratch, "[%s" MASK_END, mark->name))))
            return mark->name;
    return NULL;
}
