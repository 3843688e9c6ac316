#include "app/clients/rewrite.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/clients/discover.h"
#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"
#include "core/pin/pin.h"

#define JOURNAL_FORMAT 1
#define ATTEMPTS 20
#define PAUSE_MICROSECONDS 10000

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
        edit.is_copy = hash_parse(json_string(json_get(json, "copy_of")), &edit.original);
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
    out->made_outer_folder = json_is_true(json_get(json, "made_outer_folder"));
    if (format_check(json, JOURNAL_FORMAT, err) < 0 ||
        read_edits(arena, json_get(json, "edits"), out, err) < 0)
        return error_prefix(err, "%s", out->file);
    return 0;
}

/* An empty journal is removed. */
static int journal_write(struct arena *arena, const struct places *places,
                         const struct journal *journal, struct error *err)
{
    struct json_writer w = json_indented(arena);
    if (!journal->edits.len)
        return dir_remove(journal->file, err);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", JOURNAL_FORMAT);
    json_put_text(&w, "config", journal->config);
    json_put_bool(&w, "made_file", journal->made_file);
    json_put_bool(&w, "made_folder", journal->made_folder);
    if (journal->made_outer_folder)
        json_put_bool(&w, "made_outer_folder", true);
    json_open(&w, "edits", '[');
    EACH(edit, journal->edits) {
        json_open(&w, NULL, '{');
        json_put_list(&w, "place", &edit->place);
        json_put_text(&w, "pin", edit->pin);
        json_put_list(&w, "secrets", &edit->secrets);
        json_put_text(&w, "before", edit->before.hex);
        json_put_text(&w, "after", edit->after.hex);
        if (edit->is_copy)
            json_put_text(&w, "copy_of", edit->original.hex);
        json_open(&w, "steps", '[');
        EACH(step, edit->steps) {
            json_open(&w, NULL, '{');
            json_put_text(&w, "kind", kind_names[step->kind]);
            json_put_list(&w, "keys", &step->keys);
            json_put_str(&w, "was", step->was);
            json_put_str(&w, "now", step->now);
            json_put_int(&w, "at", (int64_t)step->at);
            json_put_int(&w, "length", (int64_t)step->len);
            json_put_str(&w, "bytes", step->bytes);
            json_close(&w, '}');
        }
        json_close(&w, ']');
        json_close(&w, '}');
    }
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

/* The folder of which `config` is a client's file, or NULL if it is one of the user's own. */
static const char *project_of(struct arena *arena, const struct places *places, const char *config)
{
    struct str folder = str_of(config);
    EACH(client, all_clients)
        for (const char *const *pattern = client->configs; *pattern; pattern++) {
            const char *ending = str_format(arena, "/%s", *pattern);
            if (str_is(str_of(client_path(arena, *pattern, places->home, NULL)), config))
                return NULL;
            if (str_ends(str_of(config), ending))
                folder = str_head(folder, strlen(config) - strlen(ending));
        }
    const char *project = str_dup(arena, folder);
    return folder.len < strlen(config) && !path_below(places->home, project) ? project : NULL;
}

static void add_projects(struct arena *arena, const struct places *places, const char *config,
                         struct strv *projects)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct journal journal;
    struct str text;
    struct error ignored;
    /* The file may have been restored by other means, such as git. */
    if (journal_read(&scratch, places, config, &journal, &ignored) < 0 ||
        file_read(&scratch, config, CONFIG_MAX, &text, &ignored) < 0 ||
        !str_find(text, STR("pinlatch")))
        return;
    const char *folder = project_of(&scratch, places, config);
    EACH(edit, journal.edits) {
        bool is_kept_for_project = edit->place.len > 2 && !strcmp(edit->place.at[0], "projects");
        const char *project = is_kept_for_project ? edit->place.at[1] : folder;
        if (edit->pin && project && file_is_dir(project))
            strv_add_once(arena, projects, str_dup(arena, str_of(project)));
    }
}

struct strv journals_other_projects(struct arena *arena, const struct places *places,
                                    const char *root)
{
    const char *folder = path_join(arena, places->state, "clients");
    struct strv projects = { 0 };
    struct strv files;
    struct error ignored;
    if (dir_list(arena, folder, &files, &ignored) < 0)
        return projects;
    EACH(file, files) {
        struct json *json;
        if (json_read_file(arena, path_join(arena, folder, *file), &json, &ignored) == 0)
            add_projects(arena, places, str_dup(arena, json_string(json_get(json, "config"))),
                         &projects);
    }
    for (const char *here = places->cwd; root && path_below(here, root);
         here = path_parent(arena, here)) {
        strv_remove(&projects, here);
        strv_remove(&projects, places_main_path(arena, here));
    }
    strv_sort(&projects);
    return projects;
}

enum attempt_end { FAILED = -1, DONE, OVERTAKEN };

int rewrite_check(struct arena *arena, const char *path, struct error *err)
{
    const char *real;
    if (!file_exists(path))
        return 0;
    if (path_resolve(arena, path, &real, err) < 0)
        return -1;
    if (access(real, W_OK) < 0 || access(path_parent(arena, real), W_OK) < 0)
        return error_errno(err, "cannot write %s", real);
    return 0;
}

static bool holds(const char *path, struct str text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str now;
    struct error ignored;
    return file_read(&scratch, path, CONFIG_MAX, &now, &ignored) == 0 && str_equal(now, text);
}

/* The folders that were made for the file go too, unless there is more in them by now. */
static enum attempt_end remove_file(const struct rewriting *r, const char *real, struct error *err)
{
    const char *folder = path_parent(r->arena, real);
    if (unlink(real) < 0)
        return error_errno(err, "cannot remove %s", real);
    if (r->journal.made_folder)
        rmdir(folder);
    if (r->journal.made_outer_folder)
        rmdir(path_parent(r->arena, folder));
    return DONE;
}

static enum attempt_end replace_file(const struct rewriting *r, const char *real,
                                     const struct str *old, struct error *err)
{
    AUTO_TMPFILE struct tmpfile tmp = { 0 };
    struct stat st;
    if (!old) {
        if (dir_make(path_parent(r->arena, real), 0777, err) < 0 ||
            tmpfile_write(r->arena, &tmp, real, r->document.text, r->is_private ? 0600 : 0666,
                          err) < 0)
            return FAILED;
        if (file_exists(real))
            return OVERTAKEN;
        return tmpfile_commit(&tmp, err) < 0 ? FAILED : DONE;
    }
    if (stat(real, &st) < 0 || !holds(real, *old))
        return OVERTAKEN;
    if (r->journal.made_file && !r->document.text.len)
        return remove_file(r, real, err);
    if (tmpfile_write(r->arena, &tmp, real, r->document.text, 0600, err) < 0)
        return FAILED;
    if ((chown(tmp.temporary, st.st_uid, st.st_gid) < 0 && st.st_uid != geteuid()) ||
        chmod(tmp.temporary, st.st_mode & 0777) < 0)
        return error_errno(err, "cannot keep the owner and mode of %s", real);

    /* An exchange hands us the very file that was replaced, so no write before it is missed. */
    if (!holds(tmp.path, *old))
        return OVERTAKEN;
    if (os_exchange(tmp.temporary, tmp.path) < 0)
        return tmpfile_commit(&tmp, err) < 0 ? FAILED : DONE; /* not every file system can */
    if (holds(tmp.temporary, *old))
        return DONE;
    /* The client's text goes back, unless the client has written yet again, which then stands. */
    if (!holds(tmp.path, r->document.text) || tmpfile_commit(&tmp, err) == 0)
        return OVERTAKEN;
    error_suffix(err, "what its client last wrote is in %s", tmp.temporary);
    tmp.temporary = NULL;
    return FAILED;
}

/* The journal always covers the file: it is written before an edit, and after an undoing. */
static enum attempt_end attempt(struct rewriting *r, config_change *change, void *context,
                                struct error *err)
{
    const char *real;
    struct str old = STR("");
    r->edit = (struct config_edit){ 0 };
    if (path_resolve_partly(r->arena, r->path, &real, err) < 0 ||
        journal_read(r->arena, r->places, real, &r->journal, err) < 0)
        return FAILED;
    bool exists = file_exists(real);
    if (exists && file_read(r->arena, real, CONFIG_MAX, &old, err) < 0)
        return FAILED;
    if (!exists) {
        r->journal.made_file = true;
        r->journal.made_folder = !file_exists(path_parent(r->arena, real));
        r->journal.made_outer_folder =
            !file_exists(path_parent(r->arena, path_parent(r->arena, real)));
    }
    r->document = (struct document){ .text = old };
    if ((!str_ends(str_of(r->path), ".js") &&
         document_read(r->arena, r->syntax, old, &r->document, err) < 0) ||
        change(r, context, err) < 0) {
        error_prefix(err, "%s", r->path);
        usleep(PAUSE_MICROSECONDS); /* the file may have been half written */
        return exists && !holds(real, old) ? OVERTAKEN : FAILED;
    }
    if (str_equal(old, r->document.text))
        return DONE;
    if (rewrite_check(r->arena, real, err) < 0)
        return FAILED;
    if (r->dry_run)
        return DONE;
    if (!r->undoes && journal_write(r->arena, r->places, &r->journal, err) < 0)
        return FAILED;
    enum attempt_end outcome = replace_file(r, real, exists ? &old : NULL, err);
    if (outcome == DONE && r->undoes && journal_write(r->arena, r->places, &r->journal, err) < 0)
        return FAILED;
    return outcome;
}

int rewrite(struct rewriting *r, config_change *change, void *context, struct error *err)
{
    const char *journals = path_join(r->arena, r->places->state, "clients");
    AUTO_CLOSE int lock = -1;
    if (!r->dry_run) {
        if (places_make(r->places, journals, err) < 0)
            return -1;
        lock = dir_lock(journals, LOCK_EX, err);
        if (lock < 0)
            return -1;
    }
    for (int tries = 0; tries < ATTEMPTS; tries++) {
        enum attempt_end outcome = attempt(r, change, context, err);
        if (outcome != OVERTAKEN)
            return outcome == DONE ? 0 : -1;
    }
    return error_set(err, "%s keeps changing; close its client and run this again", r->path);
}
