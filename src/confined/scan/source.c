#include "confined/scan/source.h"

#include "base/text.h"

#define USES_MAX 200
#define WHAT_MAX 80
#define DEPTH_MAX 4

const char *source_text(const struct scanned_file *source, struct str text)
{
    struct buf out = { .arena = source->arena };
    while (text.len) {
        int32_t c = utf8_next(&text);
        utf8_add(&out, c <= 0 || is_surrogate(c) ? 0xfffd : c);
    }
    return buf_str(&out).ptr;
}

void source_see(const struct scanned_file *source, enum capability capability, size_t line,
                struct str what)
{
    if (source->counts[capability] == USES_MAX || source->muted & CAPABILITY_BIT(capability))
        return;
    struct capability_use new = { capability, source->path, source->lines_before + line,
                                  source_text(source, text_clip(what, WHAT_MAX)),
                                  source->is_incidental };
    EACH(old, source->scan->observed)
        if (old->capability == capability &&
            old->line == new.line &&strcmp(old->what, new.what) == 0)
            return;
    source->counts[capability]++;
    VEC_ADD(source->arena, &source->scan->observed, new);
}

void source_scan_within(const struct scanned_file *source, size_t line, struct str code,
                        void (*scan)(const struct scanned_file *))
{
    struct scanned_file inner = *source;
    inner.text = code;
    inner.lines_before += line - 1;
    if (++inner.depth > DEPTH_MAX)
        source_see(source, CAPABILITY_UNSCANNED, line, STR("code nested too deeply"));
    else
        scan(&inner);
}
