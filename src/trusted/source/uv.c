#include "trusted/source/uv.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/url/address.h"
#include "base/url/url.h"
#include "trusted/launch/program.h"
#include "trusted/policy/policy.h"
#include "trusted/python/programs.h"

#define PASSED_ON WORDS("UV_INDEX_STRATEGY", "UV_INSECURE_HOST", "UV_HTTP_TIMEOUT")

void uv_close(struct uv *uv)
{
    process_free(&uv->relay);
    workplace_remove(&uv->relay_folder);
}

int uv_choose_python(struct freezing *f, const struct strv *requests, struct error *err)
{
    const char **python = &f->installer.python;
    int status = -1;
    for (size_t i = 0; status < 0 && i < GREATER(requests->len, 1); i++) {
        const char *request = requests->len ? requests->at[i] : NULL;
        status = program_find_python(f->arena, f->launch->subject, f->tool, request, python, err);
    }
    if (status < 0 && requests->len) {
        error_set(err, "it needs Python %s, which uv does not find here", requests->at[0]);
        return error_advise(err, "`uv python install '%s'` installs that", requests->at[0]);
    }
    if (status < 0)
        return -1;
    const char *ask = "import sys; print(*sys.version_info[:2], sep='.')";
    const char *said;
    if (program_ask(f->arena, "/", WORDS(*python, "-I", "-S", "-c", ask), &said, err) < 0)
        return -1;
    struct str minor = str_from(str_of(said), strlen("3."));
    if (!str_starts(str_of(said), "3.") || !minor.len || !str_only(minor, DIGITS))
        return error_set(err, "%s is no Python 3: asked for its version, it printed `%.*s`",
                         *python, STR_ARG(str_of(said)));
    f->frozen.python = said;
    return 0;
}

int uv_configure(struct uv *uv, struct error *err)
{
    struct freezing *f = uv->f;
    const char *settings = f->runner.uv.is_pipx ? "pip" : "uv";
    struct json *indexes;
    const char *text;
    if (program_ask(f->arena, "/", WORDS(f->tool, "--version"), &text, err) < 0)
        return -1;
    uv->version = str_dup(f->arena, str_trim(str_until(str_of(text), "(\n")));
    if (program_ask(f->arena, f->launch->subject->machine.home,
                    WORDS(f->installer.python, "-I", "-S", "-c", INDEXES_PY, f->tool, settings),
                    &text, err) < 0 ||
        json_read(f->arena, str_of(text), NULL, &indexes, err) < 0 || !json_first(indexes)) {
        const char *said = err->detail;
        error_set(err, "cannot read which index %s uses", settings);
        error_advise(err, "`uv pip compile /dev/null` shows a mistake in uv's settings");
        err->detail = said;
        return -1;
    }
    uv->indexes = indexes;
    JSON_EACH(index, indexes)
        if (installer_allow_index(f->arena, &f->installer, json_string(json_get(index, "url")),
                                  &text, err) < 0)
            return -1;
    return 0;
}

static struct str member(const struct json *index, const char *key)
{
    return json_string(json_get(index, key));
}

static bool has_login(const struct json *index)
{
    return member(index, "user").len || member(index, "password").len;
}

/* As variables, so that no credential is ever in a file. With a `relay`, there is none at all. */
static void set_variables(struct uv *uv, const char *relay)
{
    struct arena *arena = uv->f->arena;
    struct strv *variables = &uv->f->installer.variables;
    struct strv indexes = { 0 };
    size_t n = 0;
    *variables = (struct strv){ 0 };
    strv_add_all(arena, variables,
                 WORDS("UV_NO_CONFIG=1", "UV_NATIVE_TLS=1", "UV_SYSTEM_CERTS=1",
                       "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_RETRIES=1",
                       "UV_NO_INSTALLER_METADATA=1"));
    for (const char *const *name = PASSED_ON; *name; name++)
        if (getenv(*name))
            strv_add(arena, variables, str_format(arena, "%s=%s", *name, getenv(*name)));
    JSON_EACH(index, uv->indexes) {
        /* uv parts its list of indexes at spaces. */
        const char *url = str_replace(arena, member(index, "url"), " ", "%20");
        if (has_login(index) && relay) {
            url = str_format(arena, "%s/%zu%s", relay, n, url + url_front(str_of(url)).len);
        } else if (has_login(index)) {
            strv_add_all(arena, variables,
                         WORDS(str_format(arena, "UV_INDEX_I%zu_USERNAME=%s", n,
                                          str_dup(arena, member(index, "user"))),
                               str_format(arena, "UV_INDEX_I%zu_PASSWORD=%s", n,
                                          str_dup(arena, member(index, "password")))));
        }
        if (n)
            strv_add(arena, &indexes, str_format(arena, "i%zu=%s", n, url));
        else
            strv_add(arena, variables, str_format(arena, "UV_DEFAULT_INDEX=i0=%s", url));
        n++;
    }
    if (indexes.len)
        strv_add(arena, variables,
                 str_format(arena, "UV_INDEX=%s", strv_join(arena, &indexes, " ")));
}

static int start_relay(struct uv *uv, struct error *err)
{
    struct freezing *f = uv->f;
    struct arena *arena = f->arena;
    char token[33];
    struct endpoint unused = { loopback_addresses[0], 0 };
    AUTO_CLOSE int listener = endpoint_listen(&unused, err);
    if (listener < 0 || random_hex(token, sizeof(token), err) < 0)
        return -1;
    fd_close(&listener);
    if (workplace_make(arena, f->launch->subject->places, &uv->relay_folder, err) < 0)
        return -1;
    const char *port = str_format(arena, "%u", unused.port);
    struct installer relay = { .doing = "relaying your index to a build",
                               .folder = uv->relay_folder.path,
                               .egress = f->installer.egress,
                               .runs_scripts = true, /* it too needs a network of its own */
                               .may_go_unconfined = f->installer.may_go_unconfined };
    relay.egress.hosts = strv_copy(arena, &relay.egress.trusted);
    strv_add(arena, &relay.egress.published, port);
    strv_add(arena, &relay.variables,
             str_format(arena, "INDEXES=%s", str_dup(arena, uv->indexes->raw)));
    strv_add_all(arena, &relay.argv,
                 WORDS(f->installer.python, "-I", "-S", "-c", RELAY_PY, port, token));
    if (installer_start(arena, f->launch, &relay, &uv->relay, err) < 0)
        return -1;

    const char *url = str_format(arena, "http://127.0.0.1:%s/%s", port, token);
    set_variables(uv, url);
    return installer_allow_index(arena, &f->installer, str_of(url), &url, err);
}

static struct installer *prepare(struct uv *uv, const char *const *words, bool may_build)
{
    struct freezing *f = uv->f;
    struct installer *installer = &f->installer;
    installer->argv = (struct strv){ 0 };
    installer->runs_scripts = may_build;
    strv_add(f->arena, &installer->argv, f->tool);
    strv_add_all(f->arena, &installer->argv, words);
    /* When uv is quiet, it also hides why a build failed. */
    if (!may_build)
        strv_add_all(f->arena, &installer->argv,
                     WORDS("--no-build", installer->output ? NULL : "--quiet"));
    if (!uv->has_built)
        set_variables(uv, NULL);
    return installer;
}

/* A build gets no new host, so the hosts of the index's files are learnt first, from the package
 * that most builds need. An index that lacks it is none the worse. */
static int prepare_to_build(struct uv *uv, struct error *err)
{
    struct freezing *f = uv->f;
    if (file_replace(freezing_path(f, "probe.txt"), STR("setuptools\n"), 0600, err) < 0)
        return -1;
    const char *const *probe = WORDS("pip", "compile", "../probe.txt");
    if (installer_download(f->arena, f->launch, prepare(uv, probe, false), err) < 0 && err->refusal)
        return -1;
    uv->has_built = true;
    JSON_EACH(index, uv->indexes)
        if (has_login(index))
            return start_relay(uv, err);
    return 0;
}

/* uv builds a package to learn what it needs, and so before we can see the lock. Nor are the tools
 * of a build in any lock. */
static int rule_out_revoked(struct uv *uv, struct error *err)
{
    struct freezing *f = uv->f;
    struct policy policy;
    if (policy_read(f->arena, f->launch->subject->places, &policy, err) < 0)
        return -1;
    struct strv lines = revoked_constraints(f->arena, &policy);
    if (!lines.len)
        return 0;
    uv->has_constraints = true;
    strv_add(f->arena, &f->installer.variables, "UV_BUILD_CONSTRAINT=../revoked.txt");
    return file_replace(freezing_path(f, "revoked.txt"), str_of(strv_join(f->arena, &lines, "\n")),
                        0600, err);
}

int uv_ask(struct uv *uv, const char *const *words, struct buf *output, struct error *err)
{
    struct freezing *f = uv->f;
    f->installer.output = output;
    int status = installer_run(f->arena, f->launch, prepare(uv, words, false), err);
    f->installer.output = NULL;
    return status;
}

int uv_build(struct uv *uv, const char *const *words, struct error *err)
{
    struct freezing *f = uv->f;
    if (!uv->has_built && (prepare_to_build(uv, err) < 0 || rule_out_revoked(uv, err) < 0))
        return -1;
    struct installer *installer = prepare(uv, words, true);
    if (uv->has_constraints && strcmp(words[1], "compile") == 0)
        strv_add(f->arena, &installer->argv, "--constraint=../revoked.txt");
    if (installer_run(f->arena, f->launch, installer, err) == 0)
        return 0;
    if (uv->has_constraints && installer_said(err, "No solution"))
        error_suffix(err, "the releases that the policy has revoked were ruled out");
    return -1;
}

int uv_step(struct uv *uv, const char *const *words, struct error *err)
{
    struct freezing *f = uv->f;
    struct installer *installer = prepare(uv, words, false);
    /* What a build has left in uv's cache could point it to any host. */
    if ((uv->has_built ? installer_run : installer_download)(f->arena, f->launch, installer, err) ==
        0)
        return 0;
    bool lacks_wheel =
        installer_said(err, "--no-build") || installer_said(err, "source distribution");
    if (lacks_wheel && f->frozen.scripts)
        return uv_build(uv, words, err);
    if (lacks_wheel)
        return error_suffix(err, "a package with no wheel is built only with --install-scripts");
    if (installer_said(err, "401 Unauthorized") || installer_said(err, "403 Forbidden"))
        error_advise(err, "the index wants credentials: give them in its URL, in ~/.netrc, in "
                          "UV_INDEX_NAME_USERNAME and _PASSWORD, or with `uv auth login URL`");
    return -1;
}

int uv_run_ours(const struct freezing *f, const char *doing, const char *python,
                const char *const *program_and_arguments, struct error *err)
{
    struct installer ours = { .doing = doing,
                              .folder = f->installer.folder,
                              .may_go_unconfined = f->installer.may_go_unconfined };
    /* With -I and -S, Python loads nothing from the tree or from what a build left in its home. */
    strv_add_all(f->arena, &ours.argv, WORDS(python, "-I", "-S", "-B", "-c"));
    strv_add_all(f->arena, &ours.argv, program_and_arguments);
    return installer_run(f->arena, f->launch, &ours, err);
}
