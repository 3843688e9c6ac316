/* reader.h: reading a skill's YAML, TOML and code, in a process with no files and no network. */
#pragma once

#include <sys/types.h>

#include "core/pin/limits.h"
#include "core/pin/scan_result.h"
#include "core/pin/tree.h"

/* One may read many skills, as starting it costs more than most do. Start it as READER(limits). */
struct reader {
    const struct limits *limits;
    const char *root_name;
    int root;
    pid_t pid; /* 0 if none is running */
    int channel;
    bool must_not_fork;
    int64_t deadline; /* for the file in hand */
};

#define READER(its_limits)                                                                         \
    {                                                                                              \
        .limits = (its_limits), .channel = -1                                                      \
    }
#define AUTO_READER __attribute__((cleanup(reader_stop)))

/* One is started when it is needed, unless it `must_not_fork`: then that scan result fails with
 * EAGAIN.
 */
MUST_USE int reader_start(struct reader *r, struct error *err);
void reader_stop(struct reader *r);

/* Either file makes a folder a skill. */
bool tree_is_skill(const struct tree *tree);

/* Scans the files of `tree`, which are below `root`. Each is checked against its entry, so what
 * is scanned is what was hashed. Odd frontmatter and code with faults are no error; a declaration
 * that cannot be understood is one, with its file and line. */
MUST_USE int reader_scan(struct reader *r, struct arena *arena, const char *root,
                         const struct tree *tree, struct scan_result *out, struct error *err);
