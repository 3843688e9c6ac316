/* A server's own error says ENOENT or ENOTFOUND, or it reports success, and nobody would think of
 * us. So a result gets a note, in words that the server did not choose:
 *
 *  - for a denial during the call, unless an earlier call has had a note for the same denial;
 *  - if the call failed, for any denial during it, so that a retry is explained too;
 *  - once, for denials outside any call, since a server may remember what it could not read as it
 *    started. If what was denied is the user's own, that is on the next call, since many servers
 *    report a failure as a success. Otherwise it waits for a call that fails;
 *  - for a file that stayed in the sandbox, if the result names it, or if the call's arguments name
 *    it and it was written during the call. */
#include "confined/gateway/gateway.h"

#define LEFT_MAX 512
#define PATHS_MAX (8 * KIB)   /* of a call's arguments, that are kept until its result */
#define SEARCH_MAX (16 * MIB) /* a result's size, times the earlier calls' files sought in it */

void notes_forget(struct gateway *g)
{
    arena_free(&g->notes.arena);
    arena_free(&g->notes.left_arena);
    g->notes = (struct notes){ 0 };
}

static void add_left_files(struct notes *notes, const struct left_files *fresh)
{
    AUTO_ARENA struct arena old = notes->left_arena;
    struct arena *arena = &notes->left_arena;
    struct strv paths = strv_copy(&old, &notes->left.paths);
    EACH(path, fresh->paths) {
        strv_remove(&paths, *path);
        strv_add(&old, &paths, *path);
    }
    *arena = (struct arena){ 0 };
    notes->left = (struct left_files){ .home = str_dup(arena, str_of(fresh->home)),
                                       .private_home = str_dup(arena, str_of(fresh->private_home)),
                                       .starts_in_home = fresh->starts_in_home };
    for (size_t i = paths.len - LESSER(paths.len, LEFT_MAX); i < paths.len; i++)
        strv_add(arena, &notes->left.paths, str_dup(arena, str_of(paths.at[i])));
    notes->now.left += fresh->paths.len;
}

struct note_mark notes_catch_up(struct gateway *g)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct notes *notes = &g->notes;
    struct denial_news news;
    if (!g->monitor.may_have_denials || !g->monitor.may_have_denials(g->monitor.context))
        return notes->now;
    if (!session_ask(g, &scratch, MSG_EMPTY(denial_query), MSG(denial_news, &news)))
        return notes->now;
    for (size_t i = 0; i < news.denials.len; i++) {
        if (i == notes->denials.len)
            VEC_ADD(&notes->arena, &notes->denials, { .told_at = 0 });
        notes->denials.at[i].summary = news.denials.at[i];
        notes->now.tries = GREATER(notes->now.tries, news.denials.at[i].last_try);
    }
    if (news.left.paths.len)
        add_left_files(notes, &news.left);
    return notes->now;
}

void notes_carry_over(struct gateway *g, struct note_mark since)
{
    struct note_mark now = notes_catch_up(g);
    if (g->notes.has_carried || (now.tries == since.tries && now.left == since.left))
        return;
    g->notes.carried = since;
    g->notes.has_carried = true;
}

/* Returns the sorts that a call is to be told of. Of two calls that were open at a denial, either
 * may be the cause, so a note counts only for the calls that begin after it. */
static unsigned tell_denials(struct notes *notes, size_t since, bool failed)
{
    unsigned sorts = 0;
    EACH(denial, notes->denials) {
        bool is_repeat = denial->told_at && denial->told_at <= since;
        if (denial->summary.last_try <= since || (is_repeat && !failed))
            continue;
        sorts |= denial->summary.sort;
        if (!denial->told_at)
            denial->told_at = notes->now.tries;
    }
    return sorts;
}

static const char *earlier_note(struct gateway *g, struct arena *arena, bool failed)
{
    bool is_untold = false;
    bool was_hidden = false;
    EACH(denial, g->notes.denials) {
        const struct denial_summary *summary = &denial->summary;
        was_hidden |= failed && summary->sort == DENIED_HIDDEN && !denial->told_at &&
                      summary->last_try > g->notes.mentioned;
        if (!summary->sort || !summary->is_mendable || denial->told_at)
            continue;
        is_untold |= failed ? summary->last_try > g->notes.mentioned
                            : summary->is_users && !denial->was_mentioned;
        denial->was_mentioned = true;
    }
    if (!is_untold && !was_hidden)
        return NULL;
    if (failed)
        g->notes.mentioned = g->notes.now.tries;
    const char *note =
        str_format(arena,
                   "pinlatch: before this call, perhaps as it started, the server \"%s\" was "
                   "denied %s. If %s, please tell the user, who can run `pinlatch %s %s`.",
                   g->setup.name,
                   is_untold ? "something that it has not been granted"
                             : "a file that the user keeps from it with --hide",
                   failed ? "that could explain this failure"
                          : "this result shows that it lacks a setting, a file or a service",
                   is_untold ? "diff" : "show", g->setup.name);
    return suggestions_completed(arena, note);
}

static void add_paths(struct buf *paths, const struct json *value)
{
    if (!json_is(value, JSON_STRING))
        JSON_EACH(inner, value)
            add_paths(paths, inner);
    else if (value->raw.len <= PATHS_MAX / 8 && paths->len < PATHS_MAX)
        buf_add(paths, value->raw);
}

void notes_keep_paths(struct request *request, const struct json *arguments)
{
    struct buf paths = { .arena = &request->arena };
    add_paths(&paths, arguments);
    request->paths = buf_str(&paths);
}

/* The newest `count` of the files that the server has left. */
static struct left_files newest_left(const struct notes *notes, size_t count)
{
    struct left_files files = notes->left;
    files.paths.len = LESSER(files.paths.len, count);
    files.paths.at += notes->left.paths.len - files.paths.len;
    return files;
}

static const char *left_note(const struct gateway *g, struct arena *arena, size_t since,
                             struct str input, struct str output)
{
    if (!g->notes.left.paths.len || !output.len)
        return NULL;
    size_t fresh = g->notes.now.left - since;
    struct left_files files = newest_left(&g->notes, fresh + SEARCH_MAX / output.len);
    struct strv named = left_files_named(arena, &files, output);
    if (!named.len && input.len) {
        files = newest_left(&g->notes, fresh);
        named = left_files_named(arena, &files, input);
    }
    return left_files_note(arena, "server", g->setup.name, &files, &named);
}

struct note note_for(struct gateway *g, struct arena *arena, struct note_mark since, bool failed,
                     struct str input, struct str output)
{
    struct note note = { 0 };
    notes_catch_up(g);
    unsigned sorts = tell_denials(&g->notes, since.tries, failed);
    if (sorts)
        note.denial = denial_note(arena, "server", g->setup.name, sorts);
    note.left = left_note(g, arena, since.left, input, output);
    return note;
}

/* Adds `element` at the end of a list or an object. */
static void append(struct arena *arena, splice_list *splices, const struct json *container,
                   struct str element)
{
    struct str raw = container->raw;
    struct buf text = { .arena = arena };
    buf_puts(&text, str_trim(str_from(raw, 1)).len > 1 ? "," : "");
    buf_add(&text, element);
    VEC_ADD(arena, splices, { str_head(str_from(raw, raw.len - 1), 0), buf_str(&text) });
}

/* A resource's contents are no place for our words, so the note is a resource of its own. */
static struct str resource_of(struct arena *arena, const char *text)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "uri", "pinlatch:note");
    json_put_text(&w, "mimeType", "text/plain");
    json_put_text(&w, "text", text);
    json_close(&w, '}');
    return json_written(&w);
}

static void add_to_result(const struct gateway *g, struct arena *arena, splice_list *splices,
                          const struct json *result, const char *text, bool takes_member)
{
    const struct json *content = json_get(result, "content");
    const struct json *messages = json_get(result, "messages");
    const struct json *contents = json_get(result, "contents");
    struct json *structured = json_get(result, "structuredContent");
    struct json_writer w = json_compact(arena);
    struct error ignored;
    message_put_text(&w, str_of(text));
    const char *block = json_written(&w).ptr;
    if (json_is(content, JSON_ARRAY))
        append(arena, splices, content, str_of(block));
    else if (json_is(messages, JSON_ARRAY))
        append(arena, splices, messages,
               str_of(str_format(arena, "{\"role\":\"user\",\"content\":%s}", block)));
    else if (json_is(contents, JSON_ARRAY))
        append(arena, splices, contents, resource_of(arena, text));
    else if (!content)
        append(arena, splices, result, str_of(str_format(arena, "\"content\":[%s]", block)));

    /* Some clients show a model only the structured form, where there is one. */
    if (!takes_member || !json_is(structured, JSON_OBJECT))
        return;
    if (results_unfold(g, arena, structured, &ignored) < 0 || json_get(structured, "pinlatch"))
        return;
    w = json_compact(arena);
    json_put_text(&w, NULL, text);
    append(arena, splices, structured,
           str_of(str_format(arena, "\"pinlatch\":%s", json_written(&w).ptr)));
}

struct str note_attach(const struct gateway *g, struct arena *arena, struct str line,
                       const struct note *note, struct note_place place)
{
    struct strv parts = { 0 };
    splice_list splices = { 0 };
    struct message m;
    struct error ignored;
    const char *const texts[] = { note->denial, note->earlier, note->left };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            strv_add(arena, &parts, texts[i]);
    if (!parts.len ||
        message_read(arena, line, &g->setup.limits, RESULT_KEEP_DEPTH, &m, &ignored) < 0)
        return line;
    const char *text = strv_join(arena, &parts, " ");

    const struct json *state = m.result ? m.result : m.params;
    const struct json *body = place.in_task_state && state ? state : m.root;
    struct json *result = json_get(body, "result");
    struct json *error = json_get(body, "error");
    if (results_unfold(g, arena, error ? error : result, &ignored) < 0)
        return line;
    const struct json *said = json_get(error, "message");
    if (json_is(said, JSON_STRING)) {
        struct json_writer w = json_compact(arena);
        json_put_text(&w, NULL, str_format(arena, "%s (%s)", str_dup(arena, said->string), text));
        VEC_ADD(arena, &splices, { said->raw, json_written(&w) });
    } else if (!error && json_is(result, JSON_OBJECT)) {
        add_to_result(g, arena, &splices, result, text, place.takes_member);
    }
    return message_splice_all(arena, line, &splices);
}

bool note_fits_output_of(const struct json *tool)
{
    JSON_EACH(keyword, json_get(tool, "outputSchema")) {
        bool is_harmless = word_in(keyword->key, "type required title description $schema $defs") ||
                           (str_is(keyword->key, "properties") && !json_get(keyword, "pinlatch")) ||
                           (str_is(keyword->key, "additionalProperties") && json_is_true(keyword));
        if (!is_harmless)
            return false;
    }
    return true;
}

void request_answer_noted(struct gateway *g, struct request *request, struct str line, bool failed,
                          struct str output)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct note note = note_for(g, &scratch, request->since, failed, request->paths, output);
    if (!note.denial && (request->rule.treatment == TREAT_CALL || (failed && g->ended[0])))
        note.earlier = earlier_note(g, &scratch, failed);
    if (request->continues && request->since.tries <= g->notes.carried.tries)
        g->notes.has_carried = false;
    if (!note.denial || !question_ask(g, request, line, &note))
        request_answer(g, request, note_attach(g, &scratch, line, &note, request->note_place));
}
