/* origin.h: the repository that a skill's or a plugin's files come from. The pin's one code root
 * has their digest, so a commit's id need not be trusted. */
#pragma once

#include "core/source/repository.h"

struct origin {
    struct repository repository; /* its `url` is NULL if the files are a folder's own */
    const char *commit;           /* NULL until it has been fetched */
};

/* Whether the value of --skill or --plugin is meant as a repository. */
bool origin_is_named(const char *text);

/* Also takes git's short forms after git+, which are USER@HOST:PATH and an absolute path. */
MUST_USE int origin_parse(struct arena *arena, const char *text, struct origin *out,
                          struct error *err);

/* git+URL[@REF][#PATH], or NULL if there is no origin. */
const char *origin_text(struct arena *arena, const struct origin *origin);

/* The members "repository" and "commit" of a pin's source, which has both or neither. */
void origin_write(struct json_writer *w, const struct origin *origin);
MUST_USE int origin_read(struct arena *arena, const struct json *source, struct origin *out,
                         struct error *err);
