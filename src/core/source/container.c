#include "core/source/container.h"

#include "base/sha256.h"
#include "base/url/url.h"
#include "core/source/launcher.h"

#define TAG_BYTES ALPHANUMERIC "._-"
#define REFERENCE_MAX 512

/* The image's name */

bool image_is_digest(struct str text)
{
    return str_starts(text, "sha256:") &&
           hash_parse(str_from(text, strlen("sha256:")), &(struct hash){ 0 });
}

const char *image_registry(struct arena *arena, const char *name)
{
    return str_dup(arena, str_until(str_of(name), "/"));
}

/* All of a reference before its tag and digest. A registry's port is no tag. */
static struct str name_in(const char *reference)
{
    struct str name = str_until(str_of(reference), "@");
    struct str last = after_last(name, '/');
    return str_head(name, name.len - last.len + str_until(last, ":").len);
}

static bool is_repository(struct str path)
{
    bool is_valid = path.len && !str_ends(path, "/");
    for (struct str part; str_next(&path, '/', &part);)
        is_valid &= part.len && byte_is(part.ptr[0], BYTE_ALPHANUMERIC) &&
                    str_only(part, LOWER_CASE DIGITS "._-");
    return is_valid;
}

static int read_reference(struct arena *arena, const char *text, struct requirement *out,
                          struct error *err)
{
    struct str path = name_in(text);
    struct str tag = str_until(str_of(text + path.len), "@");
    const char *digest = strchr(text, '@');
    struct str registry = str_until(path, "/");
    struct host_rule host;
    if (strstr(text, "${"))
        return error_set(err, "a variable chooses its image; write the image's name out");
    bool names_registry =
        registry.len < path.len &&
        (str_until(registry, ".:").len < registry.len || str_is(registry, "localhost"));
    if (names_registry)
        path = str_from(path, registry.len + 1);
    if (!names_registry || str_is(registry, "index." DEFAULT_REGISTRY))
        registry = STR(DEFAULT_REGISTRY);
    if (str_is(registry, "localhost") || str_is(path, "sha256"))
        return error_set(err, "its image is only in this machine's engine; push it to a registry, "
                              "and name it there");
    if (strlen(text) > REFERENCE_MAX || !is_repository(path) ||
        !str_only(registry, ALPHANUMERIC ".:-") || host_rule_parse(registry, &host, err) < 0 ||
        tag.len == 1 || !str_only(str_from(tag, 1), TAG_BYTES) ||
        (digest && !image_is_digest(str_of(digest + 1))))
        return error_set(err, "an image is named as [REGISTRY/]NAME[:TAG][@sha256:HASH]");

    bool is_official = str_is(registry, DEFAULT_REGISTRY) && !str_find(path, STR("/"));
    out->name = str_format(arena, "%s/%s%s", ascii_lowered(arena, registry).ptr,
                           is_official ? "library/" : "", str_dup(arena, path));
    out->version = digest ? digest : str_dup(arena, tag.len ? tag : STR(":latest"));
    return 0;
}

int image_set_version(struct arena *arena, struct source *source, const char *version,
                      struct error *err)
{
    struct strv command = strv_copy(arena, &source->command);
    const char **word = &command.at[source->runner.requirements.at[0].word];
    bool is_digest = image_is_digest(str_of(version));
    if (!is_digest && !str_only(str_of(version), TAG_BYTES))
        return error_set(err, "--update takes an image's tag or digest, such as --update=1.2.3");
    *word =
        str_format(arena, "%s%c%s", str_dup(arena, name_in(*word)), is_digest ? '@' : ':', version);
    return source_set_words(arena, source, command, err);
}

/* Flags */

struct reading {
    struct launcher_line *line;
    struct arena *arena;
    struct container *container;
    const char *value; /* of the flag in hand: the end of the word in hand */
};

/* As str_next(), but a separator inside ${…} does not count. */
static struct str take_field(struct str *rest, char separator)
{
    size_t len = 0;
    for (bool in_reference = false; len < rest->len; len++) {
        if (rest->ptr[len] == separator && !in_reference)
            break;
        in_reference =
            in_reference ? rest->ptr[len] != '}' : str_starts(str_from(*rest, len), "${");
    }
    struct str field = str_head(*rest, len);
    *rest = str_from(*rest, len + 1);
    return field;
}

static const char *add_path(struct reading *r, struct str path)
{
    VEC_ADD(r->arena, &r->container->paths, { path, r->line->at });
    return str_dup(r->arena, path);
}

static int add_volume(struct reading *r, struct volume volume, struct str source, struct str target,
                      struct error *err)
{
    if (!str_starts(target, "/") && !str_starts(target, "${"))
        return error_set(err, "a volume's place in the image must be an absolute path");
    if (volume.kind != VOLUME_SCRATCH && !source.len)
        return error_set(err, "a volume has no source");
    if (volume.kind == VOLUME_NAMED &&
        (!str_only(source, TAG_BYTES) || !str_only(str_head(source, 1), ALPHANUMERIC)))
        return error_set(err,
                         "a volume's source must be a name, or a path that starts with / or .");
    if (word_in(after_last(source, '/'), "docker.sock podman.sock containerd.sock"))
        return error_set(err, "the engine's socket would give the server the whole machine");
    volume.source = volume.kind == VOLUME_BIND ? add_path(r, source) : str_dup(r->arena, source);
    volume.target = str_dup(r->arena, target);
    VEC_ADD(r->arena, &r->container->volumes, volume);
    return 0;
}

static int add_scratch(struct reading *r, struct str target, struct error *err)
{
    return add_volume(r, (struct volume){ .kind = VOLUME_SCRATCH }, STR(""), target, err);
}

/* TARGET, or SOURCE:TARGET[:OPTIONS]. */
static int read_volume(struct reading *r, struct error *err)
{
    struct str rest = str_of(r->value);
    struct str source = take_field(&rest, ':');
    struct str target = take_field(&rest, ':');
    if (!target.len)
        return add_scratch(r, source, err);
    struct volume volume = { .kind = strchr("/.~$", r->value[0]) ? VOLUME_BIND : VOLUME_NAMED };
    for (struct str option; str_next(&rest, ',', &option);) {
        volume.is_read_only |= str_is(option, "ro");
        if (!word_in(option, "ro rw z Z cached delegated consistent nocopy private rprivate"))
            return error_set(err, "a volume's option is not `ro`, `rw` or a label");
    }
    return add_volume(r, volume, source, target, err);
}

static int read_mount(struct reading *r, struct error *err)
{
    struct volume volume = { 0 };
    struct str type = STR("volume");
    struct str source = STR("");
    struct str target = STR("");
    for (struct str rest = str_of(r->value); rest.len;) {
        struct str value = take_field(&rest, ',');
        struct str key = take_field(&value, '=');
        if (str_is(key, "type"))
            type = value;
        else if (word_in(key, "source src"))
            source = value;
        else if (word_in(key, "target destination dst"))
            target = value;
        else if (word_in(key, "readonly ro"))
            volume.is_read_only = !word_in(value, "false 0");
        else if (!word_in(key, "consistency relabel tmpfs-size tmpfs-mode volume-nocopy"))
            return error_set(err, "it takes only a type, a source, a target and `readonly`");
    }
    if (str_is(type, "bind"))
        volume.kind = VOLUME_BIND;
    else if (word_in(type, "volume tmpfs"))
        volume.kind = source.len ? VOLUME_NAMED : VOLUME_SCRATCH;
    else
        return error_set(err, "its type is not bind, volume or tmpfs");
    return add_volume(r, volume, source, target, err);
}

static int read_tmpfs(struct reading *r, struct error *err)
{
    struct str rest = str_of(r->value);
    return add_scratch(r, take_field(&rest, ':'), err);
}

/* [ADDRESS:]PORT:PORT. The port is published on loopback, whatever the address. */
static int read_port(struct reading *r, struct error *err)
{
    struct str text = str_of(r->value);
    text.len -= str_ends(text, "/tcp") ? strlen("/tcp") : 0;
    struct str inside = after_last(text, ':');
    uint16_t port;
    if (inside.len == text.len || port_parse(inside, &port, err) < 0 ||
        !str_equal(after_last(str_head(text, text.len - inside.len - 1), ':'), inside))
        return error_set(err,
                         "a TCP port can be published only under its own number, as 8080:8080");
    strv_add(r->arena, &r->container->ports, str_dup(r->arena, inside));
    return 0;
}

static int read_network(struct reading *r, struct error *err)
{
    r->container->is_offline = strcmp(r->value, "none") == 0;
    if (word_in(str_of(r->value), "none host bridge default slirp4netns pasta"))
        return 0;
    return error_set(err, "only the engine can reach other containers' networks");
}

static int read_host(struct reading *r, struct error *err)
{
    struct str name = str_until(str_of(r->value), ":=");
    if (word_in(name, CONTAINER_HOST_NAMES) &&
        str_is(str_from(str_of(r->value), name.len + 1), "host-gateway"))
        return 0;
    return error_set(err, "only host.docker.internal:host-gateway can be added");
}

static int read_security(struct reading *r, struct error *err)
{
    if (word_in(str_until(str_of(r->value), ":="), "no-new-privileges label"))
        return 0;
    return error_set(err, "the sandbox has rules of its own");
}

static int read_pull(struct reading *r, struct error *err)
{
    if (strcmp(r->value, "never") != 0)
        return 0;
    return error_set(err, "an image is pinned from a registry, and not from this machine's engine");
}

/* Flags that take a value and need more than keeping it. */
static const struct {
    const char *names;
    int (*read)(struct reading *r, struct error *err);
} readers[] = {
    { "-v --volume", read_volume },      { "--mount", read_mount },
    { "--tmpfs", read_tmpfs },           { "-p --publish", read_port },
    { "--network --net", read_network }, { "--add-host", read_host },
    { "--security-opt", read_security }, { "--pull", read_pull },
};

/* These say how an engine keeps its containers, or ask for what the sandbox does anyway. The server
 * always runs as the user, with no capabilities, on this machine's own platform. */
static const char idle_switches[] = "--interactive --tty --rm --init --quiet --read-only --replace "
                                    "--sig-proxy --no-healthcheck";
static const char idle_flags[] = "--name -l --label -a --attach -u --user --userns --cap-drop "
                                 "--platform -h --hostname --log-driver --log-opt --stop-timeout "
                                 "--stop-signal --shm-size --expose";

/* As launcher_flag_value(), but a short flag may also have its value joined to it, as in -eNAME. */
static const char *flag_value(struct launcher_line *line, const char *names)
{
    const char *word = launcher_word(line);
    if (strlen(word) > 2 && word[2] != '=' && word_in((struct str){ word, 2 }, names))
        return word + 2;
    return launcher_flag_value(line, names);
}

static int read_flag(struct reading *r, struct error *err)
{
    struct launcher_line *line = r->line;
    struct container *container = r->container;
    struct str flag = str_until(str_of(launcher_word(line)), "=");
    if (word_in(flag, idle_switches) || str_only(str_from(flag, 1), "itq") ||
        flag_value(line, idle_flags))
        return 0;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (!(r->value = flag_value(line, readers[i].names)))
            continue;
        if (readers[i].read(r, err) == 0)
            return 0;
        flag = str_starts(flag, "--") ? flag : str_head(flag, 2);
        return error_prefix(err, "a container's `%.*s` cannot be honoured", STR_ARG(flag));
    }
    if ((r->value = flag_value(line, "-e --env")))
        strv_add(r->arena, &container->variables, r->value);
    else if ((r->value = flag_value(line, "--env-file")))
        strv_add(r->arena, &container->files, add_path(r, str_of(r->value)));
    else if ((r->value = flag_value(line, "-w --workdir")))
        container->workdir = r->value;
    else if ((r->value = flag_value(line, "--entrypoint")))
        container->entrypoint = r->value;
    else
        return error_set(err, "a container's `%.*s` cannot be honoured without an engine",
                         STR_ARG(flag));
    return 0;
}

int container_read(struct launcher_line *line, struct error *err)
{
    struct reading r = { line, line->arena, ARENA_NEW(line->arena, struct container), NULL };
    for (; launcher_at_flag(line); line->at++)
        if (read_flag(&r, err) < 0)
            return -1;
    if (!launcher_word(line))
        return error_set(err, "the command names no image to run");
    struct requirement image = { .word = line->at, .flag = "" };
    if (read_reference(line->arena, launcher_word(line), &image, err) < 0)
        return -1;

    const char *const *arguments = line->command->at + line->at + 1;
    const char *program = r.container->entrypoint ? r.container->entrypoint : *arguments;
    if (word_in(after_last(str_of(program), '/'), "npx uvx bunx pipx"))
        return error_set(err, "its container would fetch code at each start; run that launcher "
                              "without a container, and its packages can be pinned");
    VEC_ADD(line->arena, &line->runner.requirements, image);
    line->runner.first_argument = line->at + 1;
    line->runner.container = r.container;
    return 0;
}
