/* Freezing with the user's npm. Its settings are asked of it, and its credentials never are. */
#include "base/file.h"
#include "base/path.h"
#include "launch/program.h"
#include "source/freeze.h"

static const char *setting(struct freezing *f, const struct json *config, const char *key,
                           const char *fallback)
{
    const struct json *value = json_get(config, key);
    const char *text = json_text(f->arena, json_is(value, JSON_ARRAY) ? json_first(value) : value);
    return text && *text ? text : fallback;
}

static int add_certificates(struct freezing *f, const struct json *config, struct buf *npmrc,
                            struct error *err)
{
    const char *file = setting(f, config, "cafile", NULL);
    const struct json *inline_ones = json_get(config, "ca");
    struct buf pem = { .arena = f->arena };
    struct str text = STR("");
    if (file && file_read(f->arena, file, 16 * MIB, &text, err) < 0)
        return error_prefix(err, "npm's cafile");
    buf_add(&pem, file ? text : json_string(inline_ones));
    JSON_EACH(certificate, file ? NULL : inline_ones)
        buf_printf(&pem, "%s\n", str_dup(f->arena, json_string(certificate)));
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
    if (program_ask(f->arena, f->launch->subject->places->cwd,
                    WORDS(f->tool, "config", "list", "--json"), &text, err) < 0 ||
        json_read(f->arena, str_of(text), NULL, &config, err) < 0)
        return error_prefix(err, "cannot read npm's settings");
    JSON_EACH(member, config) {
        if (str_is(member->key, "registry") ||
            (str_starts(member->key, "@") && str_ends(member->key, ":registry"))) {
            if (installer_allow_index(f->arena, &f->installer, json_string(member), &text, err) < 0)
                return -1;
            buf_printf(&npmrc, "%.*s=%s\n", STR_ARG(member->key), text);
        } else if (member->type != JSON_NULL &&
                   str_among(member->key, WORDS("strict-ssl", "before", "min-release-age",
                                                "legacy-peer-deps"))) {
            buf_printf(&npmrc, "%.*s=%.*s\n", STR_ARG(member->key), STR_ARG(member->raw));
        }
    }
    egress->http_proxy = setting(f, config, "proxy", egress->http_proxy);
    egress->https_proxy =
        setting(f, config, "https-proxy", setting(f, config, "proxy", egress->https_proxy));
    egress->no_proxy = setting(f, config, "noproxy", egress->no_proxy);
    buf_printf(
        &npmrc,
        "ignore-scripts=%s\naudit=false\nfund=false\nupdate-notifier=false\nsave-exact=true\n"
        "omit-lockfile-registry-resolved=true\nlockfile-version=3\nfetch-retries=1\n"
        "fetch-retry-mintimeout=1000\nlogs-max=0\n",
        f->frozen.scripts ? "false" : "true");
    if (add_certificates(f, config, &npmrc, err) < 0)
        return -1;
    return file_replace(freezing_path(f, ".npmrc"), buf_str(&npmrc), 0600, err);
}

static void put_dependencies(struct freezing *f, struct json_writer *w)
{
    json_open(w, "dependencies", '{');
    if (!f->requirements.len)
        EACH(requirement, f->runner.requirements)
            json_put_str(w, requirement->name,
                         frozen_version(f->arena, &f->frozen, requirement->name));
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
    if (f->requirements.len)
        return 0;
    w = json_compact(f->arena);
    json_open(&w, NULL, '{');
    json_put_int(&w, "lockfileVersion", 3);
    json_open(&w, "packages", '{');
    json_open(&w, "", '{');
    put_dependencies(f, &w);
    json_close(&w, '}');
    JSON_EACH(package, f->frozen.packages) {
        if (!str_starts(package->key, "node_modules/") || json_get(package, "resolved") ||
            json_get(package, "link"))
            return error_refuse(err, "the pin lists a package that is not from a registry");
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
    const char *const *kept =
        WORDS("name", "version", "integrity", "dependencies", "optionalDependencies",
              "peerDependencies", "peerDependenciesMeta", "bundleDependencies", "bin", "optional",
              "peer", "inBundle", "hasShrinkwrap", "hasInstallScript", "os", "cpu", "libc");
    struct json_writer w = json_compact(f->arena);
    struct json *lock;
    if (json_read_file(f->arena, freezing_path(f, "tree/package-lock.json"), &lock, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    JSON_EACH(package, json_get(lock, "packages")) {
        if (!package->key.len)
            continue;
        if (!json_get(package, "integrity") && !json_is_true(json_get(package, "inBundle")))
            return error_refuse(err, "%.*s has no integrity hash, so it cannot be pinned",
                                STR_ARG(package->key));
        json_key(&w, package->key);
        json_open(&w, NULL, '{');
        JSON_EACH(member, package) {
            if (str_among(member->key, kept)) {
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

int npm_freeze(struct freezing *f, struct error *err)
{
    struct installer *installer = &f->installer;
    installer->doing =
        str_format(f->arena, "installing %s with npm", f->runner.requirements.at[0].name);
    strv_add_all(f->arena, &installer->argv,
                 WORDS(f->tool, f->requirements.len ? "install" : "ci", "--"));
    strv_add_all(f->arena, &installer->argv, f->requirements.at);
    if (configure(f, err) < 0 || write_project(f, err) < 0 ||
        installer_run(f->arena, f->launch, installer, err) < 0 ||
        freezing_check_tree(f, "tree/node_modules", err) < 0 ||
        (f->requirements.len &&
         (read_lock(f, err) < 0 || (!f->is_library && choose_entry(f, err) < 0))))
        return -1;
    /* These vary with npm's version and with the index, and nothing reads them at run time. */
    for (const char *const *name = WORDS("tree/package.json", "tree/package-lock.json",
                                         "tree/node_modules/.package-lock.json");
         *name; name++)
        if (dir_remove(freezing_path(f, *name), err) < 0)
            return -1;
    return 0;
}
