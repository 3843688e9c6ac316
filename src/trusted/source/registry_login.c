/* What `docker login` and `podman login` have stored. Only one registry's login is ever taken. */
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/source/container.h"
#include "trusted/launch/program.h"
#include "trusted/source/image.h"

/* The name under which Docker keeps the login of its own registry. */
#define DOCKER_HUB_KEY "https://index." DEFAULT_REGISTRY "/v1/"

/* A variable's value, or else a folder in the home. */
static const char *folder_from(struct arena *arena, const struct subject *subject,
                               const char *variable, const char *in_home)
{
    const char *value = first_variable(WORDS(variable));
    return value ? value : path_join(arena, subject->places->home, in_home);
}

/* In the order of containers-auth.json(5). */
static struct strv login_files(struct arena *arena, const struct subject *subject)
{
    const char *named = first_variable(WORDS("REGISTRY_AUTH_FILE"));
    const char *runtime = first_variable(WORDS("XDG_RUNTIME_DIR"));
    const char *config = folder_from(arena, subject, "XDG_CONFIG_HOME", ".config");
    const char *docker = folder_from(arena, subject, "DOCKER_CONFIG", ".docker");
    struct strv files = { 0 };
    if (named)
        strv_add(arena, &files, named);
    if (runtime)
        strv_add(arena, &files, path_join(arena, runtime, "containers/auth.json"));
    strv_add(arena, &files, path_join(arena, config, "containers/auth.json"));
    strv_add(arena, &files, path_join(arena, docker, "config.json"));
    return files;
}

/* A key is a registry, or a URL on it. */
static const struct json *member_for(const struct json *table, const char *registry)
{
    JSON_EACH(member, table) {
        struct str rest = url_after_scheme(member->key);
        struct str host = rest.len ? str_until(rest, "/") : member->key;
        if (str_is(str_is(host, "index." DEFAULT_REGISTRY) ? STR(DEFAULT_REGISTRY) : host,
                   registry))
            return member;
    }
    return NULL;
}

struct login {
    struct str auth;  /* USER:PASSWORD in base64 */
    struct str token; /* in a password's place */
};

/* A helper that has no login for the registry fails. */
static struct login ask_helper(struct arena *arena, const struct subject *subject,
                               struct str helper, const char *registry)
{
    const char *program = path_which(
        arena, str_format(arena, "docker-credential-%.*s", STR_ARG(helper)), getenv("PATH"));
    const char *server = strcmp(registry, DEFAULT_REGISTRY) == 0 ? DOCKER_HUB_KEY : registry;
    const char *said;
    struct json *answer;
    struct error ignored;
    if (!program || !str_only(helper, ALPHANUMERIC "._-") ||
        program_ask(arena, subject->places->home,
                    WORDS("/bin/sh", "-c", "printf %s \"$1\" | \"$0\" get", program, server), &said,
                    &ignored) < 0 ||
        json_read(arena, str_of(said), NULL, &answer, &ignored) < 0)
        return (struct login){ 0 };
    const char *user = str_dup(arena, json_string(json_get(answer, "Username")));
    struct str secret = json_string(json_get(answer, "Secret"));
    if (!secret.len)
        return (struct login){ 0 };
    bool is_token = strcmp(user, "<token>") == 0;
    const char *pair = str_format(arena, "%s:%s", user, is_token ? "" : str_dup(arena, secret));
    return (struct login){ str_of(base64_encode(arena, str_of(pair))),
                           is_token ? secret : STR("") };
}

static struct login login_in(struct arena *arena, const struct subject *subject, const char *file,
                             const char *registry)
{
    struct json *config;
    struct error ignored;
    if (json_read_file(arena, file, &config, &ignored) < 0)
        return (struct login){ 0 };
    const struct json *stored = member_for(json_get(config, "auths"), registry);
    struct login login = { json_string(json_get(stored, "auth")),
                           json_string(json_get(stored, "identitytoken")) };
    struct str helper = json_string(member_for(json_get(config, "credHelpers"), registry));
    if (!helper.len && stored && !login.auth.len)
        helper = json_string(json_get(config, "credsStore"));
    return helper.len ? ask_helper(arena, subject, helper, registry) : login;
}

struct str registry_login(struct arena *arena, const struct subject *subject, const char *registry)
{
    struct strv files = login_files(arena, subject);
    EACH(file, files) {
        struct login login = login_in(arena, subject, *file, registry);
        if (!login.auth.len)
            continue;
        struct json_writer w = json_compact(arena);
        json_open(&w, NULL, '{');
        json_open(&w, "auths", '{');
        json_open(&w, registry, '{');
        json_put_str(&w, "auth", login.auth);
        if (login.token.len)
            json_put_str(&w, "identitytoken", login.token);
        json_close(&w, '}');
        json_close(&w, '}');
        json_close(&w, '}');
        return json_line(&w);
    }
    return STR("");
}

const char *registry_certificates(struct arena *arena, const struct subject *subject,
                                  const char *registry)
{
    const char *own = path_join(arena, subject->places->home, ".config/containers");
    for (const char *const *top = WORDS(own, "/etc/containers", "/etc/docker"); *top; top++) {
        const char *folder = str_format(arena, "%s/certs.d/%s", *top, registry);
        if (file_is_dir(folder))
            return folder;
    }
    return NULL;
}
