/* image.h: the parts of a plan that a container's image and its `docker run` flags decide. */
#pragma once

#include "core/source/container.h"
#include "trusted/launch/subject.h"

/* In an image's stored tree: its files, and how it is started. */
#define IMAGE_ROOT "root"
#define IMAGE_SETTINGS "settings.json"

struct image_plan {
    struct process *process;
    struct sandbox_plan *plan;
    const struct checked_code *code;
    const struct machine *machine; /* for the values of variables */
    struct strv *inputs;           /* gets the variables that the command uses */

    /* Set by image_plan_begin(). */
    const char *root;
    const struct json *settings;
};

/* Before the grants are planned: sets the command, the home and the image's variables. */
MUST_USE int image_plan_begin(struct image_plan *image, struct error *err);

/* Once the view is guarded, has its watcher and has its variables: moves it into the image. */
MUST_USE int image_plan_finish(struct image_plan *image, struct error *err);

/* The name that the server of `pin` has for a real path of the user's. It differs only if the path
 * lies in one of an image's volumes. */
const char *image_name_inside(struct arena *arena, const struct subject *subject,
                              const struct pin *pin, const char *path);

/* The real path of a file of the user's that a flag names. It must exist. */
MUST_USE int image_outside_path(struct arena *arena, const struct subject *subject,
                                const char *written, const char **out, struct error *err);
