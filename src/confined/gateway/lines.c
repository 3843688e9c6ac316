#include "confined/gateway/lines.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/os.h"

#define READ_SIZE (256 * KIB)
#define IDLE_MAX (2 * MIB) /* a buffer that a large message left behind is given back */
#define ENVELOPE_MAX 256   /* bytes that a response usually has before its result, or after it */

static void reset(struct arena *arena, struct buf *data)
{
    data->len = 0;
    if (data->cap > IDLE_MAX) {
        arena_free(arena);
        *data = (struct buf){ 0 };
    }
}

static char *make_room(struct buf *data, size_t size)
{
    size_t before = data->cap;
    char *room = buf_room(data, size);
    if (data->cap > GREATER(before, IDLE_MAX))
        os_prefer_large_pages(data->ptr, data->cap);
    return room;
}

void inbox_fill(struct inbox *in)
{
    in->data.arena = &in->arena;
    ssize_t n = read(in->fd, make_room(&in->data, READ_SIZE), READ_SIZE);
    if (n > 0) {
        in->data.len += (size_t)n;
    } else if (n == 0 || (errno != EINTR && errno != EAGAIN)) {
        in->ended = true;
        if (in->data.len > in->start || in->skipped)
            buf_putc(&in->data, '\n');
    }
}

enum line_status inbox_next(struct inbox *in, size_t limit, struct str *line)
{
    while (in->scanned < in->data.len) {
        char *start = in->data.ptr + in->start;
        char *end = memchr(in->data.ptr + in->scanned, '\n', in->data.len - in->scanned);
        struct str text = { start, end ? (size_t)(end - start) : in->data.len - in->start };
        bool oversized = in->skipped || text.len > limit;
        /* Now, while the new bytes are in the processor's cache. */
        struct str fresh = str_from(text, in->scanned - in->start);
        bool has_return = in->has_return || memchr(fresh.ptr, '\r', fresh.len);
        in->has_return = has_return && !end && !oversized;
        in->scanned = in->start + text.len + (end != NULL);
        if (end || oversized)
            in->start = in->scanned;
        if (oversized) {
            if (!in->skipped)
                in->sniffed = (struct sniff){ 0 };
            sniff_add(&in->sniffed, text);
            in->skipped += text.len;
            if (!end && in->skipped / 4 <= GREATER(limit, 16 * MIB))
                break;
            in->skipped = 0;
            return end ? LINE_OVERSIZED : LINE_ENDLESS;
        }
        if (end && str_trim(text).len) {
            text.len -= str_ends(text, "\r");
            /* JSON takes a carriage return for white space, and Python for the end of a line. Left
             * in, it would let one message that we passed carry another that we never saw. */
            for (char *p = start;
                 has_return && (p = memchr(p, '\r', text.len - (size_t)(p - start)));)
                *p = ' ';
            *line = text;
            return LINE_READY;
        }
    }

    if (in->start)
        in->begun.len = 0;
    if (in->start == in->data.len) {
        reset(&in->arena, &in->data);
    } else if (in->start) {
        in->data.len -= in->start;
        memmove(in->data.ptr, in->data.ptr + in->start, in->data.len);
    }
    in->scanned -= in->start;
    in->start = 0;
    return LINE_NONE;
}

/* Where the result lies is only a guess, which inbox_hash() checks. Bytes that include a carriage
 * return are left alone, because inbox_next() will change them. */
void inbox_hash_ahead(struct inbox *in)
{
    const struct str key = STR("\"result\":");
    struct begun_hash *begun = &in->begun;
    struct str text = { in->data.ptr, in->data.len };
    if (text.len < READ_SIZE || in->has_return)
        return;
    if (!begun->len) {
        const char *found = str_find(str_head(text, ENVELOPE_MAX), key);
        if (!found)
            return;
        begun->start = (size_t)(found - text.ptr) + key.len + (found[key.len] == ' ');
        sha256_start(&begun->sha);
    }
    struct str fresh = str_from(str_head(text, text.len - ENVELOPE_MAX), begun->start + begun->len);
    sha256_add(&begun->sha, fresh);
    begun->len += fresh.len;
}

struct hash inbox_hash(const struct inbox *in, struct str bytes)
{
    if (!in || !in->begun.len || bytes.ptr != in->data.ptr + in->begun.start ||
        bytes.len < in->begun.len)
        return sha256_of(bytes);
    struct sha256 sha = in->begun.sha;
    sha256_add(&sha, str_from(bytes, in->begun.len));
    return sha256_finish(&sha);
}

void outbox_add_bytes(struct outbox *out, struct str bytes)
{
    if (out->broken)
        return;
    if (out->sent > out->data.len / 2) {
        out->data.len -= out->sent;
        memmove(out->data.ptr, out->data.ptr + out->sent, out->data.len);
        out->sent = 0;
    }
    out->data.arena = &out->arena;
    if (bytes.len > READ_SIZE) /* so that the few bytes after these do not double the buffer */
        make_room(&out->data, bytes.len + KIB);
    buf_add(&out->data, bytes);
}

void outbox_add(struct outbox *out, struct str line)
{
    outbox_add_bytes(out, line);
    outbox_add_bytes(out, STR("\n"));
}

void outbox_pass(struct outbox *out, struct str line)
{
    struct inbox *in = out->source;
    bool is_latest =
        in && line.len < in->start && line.ptr == in->data.ptr + (in->start - 1 - line.len);
    if (!is_latest || line.len <= IDLE_MAX || out->broken || outbox_waiting(out)) {
        outbox_add(out, line);
        return;
    }
    arena_free(&out->arena);
    out->arena = in->arena;
    out->data = (struct buf){ &out->arena, in->data.ptr, in->start, in->data.cap };
    out->sent = in->start - 1 - line.len;

    /* The inbox starts afresh, with what came after the line. */
    struct str rest = { in->data.ptr + in->start, in->data.len - in->start };
    in->arena = (struct arena){ 0 };
    in->data = (struct buf){ .arena = &in->arena };
    in->start = in->scanned = in->begun.len = 0;
    buf_add(&in->data, rest);
}

size_t outbox_waiting(const struct outbox *out)
{
    return out->data.len - out->sent;
}

void outbox_flush(struct outbox *out)
{
    if (!outbox_waiting(out))
        return;
    ssize_t n = write(out->fd, out->data.ptr + out->sent, outbox_waiting(out));
    if (n >= 0)
        out->sent += (size_t)n;
    else if (errno != EINTR && errno != EAGAIN)
        out->broken = true;
    if (out->broken || !outbox_waiting(out)) {
        reset(&out->arena, &out->data);
        out->sent = 0;
    }
}
