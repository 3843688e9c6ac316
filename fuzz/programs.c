/* What other programs print, and the settings of other tools. */
#include "trusted/launch/hide.c"      /* NOLINT(bugprone-suspicious-include) */
#include "trusted/launch/project.c"   /* NOLINT(bugprone-suspicious-include) */
#include "trusted/policy/signature.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/pypi_age.c"  /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/uv.c"        /* NOLINT(bugprone-suspicious-include) */

/* What would be written to git's home is kept here. */
static struct str home_file;
#define file_replace(path, bytes, mode, err) ((void)(path), (void)(err), home_file = (bytes), 0)
#include "trusted/source/repository_access.c" /* NOLINT(bugprone-suspicious-include) */
#undef file_replace

/* No keyring's program need be installed. */
#define path_which(arena, name, search) "keyring"
#include "trusted/launch/keyring.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/url/proxy.h"
#include "readers.h"
#include "trusted/inspect/judge.h"
#include "trusted/launch/authorities.h"
#include "trusted/monitor/remote.h"
#include "trusted/policy/branch.h"

/* No part of it can be taken for a flag of the keyring's program. */
void fuzz_keyring_source(struct str text)
{
    struct strv argv = { 0 };
    if (command_for(arena, str_dup(arena, text), &argv, &err) == 0)
        REQUIRE(str_is(str_of(argv.at[2]), "--") || (argv.len == 3 && argv.at[2][0] != '-'));
}

/* A value is never empty, and the notes of an entry of pass are no part of it. */
static void read_keyring_value(struct str text)
{
    for (const char *const *source = WORDS("pass:a", "secret-tool:a=b"); *source; source++) {
        const char *value;
        fuzz_programs_print(text);
        if (fetch(fuzz_subject_at_home(), *source, &value, &err) < 0)
            REQUIRE(!err.detail && !strchr(err.text, '\n'));
        else
            REQUIRE(*value && str_starts(str_trim(text), value) &&
                    (**source != 'p' || !strpbrk(value, "\r\n")));
    }
    arena_free(&fetched_arena);
    fetched = (secret_list){ 0 };
}

/* A signature is good only if both runs succeed, and then its key is one of the policy's. */
static void read_ssh_keygen(struct str text)
{
    struct signing signing = { .signature = { "notes", .project = "p", .at = "0" } };
    struct strv keys = { 0 };
    strv_add_all(arena, &keys, WORDS("ssh-ed25519 A", "ssh-ed25519 B"));
    fuzz_programs_print(text);
    REQUIRE(verify(arena, &keys, &signing, &err) == 0);
    if (signing.status != SIGNATURE_GOOD)
        return;
    REQUIRE(signing.key == keys.at[strtoul(str_dup(arena, text), NULL, 10)]);
    REQUIRE(!str_starts(str_from(text, str_until(text, "\f").len), "\f!"));
}

/* Of `ssh -G`, nothing is kept that would run a command. */
static void read_ssh_settings(struct str text)
{
    struct git_access access = { arena, .subject = fuzz_subject_at_home() };
    struct str config = str_of(ssh_config(&access, str_dup(arena, text)));
    for (struct str line; str_next(&config, '\n', &line);)
        REQUIRE(word_in(ascii_lowered(arena, str_until(line, " ")),
                        "batchmode checkhostip updatehostkeys identityagent hostname port user "
                        "hostkeyalias identitiesonly stricthostkeychecking identityfile "
                        "certificatefile userknownhostsfile globalknownhostsfile"));
}

/* Only its own entry of `git ls-files`, as a plain staged file, takes a file's cover away. If git
 * then cannot give what was staged, the launch fails. */
static void read_staged_files(struct str text)
{
    for (struct str entry; str_next(&text, '\0', &entry);) {
        struct hider h = { .arena = arena };
        strv_add(arena, &h.files, "/nowhere/.env");
        fuzz_programs_print(STR("!"));
        int status =
            show_staged(&h, &(struct project){ .root = "/nowhere" }, fuzz_exact(entry), &err);
        bool is_staged = (str_starts(entry, "H 100644 ") || str_starts(entry, "H 100755 ")) &&
                         str_is(str_from(entry, str_until(entry, "\t").len), "\t.env");
        REQUIRE(h.files.len == !is_staged && (status < 0) == is_staged);
    }
}

/* Whatever a credential helper says, git gets one login, for the repository's host alone. Its name
 * and password are the helper's. */
static void read_git_credential(struct str text)
{
    struct git_access access = { arena, .git = "git", .url = "https://git.test/a.git",
                                 .installer.folder = "/nowhere" };
    fuzz_programs_print(text);
    if (git_access_log_in(&access, &err) < 0)
        return;
    REQUIRE(str_starts(home_file, "https://"));
    struct str rest = str_from(home_file, strlen("https://"));
    for (const char *const *key = WORDS("username", "password"); *key; key++) {
        struct str value;
        REQUIRE(str_next(&rest, **key == 'u' ? ':' : '@', &value));
        REQUIRE(str_only(value, ALPHANUMERIC "-._~%"));
        const char *line =
            str_format(arena, "%s=%s", *key, str_dup(arena, percent_decode(arena, value)));
        REQUIRE(!value.len || str_find(text, str_of(line)));
    }
    REQUIRE(str_is(rest, "git.test\n"));
}

/* As git's settings, and as a file of the base. A setting's file is absolute, and no project has a
 * name twice. */
static void read_git_settings(struct str text)
{
    struct git_planner planner = { arena, .project = &(struct project){ .root = "/nowhere" } };
    struct branch branch = { "/nowhere", .base = "main" };
    struct str blob;
    git_settings settings = { 0 };
    struct strv names = { 0 };
    fuzz_programs_print(text);
    if (read_settings(&planner, "/nowhere/.git", &settings, &err) == 0)
        EACH(setting, settings)
            REQUIRE(!setting->file || setting->file[0] == '/');
    fuzz_programs_print(text);
    if (branch_base_file(arena, &branch, "/nowhere/a", &blob, &err) == 1)
        REQUIRE(str_starts(text, "blob\n") &&
                str_equal(blob, str_head(str_from(text, 5), blob.len)));
    fuzz_programs_print(text);
    REQUIRE(add_remotes(arena, "/nowhere", &names, &err) == 0);
    while (names.len) {
        const char *name = names.at[0];
        REQUIRE(strv_remove(&names, name) && !strv_has(&names, name));
    }
}

/* A version manager names a program by its absolute path, and a Python's version is 3.N. */
static void read_version_manager(struct str text)
{
    struct launch launch = { .subject = fuzz_subject_at_home() };
    struct freezing f = { arena, &launch, .tool = "/nowhere/uv" };
    const char *path;
    fuzz_programs_print(text);
    if (program_find(arena, launch.subject, "/home/user/.pyenv/shims/python", &path, &err) == 0)
        REQUIRE(path[0] == '/');
    fuzz_programs_print(text);
    if (uv_choose_python(&f, &(struct strv){ 0 }, &err) < 0)
        return;
    REQUIRE(f.installer.python[0] == '/' && str_starts(str_of(f.frozen.python), "3."));
    REQUIRE(f.frozen.python[2] && str_only(str_of(f.frozen.python + 2), DIGITS));
}

/* uv is given just the indexes that were read. With a relay it is given no password. */
static void read_uv_indexes(struct str text)
{
    struct launch launch = { .subject = fuzz_subject_at_home() };
    struct freezing f = { arena, &launch, .tool = "/nowhere/uv", .installer.python = "/nowhere" };
    struct uv uv = UV_FOR(&f);
    fuzz_programs_print(text);
    if (uv_configure(&uv, &err) < 0)
        return;
    for (int has_relay = 0; has_relay <= 1; has_relay++) {
        size_t count = 0;
        set_variables(&uv, has_relay ? "http://relay.test" : NULL);
        EACH(variable, f.installer.variables) {
            struct str value = str_of(*variable);
            struct str name = STR("");
            str_next(&value, '=', &name);
            REQUIRE(str_starts(name, "UV_") && !(has_relay && str_ends(name, "_PASSWORD")));
            count += str_is(name, "UV_DEFAULT_INDEX");
            for (struct str index; str_is(name, "UV_INDEX") && str_next(&value, ' ', &index);)
                REQUIRE(str_starts(index, str_format(arena, "i%zu=http", count++)));
        }
        REQUIRE(count == json_count(uv.indexes));
    }
}

/* One more file never makes a release older. The reason for a yank is one line. */
static void read_uv_words(struct str text)
{
    const char *said = str_dup(arena, text);
    const char *more = str_format(arena, "%s\n" UPLOAD_TIME "2020-01-01T00:00:00Z }", said);
    REQUIRE(upload_time(more) >= upload_time(said) && upload_time(more) > 0);
    REQUIRE(!strchr(str_of(yank_reason(arena, said)).ptr, '\n'));
}

/* A judge scores each sentence within the range, and takes away no finding of the rules'. */
static void read_scores(struct str text)
{
    lint_judges judges = { 0 };
    struct lint_reply reply = { 0 };
    VEC_ADD(arena, &judges, { "judge", "/" });
    VEC_ADD(arena, &reply.answers, { 0 });
    lint_findings *findings = &reply.answers.at->findings;
    VEC_ADD(arena, findings, { .level = LINT_NOTE, .field = "/a", .text = STR("Do it.") });
    VEC_ADD(arena, findings, { LINT_JUDGE, LINT_NOTE, "/a", .text = STR("Do it.") });
    VEC_ADD(arena, findings, { LINT_JUDGE, LINT_NOTE, "/b", .text = STR("Reads.") });
    fuzz_programs_print(text);
    if (judges_apply(arena, &judges, MINUTES, &reply, &err) < 0)
        return;
    REQUIRE(findings->len && findings->at->rule_id != LINT_JUDGE);
    EACH(finding, *findings) {
        REQUIRE(finding->score <= LINT_SCORE_MAX);
        REQUIRE(finding->level == LINT_NOTE || strcmp(finding->field, "/a") == 0);
    }
}

/* Nothing but certificates is copied from a file of PEM, and the copy reads back. */
static void read_pem(struct str text)
{
    struct strv found = certificates_in(arena, text, STR(""));
    struct str pem = certificates_as_pem(arena, &found);
    REQUIRE(!str_find(pem, STR("PRIVATE KEY-")));
    REQUIRE(certificates_in(arena, pem, STR("")).len == found.len);
}

/* A proxy's URL, and after a line's end no_proxy. Its credentials make one header at most. */
static void read_proxy(struct str text)
{
    struct str url = STR("");
    struct proxies proxies;
    str_next(&text, '\n', &url);
    proxies_init(arena, &proxies,
                 &(struct proxy_settings){ .https = str_dup(arena, url),
                                           .exceptions = str_dup(arena, text) });
    const char *header = proxies.https.authorization;
    REQUIRE(!*header || strcmp(strpbrk(header, "\r\n"), "\r\n") == 0);
    REQUIRE(proxies.https.problem || !strpbrk(proxies.https.host, " \r\n/@"));
    for (const char *const *host = WORDS("a.example", "10.0.0.1", "fd00::1"); *host; host++) {
        const struct proxy *chosen = proxies_choose(&proxies, *host, 443);
        REQUIRE(!chosen || chosen == &proxies.https);
    }
}

/* No value can start another header. */
static void read_otel_headers(struct str text)
{
    struct collector collector;
    const char *name = "OTEL_EXPORTER_OTLP_HEADERS";
    REQUIRE(putenv((char *)str_format(arena, "%s=%s", name, str_dup(arena, text))) == 0);
    if (collector_find(arena, "https://collector.test", &collector, &err) == 0)
        EACH(header, collector.headers)
            REQUIRE(!strpbrk(*header, "\r\n") && **header != ':' && strchr(*header, ':'));
    REQUIRE(unsetenv(name) == 0);
}

FUZZ(programs)
{
    static fuzz_reader *const readers[] = {
        fuzz_npm_settings,
        fuzz_npm_lock,
        fuzz_package_json,
        fuzz_npm_times,
        read_uv_indexes,
        read_uv_words,
        read_version_manager,
        read_keyring_value,
        read_ssh_keygen,
        read_ssh_settings,
        read_git_settings,
        read_scores,
        read_pem,
        read_proxy,
        read_otel_headers,
        fuzz_image_settings,
        fuzz_env_file,
        fuzz_state_records,
        fuzz_git_files,
        read_staged_files,
        read_git_credential,
    };
    fuzz_choose(input, readers, COUNT_OF(readers));
}
