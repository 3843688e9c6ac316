/* What the trusted side reads of a subject's own files and output, and of a project's
 * entries. */
#include "app/clients/claude.c"  /* NOLINT(bugprone-suspicious-include) */
#include "app/review/draft.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/launch/venv.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/file.h"
#include "trusted/state/store.h"

/* These private names are in use above. */
#define add_file add_file_change
#define add_packages add_package_changes
#define add_skill add_skill_changes

/* For the files below, the tree has one package, each of its files has this text, and any program
 * is installed. */
static struct str wheel_text;
#define dir_list(arena, folder, out, err)                                                          \
    ((void)(err), *(out) = (struct strv){ 0 }, strv_add(arena, out, "notes-1.dist-info"), 0)
#define file_read(arena, path, max, out, err) ((void)(path), (void)(err), *(out) = wheel_text, 0)
#define store_read(arena, places, tree, entry, out, err) file_read(arena, tree, 0, out, err)
#define file_is_regular(path) ((void)(path), true)
#include "app/review/changes.c"  /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/pypi.c" /* NOLINT(bugprone-suspicious-include) */
#undef dir_list
#undef file_read
#undef store_read
#undef file_is_regular

#include "app/clients/variables.h"
#include "base/edits.h"
#include "base/text.h"
#include "core/secret/secret.h"
#include "readers.h"
#include "trusted/source/shown.h"

/* A name is a part of one line, and one that is written in either quotes reads back. */
static void read_skill_name(struct str text)
{
    struct str name = name_in_manifest(text);
    REQUIRE(!name.len || (name.ptr > text.ptr && name.ptr + name.len <= text.ptr + text.len));
    REQUIRE(!str_find(name, STR("\n")));
    const char *given = str_dup(arena, str_until(text, "\n"));
    for (const char *quote = "'\""; *quote; quote++) {
        const char *manifest =
            str_format(arena, "---\r\nname: %c%s%c\r\nname: b\r\n", *quote, given, *quote);
        REQUIRE(str_is(name_in_manifest(fuzz_exact(str_of(manifest))), given));
    }
}

/* The first line is looked for in the rest, as a plain loop would. A line that runs a container is
 * found after any other lines. */
static void search_script(struct str text)
{
    struct str needle = fuzz_exact(str_until(text, "\n"));
    struct str rest = str_from(text, needle.len + 1);
    const char *first = NULL;
    for (size_t i = 0; needle.len && !first && i + needle.len <= rest.len; i++)
        first = memcmp(rest.ptr + i, needle.ptr, needle.len) == 0 ? rest.ptr + i : NULL;
    REQUIRE(!needle.len || str_find(rest, needle) == first);

    const struct subject *subject = fuzz_subject_at_home();
    const char *file = fuzz_path(text);
    REQUIRE(!is_python_script(file) || str_starts(text, "#!"));
    REQUIRE(!wraps_container(subject, file) || str_find(text, STR(" run ")));
    const char *wrapper = str_format(arena, "#!/bin/sh\n%s\ndocker run a\n", str_dup(arena, text));
    REQUIRE(wraps_container(subject, fuzz_path(str_of(wrapper))));
}

/* A form feed parts the pieces. Joined again, they hold no control but a colour's. */
static void read_terminal_output(struct str text)
{
    struct buf screen = { .arena = arena };
    buf_putc(&screen, '\n');
    for (struct str piece; str_next(&text, '\f', &piece);) {
        piece = fuzz_exact(piece);
        text_disarm(screen.ptr[screen.len - 1], (char *)piece.ptr, piece.len);
        buf_add(&screen, piece);
    }
    struct str shown = buf_str(&screen);
    REQUIRE(strlen(shown.ptr) == shown.len);
    for (const char *at = shown.ptr; *at; at++) {
        if (*at == '\033')
            REQUIRE(at[1] == '[' && at[2 + strspn(at + 2, DIGITS ";")] == 'm');
        else
            REQUIRE((unsigned char)*at >= ' ' || strchr("\n\r\t\b", *at));
        REQUIRE(*at != '\xc2' || (at[1] & 0xe0) != 0x80);
    }
}

/* Two versions of a file, with a form feed between. The difference that is shown gives both back.
 */
static void compare_versions(struct str text)
{
    token_list versions[2] = { 0 };
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct str file = STR("");
        str_next(&text, '\f', &file);
        for (struct str line; str_next(&file, '\n', &line);)
            VEC_ADD(arena, &versions[i], line);
    }
    edit_list edits = edits_between(arena, &versions[0], &versions[1]);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        size_t next = 0;
        EACH(edit, edits)
            if (edit->action != (i ? EDIT_DELETE : EDIT_INSERT))
                REQUIRE(next < versions[i].len && str_equal(edit->token, versions[i].at[next++]));
        REQUIRE(next == versions[i].len);
    }
}

/* A word to a line. A credential is a part of its word, and a proposed host is no pattern. */
static void read_command(struct str text)
{
    struct pin pin = { .name = "notes" };
    struct strv *words = &pin.source.command;
    shown_list values = { 0 };
    bool has_credential = false;
    strv_add(arena, words, "server");
    for (struct str word; str_next(&text, '\n', &word);)
        strv_add(arena, words, str_dup(arena, word));
    EACH(word, *words) {
        struct str whole = str_of(*word);
        struct str found = source_find_credential(str_of(source_word_before(words, word)), whole);
        REQUIRE(!found.len ||
                (found.ptr >= whole.ptr && found.ptr + found.len <= whole.ptr + whole.len));
        has_credential |= found.len > 0;
    }
    REQUIRE((source_check_credentials(arena, &pin, &err) < 0) == has_credential);
    shown_in_command(arena, words, &values);
    shown_propose_hosts(arena, &values, &pin);
    EACH(host, pin.grants.of[GRANT_NET])
        REQUIRE(!strchr(host->text, '*') && strcmp(host->text, "any") != 0);
}

/* A client's references and the text between them make up the whole string. In a pin, a path that
 * is allowed needs no variable. */
static void read_references(struct str text)
{
    static const enum expansion expansions[] = { EXPANDS_NOTHING, EXPANDS_BRACES, EXPANDS_SHELL,
                                                 EXPANDS_EDITOR, EXPANDS_OPENCODE };
    const char *word = str_dup(arena, text);
    for (size_t i = 0; i < COUNT_OF(expansions); i++) {
        struct buf joined = { .arena = arena };
        struct str rest = text;
        for (struct piece piece; piece_next(arena, expansions[i], &rest, &piece);)
            buf_add(&joined, piece.text);
        REQUIRE(str_equal(buf_str(&joined), text));
        env_overrides_gate(arena, &(struct variable){ "PATH", .written = word }, expansions[i],
                           "/home/user/app");
    }
    const struct machine *machine = &fuzz_subject_at_home()->machine;
    const char *path;
    int status = portable_expand(arena, machine, word, &path, &err);
    if (portable_check_path(word, &err) == 0)
        REQUIRE(status == 0 && path[0] == '/' && path_is_plain(path));
}

/* A program of entry_points.txt is a name in bin/ that starts a line. None is given twice, or to
 * another package. */
static void read_entry_points(struct str text)
{
    struct freezing f = { .arena = arena, .installer.folder = "/nowhere" };
    wheel_text = text;
    REQUIRE(!own_programs(&f, "other").len);
    for (struct strv programs = own_programs(&f, "notes"); programs.len;) {
        const char *name = programs.at[0];
        REQUIRE(*name && !strpbrk(name, "/ \r\n\033"));
        REQUIRE(str_starts(text, name) || str_find(text, str_of(str_format(arena, "\n%s", name))));
        REQUIRE(strv_remove(&programs, name) && !strv_has(&programs, name));
    }
}

static struct hashmap files_of(const char *package, struct str record)
{
    struct tree_entry entry = { .path = "notes-1.dist-info/RECORD" };
    struct tree_change tree = { 0 };
    struct hashmap own = { .arena = arena };
    VEC_ADD(arena, &tree.files, { .after = &entry });
    wheel_text = record;
    mark_recorded(&(struct comparing){ .arena = arena }, &tree, package, &own);
    return own;
}

/* A RECORD gives files only to its own package, and never itself. No line hides a later file. */
static void read_record_owners(struct str text)
{
    struct hashmap own = files_of("notes", text);
    REQUIRE(!hashmap_get(&own, STR("notes-1.dist-info/RECORD")) && !files_of("other", text).len);
    REQUIRE(!hashmap_get(&own, STR("helper.py")) || str_find(text, STR("helper.py")));
    own = files_of("notes", str_of(str_format(arena, "%s\nhelper.py,,\n\"a,\"\"b.py\",,\n",
                                              str_dup(arena, text))));
    REQUIRE(hashmap_get(&own, STR("helper.py")) && hashmap_get(&own, STR("a,\"b.py")));
}

FUZZ(subjects)
{
    static fuzz_reader *const readers[] = {
        fuzz_memory_tables, read_skill_name,   search_script,     read_terminal_output,
        compare_versions,   fuzz_image_link,   read_command,      read_references,
        fuzz_hook_command,  fuzz_wheel_file,   read_entry_points, read_record_owners,
        fuzz_pyc_head,      fuzz_process_stat, fuzz_locks,        fuzz_sockets,
    };
    fuzz_choose(input, readers, COUNT_OF(readers));
}
