#include "confined/remote/sse.h"

#include "base/text.h"
#include "base/units.h"
#include "base/url/url.h"

#define FIELD_MAX (SSE_ID_MAX + 16) /* room beyond the limit for a line that holds no data */

static void set_text(char *to, size_t size, struct str text)
{
    text = str_head(text, size - 1);
    if (text.len)
        memcpy(to, text.ptr, text.len);
    to[text.len] = '\0';
}

static void begin_event(struct sse *sse)
{
    if (sse->held.cap > MIB) {
        arena_free(&sse->arena);
        sse->held = (struct buf){ 0 };
    }
    sse->held.len = sse->line = 0;
    sse->type[0] = '\0';
    sse->delivered = false;
}

/* Returns whether the line that has just ended ends an event with data. */
static bool end_line(struct sse *sse)
{
    struct str line = str_from((struct str){ sse->held.ptr, sse->held.len }, sse->line);
    if (!sse->begun)
        line = text_skip_bom(line);
    sse->begun = true;
    if (!line.len) {
        memcpy(sse->last_id, sse->id, sizeof(sse->id));
        sse->delivered = sse->line > 0;
        if (!sse->delivered)
            begin_event(sse);
        return sse->delivered;
    }

    struct str name;
    str_next(&line, ':', &name);
    struct str value = str_from(line, str_starts(line, " "));
    sse->held.len = sse->line;
    if (str_is(name, "data")) {
        if (value.len)
            memmove(sse->held.ptr + sse->line, value.ptr, value.len);
        sse->held.len += value.len;
        buf_putc(&sse->held, '\n');
        sse->line = sse->held.len;
    } else if (str_is(name, "event")) {
        set_text(sse->type, sizeof(sse->type), value);
    } else if (str_is(name, "id")) {
        /* An id that cannot go back in a header leaves nothing to resume from. */
        set_text(sse->id, sizeof(sse->id),
                 value.len < sizeof(sse->id) && header_is_plain(value) ? value : STR(""));
    } else if (str_is(name, "retry") && str_only(value, DIGITS)) {
        unit_parse(UNIT_COUNT, value, &sse->retry);
    }
    return false;
}

enum sse_status sse_next(struct sse *sse, struct str *input, size_t limit, struct sse_event *out)
{
    if (sse->delivered)
        begin_event(sse);
    while (input->len) {
        bool second_half = sse->after_return && input->ptr[0] == '\n';
        const char *feed = memchr(input->ptr, '\n', input->len);
        size_t len = feed ? (size_t)(feed - input->ptr) : input->len;
        const char *carriage = memchr(input->ptr, '\r', len);
        if (carriage)
            len = (size_t)(carriage - input->ptr);
        bool ended = len < input->len;
        if (sse->held.len + len > limit + FIELD_MAX)
            return SSE_TOO_LARGE;
        sse->held.arena = &sse->arena;
        buf_add(&sse->held, str_head(*input, len));
        sse->after_return = ended && input->ptr[len] == '\r';
        *input = str_from(*input, len + 1);
        if (!ended || second_half || !end_line(sse))
            continue;
        *out = (struct sse_event){ sse->type[0] ? sse->type : "message",
                                   { sse->held.ptr, sse->line - 1 } };
        return out->data.len > limit ? SSE_TOO_LARGE : SSE_EVENT;
    }
    return SSE_MORE;
}

void sse_reset(struct sse *sse)
{
    arena_free(&sse->arena);
    sse->held = (struct buf){ 0 };
    begin_event(sse);
    memcpy(sse->id, sse->last_id, sizeof(sse->id));
    sse->begun = sse->after_return = false;
}
