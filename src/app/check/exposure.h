/* exposure.h: where one client's subjects together have private data, untrusted input and a way
 * out. Text that one subject fetches can then talk the model into sending what another has read. */
#pragma once

#include "app/check/inventory.h"

enum leg { LEG_PRIVATE_DATA, LEG_UNTRUSTED_INPUT, LEG_WAY_OUT, LEGS };

struct exposure {
    const struct client *client;
    struct strv subjects[LEGS]; /* their names */
};

typedef VEC(struct exposure) exposure_list;

/* The clients that have all three, by the grants of their pins. What is not pinned is left out. */
exposure_list exposures_find(struct arena *arena, const overview_list *pinned);
