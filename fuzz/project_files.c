/* The files of projects and of other tools, and those tools' output. No tool is run. */
#include "trusted/launch/program.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/recipes.c"    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/repository.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/uv_run.c"     /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/wheel.c"      /* NOLINT(bugprone-suspicious-include) */
#include "trusted/state/places.c"      /* NOLINT(bugprone-suspicious-include) */

/* Two private names are in use above. */
#define add_module add_go_module
#define fetched fetched_secrets
#include "trusted/infer/go_run.c"   /* NOLINT(bugprone-suspicious-include) */
#include "trusted/launch/keyring.c" /* NOLINT(bugprone-suspicious-include) */

/* For the files below, these take the place of what a tool would print or a folder would hold. */
static struct str first_output, second_output;

/* The rest of the arguments are those of the call that it stands for, and go unused. */
static int stand_in(struct str *out, struct str bytes, ...)
{
    *out = bytes;
    return 0;
}

#define tool_git(arena, folder, words, out, err)                                                   \
    stand_in(out, first_output, arena, folder, words, err)
#define tool_run(arena, call, out, err) stand_in(out, second_output, call, err)
#define file_read(arena, path, max, out, err) stand_in(out, first_output, path, err)
#define dir_list(arena, folder, out, err)                                                          \
    (*(out) = (struct strv){ 0 }, strv_add(arena, out, "a.pth"), 0)
#define path_which(arena, name, search) (name)
#define program_ask(arena, cwd, argv, out, err)                                                    \
    ((void)(cwd), (void)(argv), *(out) = str_dup(arena, second_output), 0)
#include "trusted/infer/installed.c"       /* NOLINT(bugprone-suspicious-include) */
#include "trusted/policy/branch.c"         /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/registry_login.c" /* NOLINT(bugprone-suspicious-include) */

#include "readers.h"
#include "trusted/policy/signature.h"

static void split_outputs(struct str text)
{
    first_output = STR("");
    str_next(&text, '\f', &first_output);
    first_output = fuzz_exact(first_output);
    second_output = fuzz_exact(text);
}

/* A #! line gives whole words. A wheel's script loses only its head, and a stub names one module.
 */
void fuzz_script(struct str text)
{
    struct strv words = shebang_of(arena, fuzz_path(text));
    EACH(word, words)
        REQUIRE(str_starts(text, "#!") && !strpbrk(*word, " \n"));
    struct str portable = portable_script(arena, text);
    struct str body = str_from(portable, strlen("#!/usr/bin/env python3\n"));
    REQUIRE(str_equal(portable, text) ||
            (body.len <= text.len && str_equal(body, str_from(text, text.len - body.len))));
    REQUIRE(!strpbrk(str_of(installed_behind_stub(arena, text)).ptr, "./"));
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
    first_output = text;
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

static const char *no_variable(const void *context, const char *name)
{
    (void)context, (void)name;
    return NULL;
}

/* It proposes single hosts and files to read, and no other grant. */
void fuzz_kubeconfig(struct str text)
{
    struct subject subject = { .machine = { .home = "/home/user", .variable = no_variable } };
    struct pin pin = { 0 };
    struct proposing p = { arena, &subject, .pin = &pin };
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
    split_outputs(text);
    if (read_blobs(arena, &branch, "HEAD", "skill", &blobs, &err) == 0)
        EACH(blob, blobs)
            REQUIRE(!strstr(str_format(arena, "/%s/", blob->path), "/../"));
}

/* No part of it can be taken for a flag of the keyring's program. */
void fuzz_keyring_source(struct str text)
{
    struct strv argv = { 0 };
    if (command_for(arena, str_dup(arena, text), &argv, &err) == 0)
        REQUIRE(str_is(str_of(argv.at[2]), "--") || (argv.len == 3 && argv.at[2][0] != '-'));
}

/* A file of logins, and after a form feed a helper's answer. Only a login under the registry's own
 * name is taken. */
void fuzz_registry_logins(struct str text)
{
    struct places places = { .home = "/home/user" };
    struct subject subject = { .places = &places };
    split_outputs(text);
    struct login login = login_in(arena, &subject, fuzz_path(first_output), "registry.test");
    REQUIRE(!login.auth.len || str_find(first_output, STR("registry.test")) ||
            str_find(first_output, STR("\\u")));
}
