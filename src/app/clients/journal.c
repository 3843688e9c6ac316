#include "app/clients/journal.h"

#include "base/file.h"
#include "base/path.h"
#include "core/pin/pin.h"

#define JOURNAL_FORMAT 1

static const char *const kind_names[STEP_KINDS] = { "replaced", "removed", "added", "opened",
                                                    "appended" };

static int read_step(struct arena *arena, const struct json *json, struct step *out,
                     struct error *err)
{
    int64_t at;
    int64_t len;
    *out = (struct step){ .was = json_string(json_get(json, "was")),
                          .now = json_string(json_get(json, "now")),
                          .bytes = json_string(json_get(json, "bytes")) };
    while (out->kind < STEP_KINDS &&
           !str_is(json_string(json_get(json, "kind")), kind_names[out->kind]))
        out->kind++;
    if (json_get_list(arena, json, "keys", &out->keys, err) < 0)
        return -1;
    if (out->kind == STEP_KINDS || !out->keys.len || !json_integer(json_get(json, "at"), &at) ||
        !json_integer(json_get(json, "length"), &len))
        return error_set(err, "a step is incomplete");
    out->at = (size_t)at;
    out->len = (size_t)len;
    return 0;
}

static int read_edits(struct arena *arena, const struct json *list, struct journal *out,
                      struct error *err)
{
    JSON_EACH(json, list) {
        struct config_edit edit = { .pin = json_text(arena, json_get(json, "pin")) };
        if (!hash_parse(json_string(json_get(json, "before")), &edit.before) ||
            !hash_parse(json_string(json_get(json, "after")), &edit.after))
            return error_set(err, "an edit is incomplete");
        if (json_get_list(arena, json, "place", &edit.place, err) < 0 ||
            json_get_list(arena, json, "secrets", &edit.secrets, err) < 0)
            return -1;
        JSON_EACH(element, json_get(json, "steps")) {
            struct step step;
            if (read_step(arena, element, &step, err) < 0)
                return -1;
            VEC_ADD(arena, &edit.steps, step);
        }
        VEC_ADD(arena, &out->edits, edit);
    }
    return 0;
}

int journal_read(struct arena *arena, const struct places *places, const char *config,
                 struct journal *out, struct error *err)
{
    struct json *json;
    *out = (struct journal){
        str_format(arena, "%s/clients/%.32s.json", places->state, sha256_of(str_of(config)).hex),
        .config = config,
    };
    if (!file_exists(out->file))
        return 0;
    if (json_read_file(arena, out->file, &json, err) < 0)
        return -1;
    out->made_file = json_is_true(json_get(json, "made_file"));
    out->made_folder = json_is_true(json_get(json, "made_folder"));
    if (format_check(json, JOURNAL_FORMAT, err) < 0 ||
        read_edits(arena, json_get(json, "edits"), out, err) < 0)
        return error_prefix(err, "%s", out->file);
    return 0;
}

static void write_edit(struct json_writer *w, const struct config_edit *edit)
{
    json_open(w, NULL, '{');
    json_put_list(w, "place", &edit->place);
    json_put_text(w, "pin", edit->pin);
    json_put_list(w, "secrets", &edit->secrets);
    json_put_text(w, "before", edit->before.hex);
    json_put_text(w, "after", edit->after.hex);
    json_open(w, "steps", '[');
    EACH(step, edit->steps) {
        json_open(w, NULL, '{');
        json_put_text(w, "kind", kind_names[step->kind]);
        json_put_list(w, "keys", &step->keys);
        json_put_str(w, "was", step->was);
        json_put_str(w, "now", step->now);
        json_put_int(w, "at", (int64_t)step->at);
        json_put_int(w, "length", (int64_t)step->len);
        json_put_str(w, "bytes", step->bytes);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

int journal_write(struct arena *arena, const struct places *places, const struct journal *journal,
                  struct error *err)
{
    struct json_writer w = json_indented(arena);
    if (!journal->edits.len)
        return dir_remove(journal->file, err);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", JOURNAL_FORMAT);
    json_put_text(&w, "config", journal->config);
    json_put_bool(&w, "made_file", journal->made_file);
    json_put_bool(&w, "made_folder", journal->made_folder);
    json_open(&w, "edits", '[');
    EACH(edit, journal->edits)
        write_edit(&w, edit);
    json_close(&w, ']');
    json_close(&w, '}');
    if (places_make(places, path_parent(arena, journal->file), err) < 0)
        return -1;
    return file_replace(journal->file, json_line(&w), 0600, err);
}

struct config_edit *journal_find(const struct journal *journal, const struct strv *place)
{
    EACH(edit, journal->edits)
        if (strv_equal(&edit->place, place))
            return edit;
    return NULL;
}

void journal_forget(struct journal *journal, const struct strv *place)
{
    struct config_edit *edit = journal_find(journal, place);
    if (edit)
        memmove(edit, edit + 1,
                (size_t)(journal->edits.at + --journal->edits.len - edit) * sizeof(*edit));
}
