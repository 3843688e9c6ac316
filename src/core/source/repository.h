/* repository.h: how a git repository is named as a source, and how a pin holds one commit of it. */
#pragma once

#include "core/pin/digest.h"

struct repository {
    const char *url;  /* as git takes it, with no password */
    const char *ref;  /* a branch, a tag or a commit; NULL for the default branch */
    const char *path; /* a folder in it; NULL for its top */
};

enum repository_syntax {
    REPOSITORY_PLAIN, /* git+URL[@REF][#PATH], and pip's #subdirectory=PATH */
    REPOSITORY_NPM,   /* git+URL[#REF[::path:PATH]], and npm's short forms such as OWNER/NAME */
};

/* Whether `text` is meant as a repository. Both syntaxes also take github:OWNER/NAME. */
bool repository_is_named(enum repository_syntax syntax, const char *text);

/* An error quotes nothing of `text`. */
MUST_USE int repository_parse(struct arena *arena, enum repository_syntax syntax, const char *text,
                              struct repository *out, struct error *err);

/* Text that parses as `repository` again. */
const char *repository_text(struct arena *arena, enum repository_syntax syntax,
                            const struct repository *repository);

MUST_USE int repository_check_ref(const char *ref, struct error *err);

/* Whether `ref` could be a commit's id, or the start of one. */
bool repository_ref_is_hex(const char *ref);

/* One commit. Its files have a digest of our own, since a commit's id is usually a SHA-1. */
struct revision {
    const char *commit; /* in full; NULL if there is none */
    struct digest tree; /* of the repository's `path` */
};

bool revision_is_commit(struct str text);
void revision_write(struct json_writer *w, const char *key, const struct revision *revision);
MUST_USE int revision_read(struct arena *arena, const struct json *object, struct revision *out,
                           struct error *err);
