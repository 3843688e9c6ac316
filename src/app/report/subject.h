/* subject.h: a pin and its state, for `list` and `show`. Nothing is started to make these. */
#pragma once

#include "app/clients/coverage.h"
#include "app/report/screen.h"
#include "core/pin/limits.h"
#include "trusted/state/accept.h"

struct overview {
    const struct subject *subject;
    /* "accepted", "not-accepted", "edited", "superseded", "forbidden" or "unusable" */
    const char *state;
    const struct pin *pin; /* the one in force, else the file's; NULL if unusable */
    bool local;
    const char *signer; /* if a signature puts it in force; not escaped */
    size_t quarantined;
    struct catalog pending; /* definitions seen in mid-session that await a review */
    const char *changed;    /* how its folders differ from the pin in force, or NULL; not escaped */
    struct strv denied;     /* hosts that it tried to reach */
    use_list uses;
    struct error error; /* set unless it is accepted */
};

typedef VEC(struct overview) overview_list;

/* All that is set up here. */
struct inventory {
    const struct places *places;
    overview_list pinned;
    VEC(const struct usage *) unpinned;
    struct strv unread; /* not escaped */
};

/* With `only`, the code of no other subject is hashed, and `pinned` holds just that one. */
MUST_USE int inventory_take(struct arena *arena, const struct places *places,
                            const struct limits *limits, const struct subject *only,
                            struct inventory *out, struct error *err);

/* "accepted (local), 2 to review". */
const char *overview_state_text(struct arena *arena, const struct overview *overview);

static inline bool overview_needs_user(const struct overview *overview)
{
    return overview->error.text[0] || overview->pending.len || overview->changed;
}

void inventory_show(struct screen *screen, const struct inventory *inventory);
void inventory_write(struct json_writer *w, const struct inventory *inventory);

void overview_show(struct screen *screen, const struct overview *overview);

/* With `whole`, the pin itself is included. */
void overview_write(struct json_writer *w, const struct overview *overview, bool whole);
