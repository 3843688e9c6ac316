/* source/ owns where a subject's code comes from, and turning what a user typed into a pin.
 *
 * command.h: a command line, paths and a URL, made to mean the same from any folder and machine,
 * and kept free of credentials. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* The first credential that is written out in a word of a command, or nothing. `before` is the word
 * before it, which may be the flag that names it. */
struct str source_find_credential(struct str before, struct str word);

/* That `before`, for one of `words`: spelled out where the rest shows what a short flag means. */
const char *source_word_before(const struct strv *words, const char *const *word);

/* A path that a user typed, which must exist, as a pin holds it. */
MUST_USE int source_path(struct arena *arena, const struct subject *subject, const char *typed,
                         const char **out, struct error *err);

/* A portable path for the middle of a word, where a ~ would not be expanded. */
const char *source_path_in_word(struct arena *arena, const char *portable);

/* Rewrites a command that runs a project's program by some other name, such as `node .`, `npm run
 * mcp`, or `npx NAME` where the project has installed NAME. */
MUST_USE int source_find_meant(struct arena *arena, const struct subject *subject,
                               struct strv *words, struct error *err);

/* Makes a remote pin of a bridge's command: see core/source/bridge.h. Returns 0 and changes nothing
 * if it is none, or if the pin has what only a local server can; and otherwise 1. */
MUST_USE int source_set_bridged(struct arena *arena, const struct subject *subject,
                                const struct strv *words, struct pin *pin, struct error *err);

/* Sets the pin's command, as it is meant. A word that names a file here is anchored, since a client
 * starts us wherever it likes. Set the grants first: they tell a folder's name from a plain word.
 */
MUST_USE int source_set_command(struct arena *arena, const struct subject *subject,
                                const struct strv *words, struct pin *pin, struct error *err);

/* Refuses a pin with a credential written out in its command, variables, URL or headers. */
MUST_USE int source_check_credentials(struct arena *arena, const struct pin *pin,
                                      struct error *err);

/* Whether a word is the path of a database's file, which need not exist yet. */
bool source_is_database(const char *word);

/* A variable before the path of the URL is put in now, since the pin has to say who is sent the
 * rest. */
MUST_USE int source_set_url(struct arena *arena, const struct subject *subject, const char *typed,
                            struct pin *pin, struct error *err);

/* Takes the place of a header of the same name. "Name:" only removes that. */
MUST_USE int source_set_header(struct arena *arena, const char *typed, struct pin *pin,
                               struct error *err);
