/* fetched.h: the packages that an `init` has resolved and installed, until it is answered with yes.
 *
 * Two rows that ask for the same packages share one install, and a run that follows Ctrl-C or a no
 * fetches nothing again. A record only chooses which stored tree is proposed. That tree is hashed
 * and reviewed as any other is. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/launch/process.h"

/* The sole right to install one set of packages. */
struct fetch {
    const char *record; /* NULL if the install is not to be remembered */
    int lock;
};

#define FETCH_NONE ((struct fetch){ .lock = -1 })
#define AUTO_FETCH __attribute__((cleanup(fetch_end)))

/* `asked` is all the words that choose the packages. Waits for any job that is installing the same.
 * Returns true, and replaces `*frozen`, if they were installed within the hour and under the same
 * settings, and the store still has them whole. */
bool fetch_recall(struct arena *arena, const struct launch *launch, const struct strv *asked,
                  struct fetch *fetch, struct frozen *frozen);

/* After an install that has worked. If this fails, the next run installs again. */
void fetch_remember(const struct fetch *fetch, const struct frozen *frozen);

void fetch_end(struct fetch *fetch);

/* No job may be at work. */
void fetches_forget(const struct places *places);
