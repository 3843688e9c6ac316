/* shown.h: the paths and hosts that a command or a client's entry shows a server to need. What
 * cannot be granted is left out. The review lists the rest, and marks what is sensitive. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* A variable, or a flag with its value. A word that follows no flag has the name "". */
struct shown_value {
    const char *name, *value;
};

typedef VEC(struct shown_value) shown_list;

/* Adds the values in a command's words. */
void shown_in_command(struct arena *arena, const struct strv *words, shown_list *out);

/* Grants a path that exists, unless it is the system's or holds the home. */
void shown_grant_path(struct arena *arena, const struct subject *subject, enum grant_kind kind,
                      const char *path, struct pin *pin);

/* Proposes the paths in the pin's command: plain, after `--flag=`, or in a database's address. */
void shown_propose_paths(struct arena *arena, const struct subject *subject, struct pin *pin);

/* The same for a variable's value. A relative path is taken from the subject's current folder, and
 * the pin then starts there. */
void shown_propose_variable(struct arena *arena, const struct subject *subject,
                            struct shown_value variable, struct pin *pin);

/* Proposes each host that is in a URL or a connection string, or that one value names while another
 * has its port. Never a pattern. */
void shown_propose_hosts(struct arena *arena, const shown_list *values, struct pin *pin);

/* Whether any of `parts` occurs in a variable's or a header's name, in either case. */
bool name_has_any(const char *name, const char *const *parts);
