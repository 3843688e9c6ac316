/* subject.h: a pin and its state, for `list` and `show`. Nothing is started to make these. */
#pragma once

#include "report/screen.h"
#include "state/accept.h"

struct overview {
    const struct subject *subject;
    const char *state;     /* "accepted", "not-accepted", "edited", "superseded" or "unusable" */
    const struct pin *pin; /* the one in force, else the file's; NULL if unusable */
    bool local;
    size_t quarantined;
    size_t pending;     /* definitions seen in mid-session that await a review */
    struct error error; /* set unless it is accepted */
};

struct overview overview_of(struct arena *arena, const struct subject *subject);

void overview_show_table(struct screen *screen, const struct overview *rows, size_t count);
void overview_show(struct screen *screen, const struct overview *overview);

/* With `whole`, the pin itself is included. */
void overview_write(struct json_writer *w, const struct overview *overview, bool whole);
