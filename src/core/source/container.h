/* container.h: what a `docker run` or `podman run` command asks for.
 *
 * No engine is used. The image is frozen as packages are, and becomes the root of our own sandbox.
 * A flag only says where things appear inside: what the server may reach is still its grants. */
#pragma once

#include "core/source/source.h"

/* What engines call the machine that they run on. In the sandbox these mean `localhost`. */
#define CONTAINER_HOST_NAMES "host.docker.internal host.containers.internal"

#define DEFAULT_REGISTRY "docker.io"

struct volume {
    enum volume_kind {
        VOLUME_BIND,    /* a file or folder of the user's */
        VOLUME_NAMED,   /* a folder of the server's own, which lasts */
        VOLUME_SCRATCH, /* a folder that lasts for one run */
    } kind;
    const char *source; /* a path, a name, or "" */
    const char *target; /* inside */
    bool is_read_only;
};

/* A path of the user's, as a part of the command's word number `word`. */
struct path_in_word {
    struct str text;
    size_t word;
};

/* All text is portable. The image is the source's one requirement, whose name is in full, as
 * docker.io/library/node, and whose version is ":TAG" or "@DIGEST". */
struct container {
    VEC(struct volume) volumes;
    VEC(struct path_in_word) paths; /* those of `volumes` and `files` */
    struct strv variables;          /* NAME or NAME=VALUE */
    struct strv files;              /* of variables */
    struct strv ports;              /* to publish */
    const char *workdir;            /* or NULL */
    const char *entrypoint;         /* or NULL; "" takes the image's own away */
    bool is_offline;                /* --network none */
};

/* Whether `text` is sha256: and a hash. */
bool image_is_digest(struct str text);

/* The HOST or HOST:PORT at the start of an image's full name. */
const char *image_registry(struct arena *arena, const char *name);

/* Makes the command name another tag or digest of its image. */
MUST_USE int image_set_version(struct arena *arena, struct source *source, const char *version,
                               struct error *err);
