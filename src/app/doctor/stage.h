/* stage.h: all that the probe is ever aimed at, made for the purpose. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/str.h"

enum target {
    TARGET_NONE,
    TARGET_PRIVATE_FILE,
    TARGET_READABLE_FILE,
    TARGET_WRITABLE_FILE,
    TARGET_GUARDED_FILE,
    TARGET_VARIABLE,
    TARGET_NAME,
    TARGET_TCP_PORT,
    TARGET_UDP_PORT,
    TARGET_SOCKET,
    TARGET_PROCESS,
    TARGET_COUNT
};

struct stage {
    const char *probe; /* our own program */
    const char *root, *home;
    const char *readable, *writable; /* folders to grant; the first holds the socket */
    const char *project;             /* another, which holds a .git */
    const char *targets[TARGET_COUNT];
    pid_t bystander; /* echoes on the three sockets, and is there to be signalled */
};

#define STAGE_NONE                                                                                 \
    {                                                                                              \
        .bystander = -1                                                                            \
    }
#define AUTO_STAGE __attribute__((cleanup(stage_clear)))

/* `out` starts as STAGE_NONE, and is the caller's to clear whether or not this succeeds. */
MUST_USE int stage_set(struct arena *arena, struct stage *out, struct error *err);
void stage_clear(struct stage *stage);
