/* Freezing with the user's npm. Its settings are asked of it, and its credentials never are. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"
#include "trusted/source/freeze.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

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
    struct str rest = str_of(setting(f, config, "ca", ""));
    struct buf pem = { .arena = f->arena };
    if (file && file_read(f->arena, file, 16 * MIB, &rest, err) < 0)
        return error_prefix(err, "npm's cafile");
    for (const char *begin, *end; (begin = str_find(rest, STR(PEM_BEGIN)));) {
        rest = str_from(rest, (size_t)(begin - rest.ptr));
        if (!(end = str_find(rest, STR(PEM_END))))
            break;
        buf_add(&pem, str_head(rest, (size_t)(end - begin)));
        buf_puts(&pem, PEM_END "\n");
        rest = str_from(rest, (size_t)(end - begin));
    }
    if (!pem.len)
        return 0;
    buf_puts(npmrc, "cafile=../ca.pem\n");
    return file_replace(freezing_path(f, "ca.pem"), buf_str(&pem), 0600, err);
}

static int configure(struct freezing *f, struct error *err)
{
    struct egress_setup *egress = &f->installer.egress;
    struct buf npmrc = { .arena = f->arena };
    struct json *config;
    const char *text;
    if (program_ask(f->arena, program_folder(f->launch->subject),
                    WORDS(f->tool, "config", "list", "--json", "--no-update-notifier"), &text,
                    err) < 0 ||
        json_read(f->arena, str_of(text), NULL, &config, err) < 0)
        return error_prefix(err, "cannot read npm's settings");
    if (!setting(f, config, "registry", NULL))
        return error_set(err, "npm does not say which registry it uses; an address with "
                              "credentials in it cannot be used");
    JSON_EACH(member, config) {
        if (str_is(member->key, "registry") ||
            (str_starts(member->key, "@") && str_ends(member->key, ":registry"))) {
            if (installer_allow_index(f->arena, &f->installer, json_string(member), &text, err) < 0)
                return -1;
            buf_printf(&npmrc, "%.*s=%s\n", STR_ARG(member->key), text);
        } else if (member->type != JSON_NULL &&
                   word_in(member->key, "strict-ssl before min-release-age legacy-peer-deps")) {
            buf_printf(&npmrc, "%.*s=%.*s\n", STR_ARG(member->key), STR_ARG(member->raw));
            f->holds_back |= word_in(member->key, "before min-release-age");
        }
    }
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
    return file_replace(freezing_path(f, ".npmrc"), buf_str(&npmrc), 0600, err);
}

/* A pin may be anyone's, and must not be able to name an address or a folder. */
static int check_package(struct freezing *f, const struct json *package, struct error *err)
{
    if (!str_starts(package->key, "node_modules/") ||
        !path_is_plain(str_dup(f->arena, package->key)) || json_get(package, "resolved") ||
        json_get(package, "link") ||
        !str_only(json_string(json_get(package, "version")), ALPHANUMERIC ".+-"))
        return error_refuse(err, "%.*s is not from a registry, so it cannot be pinned",
                            STR_ARG(package->key));
    if (!json_get(package, "integrity") && !json_is_true(json_get(package, "inBundle")))
        return error_refuse(err, "%.*s has no integrity hash, so it cannot be pinned",
                            STR_ARG(package->key));
    return 0;
}

static void put_dependencies(struct freezing *f, struct json_writer *w)
{
    json_open(w, "dependencies", '{');
    EACH(requirement, f->runner.requirements)
        json_put_str(w, requirement->name,
                     frozen_version(f->arena, &f->frozen, SOURCE_NPM, requirement->name));
    json_close(w, '}');
}

static int write_project(struct freezing *f, struct error *err)
{
    struct json_writer w = json_compact(f->arena);
    json_open(&w, NULL, '{');
    put_dependencies(f, &w);
    json_close(&w, '}');
    if (file_replace(freezing_path(f, "tree/package.json"), json_line(&w), 0600, err) < 0)
        return -1;
    w = json_compact(f->arena);
    json_open(&w, NULL, '{');
    json_put_int(&w, "lockfileVersion", 3);
    json_open(&w, "packages", '{');
    json_open(&w, "", '{');
    put_dependencies(f, &w);
    json_close(&w, '}');
    JSON_EACH(package, f->frozen.packages) {
        if (check_package(f, package, err) < 0)
            return -1;
        json_key(&w, package->key);
        json_put(&w, NULL, package);
    }
    json_close(&w, '}');
    json_close(&w, '}');
    return file_replace(freezing_path(f, "tree/package-lock.json"), json_line(&w), 0600, err);
}

/* Keeps of the lock what `npm ci` needs to build the same tree, and nothing that names a host. */
static int read_lock(struct freezing *f, struct error *err)
{
    const char *kept = "name version integrity dependencies optionalDependencies peerDependencies "
                       "peerDependenciesMeta bundleDependencies bin optional peer inBundle "
                       "hasShrinkwrap hasInstallScript os cpu libc";
    struct json_writer w = json_compact(f->arena);
    struct json *lock;
    if (json_read_file(f->arena, freezing_path(f, "tree/package-lock.json"), &lock, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    JSON_EACH(package, json_get(lock, "packages")) {
        if (!package->key.len)
            continue;
        if (check_package(f, package, err) < 0)
            return -1;
        json_key(&w, package->key);
        json_open(&w, NULL, '{');
        JSON_EACH(member, package) {
            if (word_in(member->key, kept)) {
                json_key(&w, member->key);
                json_put(&w, NULL, member);
            }
        }
        json_close(&w, '}');
    }
    json_close(&w, '}');
    f->frozen.packages = json_reread(&w);
    return 0;
}

/* As npx chooses: the package's only program, or the one that has its name. */
static int choose_entry(struct freezing *f, struct error *err)
{
    const char *package = f->runner.requirements.at[0].name;
    const char *name = f->runner.program;
    const struct json *bin = json_get(
        json_get(f->frozen.packages, str_format(f->arena, "node_modules/%s", package)), "bin");
    bool all_alike = json_first(bin);
    JSON_EACH(program, bin)
        all_alike &= str_equal(json_string(program), json_string(json_first(bin)));
    if (!name)
        name = all_alike ? str_dup(f->arena, json_first(bin)->key) : path_base(package);
    f->frozen.entry = str_format(f->arena, "node_modules/.bin/%s", name);
    if (strchr(name, '/') ||
        !file_is_regular(path_join(f->arena, freezing_path(f, "tree"), f->frozen.entry)))
        return error_set(err,
                         "%s installs no program named %s; choose one with `npx -p %s PROGRAM`",
                         package, name, package);
    return 0;
}

static struct installer *prepare(struct freezing *f, const char *doing, const char *const *words)
{
    struct installer *installer = &f->installer;
    installer->doing =
        str_format(f->arena, "%s %s with npm", doing, f->runner.requirements.at[0].name);
    installer->argv = (struct strv){ 0 };
    strv_add(f->arena, &installer->argv, f->tool);
    strv_add_all(f->arena, &installer->argv, words);
    return installer;
}

/* From what the pin keeps and nothing else, so that a teammate's install is the very same one. */
static int install(struct freezing *f, struct error *err)
{
    f->installer.runs_scripts = false;
    if (write_project(f, err) < 0 ||
        installer_download(f->arena, f->launch, prepare(f, "installing", WORDS("ci")), err) < 0)
        return -1;
    if (!f->frozen.scripts)
        return 0;
    f->installer.runs_scripts = true;
    return installer_run(f->arena, f->launch,
                         prepare(f, "building", WORDS("rebuild", "--ignore-scripts=false")), err);
}

/* Only the registry can be reached, because here a package could name any address. */
static int resolve(struct freezing *f, struct error *err)
{
    struct installer *installer =
        prepare(f, "resolving", WORDS("install", "--package-lock-only", "--"));
    strv_add_all(f->arena, &installer->argv, f->requirements.at);
    if (file_replace(freezing_path(f, "tree/package.json"), STR("{}"), 0600, err) < 0)
        return -1;
    if (installer_run(f->arena, f->launch, installer, err) < 0)
        return -1;
    return read_lock(f, err);
}

/* npm 10 can write a lock that its own `ci` turns down, and mends the lock when it resolves again.
 * Only npm's own words tell that failure from others. */
static int install_new(struct freezing *f, struct error *err)
{
    if (resolve(f, err) < 0)
        return -1;
    if (install(f, err) == 0)
        return 0;
    if (!err->detail || !strstr(err->detail, "lock file"))
        return -1;
    f->installer.runs_scripts = false;
    struct installer *installer = prepare(f, "resolving", WORDS("install", "--package-lock-only"));
    if (installer_run(f->arena, f->launch, installer, err) < 0 || read_lock(f, err) < 0)
        return -1;
    return install(f, err);
}

int npm_freeze(struct freezing *f, struct error *err)
{
    bool is_new = f->requirements.len;
    if (configure(f, err) < 0)
        return -1;
    if ((is_new ? install_new(f, err) : install(f, err)) < 0)
        return -1;
    if (freezing_check_tree(f, "tree/node_modules", err) < 0)
        return -1;
    if (is_new && !f->is_for_skill && choose_entry(f, err) < 0)
        return -1;
    /* These vary with npm's version and with the index, and nothing reads them at run time. */
    for (const char *const *name = WORDS("tree/package.json", "tree/package-lock.json",
                                         "tree/node_modules/.package-lock.json");
         *name; name++)
        if (dir_remove(freezing_path(f, *name), err) < 0)
            return -1;
    return 0;
}

int npm_newest(struct freezing *f, const char **newest, struct error *err)
{
    const char *name = f->runner.requirements.at[0].name;
    if (configure(f, err) < 0)
        return -1;

    /* `npm view` is one request, but it would name a release that an install passes over. */
    if (f->holds_back) {
        strv_add(f->arena, &f->requirements, name);
        if (resolve(f, err) < 0)
            return -1;
        *newest = str_dup(f->arena, frozen_version(f->arena, &f->frozen, SOURCE_NPM, name));
        return 0;
    }
    struct installer *installer =
        prepare(f, "looking up", WORDS("view", "--loglevel=error", "--", name, "version"));
    if (installer_run(f->arena, f->launch, installer, err) < 0)
        return -1;
    *newest = str_dup(f->arena, after_last(str_trim(str_of(installer->said)), '\n'));
    return 0;
}
