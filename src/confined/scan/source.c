#include "confined/scan/source.h"

#include "base/text.h"

#define USES_MAX 200
#define WHAT_MAX 80
#define DEPTH_MAX 4

const char *source_text(const struct source *source, struct str text)
{
    struct buf out = { .arena = source->arena };
    while (text.len) {
        int32_t c = utf8_next(&text);
        utf8_add(&out, c <= 0 || is_surrogate(c) ? 0xfffd : c);
    }
    return buf_str(&out).ptr;
}

void source_see(const struct source *source, enum capability capability, size_t line,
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

void source_scan_within(const struct source *source, size_t line, struct str code,
                        void (*scan)(const struct source *))
{
    struct source inner = *source;
    inner.text = code;
    inner.lines_before += line - 1;
    if (++inner.depth > DEPTH_MAX)
        source_see(source, CAPABILITY_UNSCANNED, line, STR("code nested too deeply"));
    else
        scan(&inner);
}

bool word_in(struct str word, const char *words)
{
    for (const char *at = words; word.len && word.ptr[0] && (at = strchr(at, word.ptr[0])); at++) {
        size_t same = 1;
        while (same < word.len && at[same] > ' ' && at[same] == word.ptr[same])
            same++;
        if (same == word.len && *at != ' ' && (at == words || at[-1] == ' ') &&
            (!at[same] || at[same] == ' '))
            return true;
    }
    return false;
}

struct str after_last(struct str text, char separator)
{
    size_t start = text.len;
    while (start && text.ptr[start - 1] != separator)
        start--;
    return str_from(text, start);
}
