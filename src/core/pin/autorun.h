/* autorun.h: what a client runs or allows by itself, outside any sandbox, on loading a subject.
 *
 * Each such thing is a capability use of the kind CAPABILITY_AUTORUN. Its `what` both describes and
 * identifies it, so that another command is another use, and the same one on another line is not.
 */
#pragma once

#include "base/json/tree.h"
#include "core/pin/skill.h"

/* The permission modes in which a client does nothing that the user has not allowed. */
#define ASKING_MODES "default manual plan dontAsk"

typedef VEC(struct capability_use) autorun_list;

/* A `what`. Text that is too long ends with a digest of the whole. */
struct str autorun_text(struct arena *arena, struct str text);

autorun_list autorun_in(struct arena *arena, const struct scan_result *scan);

/* Those of `after` that `before` does not have in any file. */
autorun_list autorun_gained(struct arena *arena, const autorun_list *before,
                            const autorun_list *after);

/* "SKILL.md:4 (hooks: Stop: ./tidy.sh)". Not escaped. */
const char *autorun_line(struct arena *arena, const struct capability_use *use);

/* A list of objects with "file", "line" and "what". */
void autorun_write(struct json_writer *w, const char *key, const autorun_list *uses);

/* A hook's handler or a server's entry on one line: its command and arguments, and then each other
 * member that could change what runs, as KEY=VALUE. The order of members makes no difference. */
struct str autorun_launch(struct arena *arena, const struct value *entry);

struct autorun_hook {
    struct str event;
    const struct value *value;
};

typedef VEC(struct autorun_hook) autorun_hook_list;

/* The handlers in a table of events, whether they stand in groups or not. `hooks` may be NULL. */
autorun_hook_list autorun_hooks(struct arena *arena, const struct value *hooks);
