/* hooks.h: how each client that has hooks is made to call ours. Its row in table.c leads here. */
#pragma once

#include "base/str.h"

enum hook_form {
    HOOK_IN_GROUPS, /* "hooks": { EVENT: [{ "matcher", "hooks": [HANDLER] }] } */
    HOOK_IN_LIST,   /* "version": 1, "hooks": { EVENT: [HANDLER, with its "matcher"] } */
    HOOK_IN_SCRIPT, /* a module of JavaScript, all of which is ours */
};

/* One event for which the client calls the hook. */
struct hook_call {
    const char *event;
    const char *matcher;     /* NULL for all */
    const char *old_matcher; /* what an earlier release wrote, which `init` replaces; or NULL */
    bool is_needed;          /* as in hook_needs, for a client other than Claude Code */
};

struct client_hook {
    enum hook_form form;
    const struct hook_call *calls; /* up to one with no event */
    const char *timeout;           /* the client lets a call through after this, in its own unit */
    const char *bundled;           /* the names of the skills that it ships, parted by spaces */
    char mention;                  /* in a prompt, this and a skill's name load the skill; or 0 */
    bool loads_by_reading;         /* it has no tool for skills, so its model opens their files */
    bool hides_errors;             /* of a hook that fails, it passes on only a JSON denial */

    /* A test in tests/clients/ has seen the real client stopped. Nothing else earns "enforced". */
    bool is_tested;
};

extern const struct client_hook claude_code_hook, codex_hook, copilot_hook, cursor_hook,
    gemini_hook, opencode_hook;

/* The calls without which a skill can be loaded or run unchecked. Claude Code's settings pass if
 * any matcher of theirs covers these tools; other clients' must be as `init` writes them. */
#define HOOK_NEEDS 3
extern const struct hook_need {
    const char *event, *tool;
} hook_needs[HOOK_NEEDS];
