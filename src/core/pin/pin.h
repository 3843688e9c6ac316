/* pin.h: all that one approval covers, and its file format. */
#pragma once

#include "core/pin/catalog.h"
#include "core/pin/code.h"
#include "core/pin/format.h"
#include "core/pin/grants.h"
#include "core/pin/settings.h"
#include "core/pin/skill.h"

#define PIN_FORMAT 1

/* What was seen of a server's words, under every condition that was tried. */
struct observation {
    struct catalog catalog;
    struct str version; /* what the server says of itself: recorded, not enforced */
    const struct json
        *published; /* {"source","digest"}: a third party's, which these words matched; or NULL */
    const struct json *captures; /* the conditions; NULL if there were none */
};

struct pin {
    const char *name;
    struct strv command; /* portable words */
    const char *cwd;     /* portable: where the command starts, or NULL */
    const char *url;     /* portable. A remote server has this, and no command or code. */
    struct strv headers; /* portable "Name: value", sorted */
    struct code code;
    struct grants grants;
    struct settings settings;
    struct observation words;

    bool is_skill;    /* then it has no command and no words, and one code root */
    const char *link; /* portable: the name that it was given by, if that leads through a link */
    struct skill skill;
};

/* A name is also a file name, and is quoted to a model. */
MUST_USE int pin_check_name(const char *name, struct error *err);

/* A copy whose lists can be changed without changing `pin`. */
struct pin *pin_copy(struct arena *arena, const struct pin *pin);

static inline const char *pin_kind(const struct pin *pin)
{
    return pin->is_skill ? "skill" : "server";
}

/* The command as a shell would take it, or the URL and its headers. */
const char *pin_command_line(struct arena *arena, const struct pin *pin);

void pin_write(struct json_writer *w, const char *key, const struct pin *pin);
struct str pin_text(struct arena *arena, const struct pin *pin);

/* An error quotes nothing of the document, which nobody may have approved. */
MUST_USE int pin_read(struct arena *arena, const struct json *document, struct pin **out,
                      struct error *err);

/* The member "source" alone. The reader takes a server's. */
void pin_write_source(struct json_writer *w, const struct pin *pin);
MUST_USE int pin_read_source(struct arena *arena, const struct json *source, struct pin *pin,
                             struct error *err);

/* Refuses what only a local server can have. */
MUST_USE int pin_check_remote(const struct pin *pin, struct error *err);

/* Whether a server started from one of these is a server started from the other. */
bool pin_same_launch(const struct pin *a, const struct pin *b);

bool pin_same_code(const struct pin *a, const struct pin *b);

/* By a grant, another URL or header, or a setting that lets more through. */
bool pin_reaches_further(const struct pin *pin, const struct pin *than);

/* Each NAME that it uses as ${NAME}. */
struct strv pin_variables(struct arena *arena, const struct pin *pin);
