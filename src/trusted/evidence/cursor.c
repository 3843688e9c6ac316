#include "trusted/evidence/cursor.h"

#include <errno.h>

#include "base/file.h"
#include "base/json/writer.h"
#include "base/path.h"

#define CURSOR_FORMAT 1

static size_t place_of(const struct cursor *cursor, const char *name)
{
    size_t low = 0;
    for (size_t high = cursor->marks.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(cursor->marks.at[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const struct cursor *cursor, size_t place, const char *name)
{
    return place < cursor->marks.len && strcmp(cursor->marks.at[place].name, name) == 0;
}

struct cursor_mark *cursor_mark(struct cursor *cursor, const char *name)
{
    size_t place = place_of(cursor, name);
    if (!is_at(cursor, place, name)) {
        struct cursor_mark fresh = { .name = str_dup(cursor->arena, str_of(name)) };
        VEC_ADD(cursor->arena, &cursor->marks, fresh);
        struct cursor_mark *at = cursor->marks.at + place;
        memmove(at + 1, at, (cursor->marks.len - 1 - place) * sizeof(*at));
        *at = fresh;
    }
    return cursor->marks.at + place;
}

static bool take_mark(struct cursor *cursor, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    struct json *saved;
    int64_t format;
    int64_t offset;
    int64_t records;
    if (json_read(&scratch, line, NULL, &saved, &ignored) < 0 ||
        !json_integer(json_get(saved, "format"), &format) || format != CURSOR_FORMAT ||
        !json_integer(json_get(saved, "offset"), &offset) || offset < 0 ||
        !json_integer(json_get(saved, "records"), &records))
        return false;
    const char *name = str_dup(&scratch, record_text(saved, "file"));
    size_t place = place_of(cursor, name);
    if (is_at(cursor, place, name)) {
        cursor->marks.at[place].offset = offset;
        cursor->marks.at[place].records = records;
    }
    return true;
}

int cursor_load(struct cursor *cursor, const char *path, const struct strv *runs, struct error *err)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct str line;
    int more;
    EACH(run, *runs)
        cursor_mark(cursor, path_base(*run));
    if (logfile_open(&file, path, 0, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    while ((more = logfile_next(&file, &line, err)) > 0)
        if (!take_mark(cursor, line))
            return error_set(err, "%s is damaged; remove it to start from the first record", path);
    return more;
}

int cursor_save(const struct cursor *cursor, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct buf text = { .arena = &arena };
    EACH(mark, cursor->marks) {
        if (!mark->offset)
            continue;
        AUTO_ARENA struct arena scratch = { 0 };
        struct json_writer w = json_compact(&scratch);
        json_open(&w, NULL, '{');
        json_put_int(&w, "format", CURSOR_FORMAT);
        json_put_text(&w, "file", mark->name);
        json_put_int(&w, "offset", mark->offset);
        json_put_int(&w, "records", mark->records);
        json_close(&w, '}');
        buf_add(&text, json_line(&w));
    }
    return file_replace(path, buf_str(&text), 0600, err);
}
