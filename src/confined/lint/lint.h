/* lint/ owns one question: does a documentation field act like an instruction? It judges shape, not
 * intent. It is pure, and its time is linear in the text. docs/lint.md has the rules. */
#pragma once

#include "core/pin/catalog.h"

enum lint_level { LINT_NOTE, LINT_QUARANTINE };

struct lint_finding {
    /* The rule, a colon, and 32 digits of a hash of the sentence. It is the same wherever that
     * sentence stands and changes with any word of it, so a waiver is bound to the sentence. */
    const char *id;
    const char *rule;
    enum lint_level level;
    const char *field;        /* a JSON pointer within the definition, or a skill's file */
    size_t line;              /* in that file; 0 in a definition */
    const struct json *value; /* at that pointer; NULL in a file */
    struct str text;          /* the sentence, as it was written; not escaped */
    const char *why, *remedy; /* our own words */
};

typedef VEC(struct lint_finding) lint_findings;

struct lint_neighbour {
    const char *name; /* of another pin */
    const struct catalog *catalog;
};

/* What examples may hold without a finding. */
struct lint_allowlist {
    struct strv hosts;  /* NAME or *.NAME */
    struct strv shapes; /* patterns that a whole value must match */
};

/* Fails on a host that is no name, and on a shape that is no pattern. */
MUST_USE int lint_allowlist_check(const struct lint_allowlist *allowed, struct error *err);
bool lint_host_is_among(const struct strv *hosts, struct str host);

struct lint_context {
    const char *name;          /* the subject's own, or NULL */
    const struct catalog *own; /* NULL for a skill */
    VEC(struct lint_neighbour) neighbours;
    struct lint_allowlist allowed;
};

/* Does once what does not depend on the text. It lives in `arena`, and borrows from `context`.
 * Fails on a shape that is no pattern. */
struct linter;
MUST_USE int linter_new(struct arena *arena, const struct lint_context *context,
                        struct linter **out, struct error *err);

/* Both add to `out`, in the linter's arena, at most one finding for each rule in each sentence. */
void lint_item(struct linter *linter, const struct item *item, lint_findings *out);
void lint_skill_file(struct linter *linter, const char *path, struct str text, lint_findings *out);

/* Whether a skill's file is one that a model reads as documentation. */
bool lint_reads_file(const char *path);
