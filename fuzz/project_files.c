/* The files of projects and of other tools, and those tools' output. */
#include "trusted/launch/program.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/policy/branch.c"     /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/recipes.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/repository.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/uv_run.c"     /* NOLINT(bugprone-suspicious-include) */
#include "trusted/state/places.c"      /* NOLINT(bugprone-suspicious-include) */

/* For the file below, each file of an install is this one. */
static const char *installed_file;
#define freezing_path(f, name) ((void)(f), (void)(name), installed_file)
#define freezing_check_tree(f, name, err) 0
#include "trusted/source/wheel.c" /* NOLINT(bugprone-suspicious-include) */
#undef freezing_path
#undef freezing_check_tree

/* No helper of a registry's logins need be installed. */
#define path_which(arena, name, search) (name)
#include "trusted/source/registry_login.c" /* NOLINT(bugprone-suspicious-include) */

/* That private name is in use above. */
#define add_module add_go_module
#include "trusted/infer/go_run.c" /* NOLINT(bugprone-suspicious-include) */

/* For the file below, any folder holds one .pth file, which has this text. */
static struct str pth_text;
#define file_read(arena, path, max, out, err) ((void)(path), *(out) = pth_text, 0)
#define dir_list(arena, folder, out, err)                                                          \
    ((void)(err), *(out) = (struct strv){ 0 }, strv_add(arena, out, "a.pth"), 0)
#include "trusted/infer/installed.c" /* NOLINT(bugprone-suspicious-include) */

#include "readers.h"
#include "trusted/policy/signature.h"

/* A #! line gives whole words. A wheel's script loses only its head, and its RECORD its scripts.
 * A stub names one module. */
void fuzz_script(struct str text)
{
    struct strv words = shebang_of(arena, fuzz_path(text));
    EACH(word, words)
        REQUIRE(str_starts(text, "#!") && !strpbrk(*word, " \n"));
    struct str portable = portable_script(arena, text);
    struct str body = str_from(portable, strlen("#!/usr/bin/env python3\n"));
    REQUIRE(str_equal(portable, text) ||
            (body.len <= text.len && str_equal(body, str_from(text, text.len - body.len))));
    REQUIRE(!str_starts(portable_record(arena, text), "bin/"));
    REQUIRE(!strpbrk(str_of(installed_behind_stub(arena, text)).ptr, "./"));
}

/* A wheel is native unless it says otherwise. Only the repository's own names a builder, in plain
 * words. */
void fuzz_wheel_file(struct str text)
{
    struct freezing f = { .arena = arena };
    struct wheel own = { .name = "notes" };
    struct installed ours = { 0 };
    struct installed other = { 0 };
    installed_file = fuzz_path(text);
    REQUIRE(note_wheel(&f, "Notes-1.dist-info", &own, &ours, &err) == 0);
    REQUIRE(note_wheel(&f, "other-1.dist-info", &own, &other, &err) == 0);
    REQUIRE(ours.is_native == other.is_native && !other.builder);
    REQUIRE(ours.is_native || str_find(text, STR("-none-any")));
    REQUIRE(str_only(str_of(ours.builder), ALPHANUMERIC " .:()_-"));
}

/* As a manifest or a script's metadata, it asks uv only for a version. As a .pth file, it names
 * only absolute folders. */
void fuzz_python_files(struct str text)
{
    struct uv_needs needs = { 0 };
    struct str places[] = { text, metadata_of(text) };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (const char *value; (value = next_value(arena, &places[i], "requires-python"));)
            add_python(arena, str_of(value), &needs);
    EACH(python, needs.pythons)
        REQUIRE(**python && !strpbrk(*python, "-/\n" LOWER_CASE));
    pth_text = text;
    struct strv folders = installed_editables(arena, "/site");
    EACH(folder, folders)
        REQUIRE(**folder == '/' && !strchr(*folder, '\n'));
}

/* What is embedded is a name in the module's top folder. */
void fuzz_go_file(struct str text)
{
    struct strv patterns = { 0 };
    add_embedded(arena, fuzz_path(text), &patterns);
    EACH(pattern, patterns)
        REQUIRE(!strchr(*pattern, '/'));
}

/* It proposes single hosts and files to read, and no other grant. */
void fuzz_kubeconfig(struct str text)
{
    struct pin pin = { 0 };
    struct proposing p = { arena, fuzz_subject_at_home(), .pin = &pin };
    add_clusters(&p, fuzz_path(text), &err);
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        EACH(grant, pin.grants.of[kind])
            REQUIRE(kind == GRANT_READ || (kind == GRANT_NET && !strchr(grant->text, '*')));
}

/* As a .git file, a remote's address, a list of refs, and a tree with its blobs after a form feed.
 * No blob's path leaves the folder that it is written to. */
void fuzz_git_text(struct str text)
{
    const char *file = fuzz_path(text);
    const char *pointed = read_git_pointer(arena, "/proc/self/fd", path_base(file), "gitdir:");
    REQUIRE(!pointed || pointed[0] == '/');
    project_name_of(arena, str_dup(arena, text), "/nowhere");
    REQUIRE(str_only(str_of(listed(arena, str_dup(arena, text), "refs/heads/main")), HEX_DIGITS));

    struct branch branch = { .top = "/project" };
    blob_list blobs = { 0 };
    fuzz_programs_print(text);
    if (read_blobs(arena, &branch, "HEAD", "skill", &blobs, &err) == 0)
        EACH(blob, blobs)
            REQUIRE(!strstr(str_format(arena, "/%s/", blob->path), "/../"));
}

/* Each name from `git ls-files -z` gives one plain path, in the order that a search needs. */
void fuzz_git_files(struct str text)
{
    struct strv files = { 0 };
    fuzz_programs_print(text);
    if (add_files(arena, "/project", WORDS("ls-files"), &files, &err) < 0)
        return;
    size_t count = 0;
    struct str said = STR("");
    str_next(&text, '\f', &said);
    for (struct str name; str_next(&said, '\0', &name);)
        count++;
    REQUIRE(files.len == count);
    EACH(file, files) {
        REQUIRE(**file == '/' && !strstr(str_format(arena, "%s/", *file), "/../"));
        REQUIRE(strcmp(files.at[first_from(&files, *file)], *file) == 0);
    }
}

/* A file of logins, and after a form feed a helper's answer. Only a login under the registry's own
 * name is taken. */
void fuzz_registry_logins(struct str text)
{
    struct str file = STR("");
    str_next(&text, '\f', &file);
    fuzz_programs_print(text);
    struct login login = login_in(arena, fuzz_subject_at_home(), fuzz_path(file), "registry.test");
    REQUIRE(!login.auth.len || str_find(file, STR("registry.test")) || str_find(file, STR("\\u")));
}
