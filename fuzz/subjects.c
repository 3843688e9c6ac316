/* What the trusted side reads of a subject's own files and output, and of a project's
 * entries. */
#include "app/clients/claude.c"  /* NOLINT(bugprone-suspicious-include) */
#include "app/review/draft.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/launch/venv.c" /* NOLINT(bugprone-suspicious-include) */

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

FUZZ(subjects)
{
    static fuzz_reader *const readers[] = {
        fuzz_memory_tables,   read_skill_name,  search_script,
        read_terminal_output, compare_versions, fuzz_image_link,
        read_command,         read_references,  fuzz_hook_command,
    };
    fuzz_choose(input, readers, COUNT_OF(readers));
}
