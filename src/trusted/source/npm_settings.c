/* The installer's .npmrc, which is made from the user's own settings. */
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/url/url.h"
#include "trusted/launch/authorities.h"
#include "trusted/launch/program.h"
#include "trusted/source/age.h"

/* A list is joined with commas. */
static const char *setting(struct freezing *f, const struct json *config, const char *key,
                           const char *fallback)
{
    const struct json *value = json_get(config, key);
    struct strv parts = { 0 };
    JSON_EACH(part, value)
        strv_add(f->arena, &parts, str_dup(f->arena, json_string(part)));
    const char *text = parts.len ? strv_join(f->arena, &parts, ",") : json_text(f->arena, value);
    return text && *text ? text : fallback;
}

/* Nothing but certificates is copied, since a cloned project's .npmrc can name any file. */
static int add_certificates(struct freezing *f, const struct json *config, struct buf *npmrc,
                            struct error *err)
{
    const char *file = setting(f, config, "cafile", NULL);
    struct str text = str_of(setting(f, config, "ca", ""));
    if (file && file_read(f->arena, file, PEM_MAX, &text, err) < 0)
        return error_prefix(err, "npm's cafile");
    struct strv certificates = certificates_in(f->arena, text, STR(""));
    if (!certificates.len)
        return 0;
    buf_puts(npmrc, "cafile=../ca.pem\n");
    return file_replace(freezing_path(f, "ca.pem"), certificates_as_pem(f->arena, &certificates),
                        0600, err);
}

/* A value of an .npmrc, less its quotes and with ${NAME} and ${NAME?} filled in. */
static struct str ini_value(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    struct str name;
    text = str_trim(text);
    if (str_starts(text, "\"") || str_starts(text, "'"))
        text = str_until(str_from(text, 1), text.ptr[0] == '"' ? "\"" : "'");
    else
        text = str_trim(str_until(text, ";#"));
    for (const char *start; (start = str_find(text, STR("${")));) {
        buf_add(&out, str_head(text, (size_t)(start - text.ptr)));
        text = str_from(text, (size_t)(start - text.ptr) + 2);
        if (str_next(&text, '}', &name))
            buf_add(&out, str_of(getenv(str_dup(arena, str_until(name, "?")))));
    }
    buf_add(&out, text);
    return buf_str(&out);
}

/* npm sends //HOST/PATH:_authToken and its like to that place alone. Even so, the installer gets
 * only those for the hosts of its `registries`. */
static void add_credential(const struct strv *registries, struct str key, struct str value,
                           struct buf *npmrc)
{
    struct str host = str_until(str_from(key, 2), "/");
    if (!str_starts(key, "//") || !str_only(key, ALPHANUMERIC "/:._-@%~[]") || !value.len ||
        !word_in(after_last(key, ':'), "_authToken _auth username _password"))
        return;
    EACH(registry, *registries) {
        if (!ascii_same(host, str_until(url_after_scheme(str_of(*registry)), "/")))
            continue;
        buf_add(npmrc, key);
        buf_putc(npmrc, '=');
        json_canonical_string(npmrc, value);
        buf_putc(npmrc, '\n');
        return;
    }
}

/* npm shows no credential, so its files are read here. A project's .npmrc is not, since a clone's
 * could send any variable to any host. A later line takes the place of an earlier one. */
static int add_credentials(struct freezing *f, const struct json *config,
                           const struct strv *registries, struct buf *npmrc, struct error *err)
{
    const char *workspace = f->launch->subject->machine.workspace;
    const char *home = f->launch->subject->machine.home;
    const char *named = first_variable(WORDS("npm_config_userconfig", "NPM_CONFIG_USERCONFIG"));
    const char *global = setting(f, config, "globalconfig", "");
    struct error absent;
    /* A project's .npmrc can name the global file. */
    if (path_resolve(f->arena, global, &global, &absent) < 0 ||
        (workspace && !path_below(home, workspace) && path_below(global, workspace)))
        global = "";
    for (const char *const *file =
             WORDS(global, named ? named : path_join(f->arena, home, ".npmrc"));
         *file; file++) {
        struct str text = STR("");
        if (file_is_regular(*file) && file_read(f->arena, *file, MIB, &text, err) < 0)
            return error_prefix(err, "npm's settings");
        for (struct str line, key; str_next(&text, '\n', &line);)
            if (str_next(&line, '=', &key))
                add_credential(registries, ini_value(f->arena, key), ini_value(f->arena, line),
                               npmrc);
    }
    for (char **assignment = environ; *assignment; assignment++) {
        struct str value = str_from(str_of(*assignment), strlen("npm_config_"));
        struct str key;
        if (strncasecmp(*assignment, "npm_config_", strlen("npm_config_")) == 0 &&
            str_next(&value, '=', &key))
            add_credential(registries, key, value, npmrc);
    }
    return 0;
}

static int read_config(const struct freezing *f, const char *folder, struct json **out,
                       struct error *err)
{
    const char *text;
    if (program_ask(f->arena, folder,
                    WORDS(f->tool, "config", "list", "--json", "--no-update-notifier"), &text,
                    err) < 0 ||
        json_read(f->arena, str_of(text), NULL, out, err) < 0)
        return error_prefix(err, "cannot read npm's settings");
    return 0;
}

/* With a proxy and a certificate of its choice, a clone could read all that goes to the user's own
 * registry. So credentials travel only the way that the user's own settings say. */
static int check_route(struct npm *npm, const struct json *config, struct error *err)
{
    const struct freezing *f = npm->f;
    const struct subject *subject = f->launch->subject;
    const char *nearest = places_upward(f->arena, program_folder(subject), ".npmrc");
    struct json *own;
    if (!nearest || strcmp(nearest, subject->machine.home) == 0)
        return 0;
    if (read_config(f, "/", &own, err) < 0)
        return -1;
    for (const char *const *key = WORDS("proxy", "https-proxy", "strict-ssl", "ca", "cafile"); *key;
         key++) {
        const struct json *here = json_get(config, *key);
        const struct json *usual = json_get(own, *key);
        if (!str_equal(here ? here->raw : STR(""), usual ? usual->raw : STR("")))
            npm->rerouted_by = *key;
    }
    return 0;
}

/* Under `min_age` the earliest limit is given to each resolution, and none is in the .npmrc. */
static int64_t own_limit(const struct json *config)
{
    const struct json *days = json_get(config, "min-release-age");
    int64_t before;
    if (!time_parse(json_string(json_get(config, "before")), &before))
        before = NEVER;
    if (!json_is(days, JSON_NUMBER) || json_number(days) <= 0)
        return before;
    double age = LESSER(json_number(days), 1e5) * (double)(MINUTES * 60 * 24);
    return LESSER(before, age_cutoff((size_t)age));
}

/* Any other key names no scope that a package could have. */
static bool is_registry_key(struct str key)
{
    return str_is(key, "registry") || (str_starts(key, "@") && str_ends(key, ":registry") &&
                                       str_only(key, ALPHANUMERIC "@:-._~!*'()"));
}

static void copy_setting(struct buf *npmrc, const struct json *member)
{
    struct str value = json_flat(npmrc->arena, member);
    buf_printf(npmrc, "%.*s=%s\n", STR_ARG(member->key), str_dup(npmrc->arena, value));
}

/* Adds a line to `npmrc` for each setting that chooses among packages. A cloned project's .npmrc
 * has a say in those, so none may become more than that one line. */
static int copy_settings(struct npm *npm, const struct json *config, struct strv *registries,
                         struct buf *npmrc, struct error *err)
{
    struct freezing *f = npm->f;
    struct buf target = { .arena = f->arena };
    JSON_EACH(member, config) {
        if (is_registry_key(member->key)) {
            const char *key = str_dup(f->arena, member->key);
            const char *url;
            if (installer_allow_index(f->arena, &f->installer, json_string(member), &url, err) < 0)
                return error_prefix(err, "`%s` in an .npmrc", key);
            buf_printf(npmrc, "%s=%s\n", key, url);
            strv_add(f->arena, registries, url);
        } else if (word_in(member->key, "cpu libc os") && json_string(member).len) {
            copy_setting(npmrc, member);
            buf_printf(&target, ", %.*s=%.*s", STR_ARG(member->key), STR_ARG(json_string(member)));
        } else if (member->type != JSON_NULL &&
                   !(f->min_age && word_in(member->key, "before min-release-age")) &&
                   word_in(member->key, "strict-ssl before min-release-age legacy-peer-deps")) {
            copy_setting(npmrc, member);
            f->holds_back |= word_in(member->key, "before min-release-age");
        }
    }
    npm->target = buf_str(&target).ptr;
    return 0;
}

int npm_configure(struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    struct strv registries = { 0 };
    struct egress_setup *egress = &f->installer.egress;
    struct buf npmrc = { .arena = f->arena };
    struct buf credentials = { .arena = f->arena };
    struct json *config;
    if (read_config(f, program_folder(f->launch->subject), &config, err) < 0)
        return -1;
    if (!setting(f, config, "registry", NULL))
        return error_set(err, "npm does not say which registry it uses; if its address holds "
                              "credentials, move them to a line of their own with `npm login`");
    if (copy_settings(npm, config, &registries, &npmrc, err) < 0)
        return -1;
    npm->before = own_limit(config);
    egress->http_proxy = setting(f, config, "proxy", egress->http_proxy);
    egress->https_proxy =
        setting(f, config, "https-proxy", setting(f, config, "proxy", egress->https_proxy));
    egress->no_proxy = setting(f, config, "noproxy", egress->no_proxy);
    /* Without git, since a dependency on a repository is built even when scripts are off. */
    buf_puts(&npmrc, "ignore-scripts=true\ngit=/bin/false\naudit=false\nfund=false\n"
                     "update-notifier=false\nsave-exact=true\nlockfile-version=3\n"
                     "omit-lockfile-registry-resolved=true\nprefer-offline=true\n"
                     "fetch-retries=1\nfetch-retry-mintimeout=1000\nlogs-max=0\n");
    if (add_certificates(f, config, &npmrc, err) < 0)
        return -1;
    npm->settings = str_dup(f->arena, buf_str(&npmrc));
    /* Some versions of npm prepare a linked folder even when scripts are off. */
    buf_puts(&npmrc, "script-shell=/bin/false\n");
    if (add_credentials(f, config, &registries, &credentials, err) < 0 ||
        (credentials.len && check_route(npm, config, err) < 0))
        return -1;
    if (!npm->rerouted_by)
        buf_add(&npmrc, buf_str(&credentials));
    return file_replace(freezing_path(f, ".npmrc"), buf_str(&npmrc), 0600, err);
}

int npm_allow_scripts(struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    /* A registry can have npm's cache keep the headers of a request. */
    if (dir_remove(freezing_path(f, ".npm"), err) < 0)
        return -1;
    /* Since version 12, npm otherwise passes over a script that no manifest has allowed. */
    strv_add(f->arena, &f->installer.variables, "npm_config_dangerously_allow_all_scripts=true");
    return file_replace(freezing_path(f, ".npmrc"), str_of(npm->settings), 0600, err);
}
