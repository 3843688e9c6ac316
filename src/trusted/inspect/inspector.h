/* inspect/ owns the trusted end of the lint and scan workers: it hands them a subject's bytes, and
 * checks what they answer.
 *
 * A worker has the limit `listing` for each request, `buffers` for its memory and `message` for an
 * answer. What a worker fails to read is never taken for clean. */
#pragma once

#include "core/finding/messages.h"
#include "core/pin/limits.h"
#include "core/pin/tree.h"
#include "trusted/worker/worker.h"

/* A worker that is started when it is first needed, and again after it has failed. A copy of an
 * inspector that has not been used is a second inspector, which another thread may use. */
struct inspector {
    const struct limits *limits;
    const struct lint_setup *setup; /* NULL for a scanner */
    lint_judges judges;
    size_t quarantine_from;
    struct worker worker;
};

#define AUTO_INSPECTOR __attribute__((cleanup(inspector_stop)))

void inspector_stop(struct inspector *inspector);

/* The linter borrows from `context`. Fails on an allowlist that makes no sense. */
MUST_USE int inspector_for_lint(struct arena *arena, const struct limits *limits,
                                const struct lint_context *context, struct inspector *out,
                                struct error *err);

/* `out` is an array, with the findings of each item. */
MUST_USE int inspect_items(struct inspector *linter, struct arena *arena,
                           const struct catalog *items, lint_findings **out, struct error *err);

/* Both add to `out`. A manifest is a JSON file of definitions: each of its findings has a line, and
 * a pointer from the file's root. */
MUST_USE int inspect_prose(struct inspector *linter, struct arena *arena, const char *path,
                           struct str text, lint_findings *out, struct error *err);
MUST_USE int inspect_manifest(struct inspector *linter, struct arena *arena, struct str text,
                              lint_findings *out, struct error *err);

/* As inspect_prose() on each of `files`, in one request. Their names are terminated. */
MUST_USE int inspect_prose_files(struct inspector *linter, struct arena *arena,
                                 const struct lint_request *files, lint_findings *out,
                                 struct error *err);

static inline struct inspector inspector_for_scan(const struct limits *limits)
{
    return (struct inspector){ .limits = limits };
}

/* Scans the files of `tree`, which are below `root`. Each that is read is checked against its
 * entry, so what is scanned is what was hashed. Odd frontmatter and code with faults are no error,
 * and a file that ends the worker is `unscanned`. A declaration that cannot be read or understood
 * is an error. */
MUST_USE int inspect_skill(struct inspector *scanner, struct arena *arena, const char *root,
                           const struct tree *tree, struct scan_result *out, struct error *err);

/* Adds to `out` the `autorun` of one file. Any Markdown is read as a client reads a skill, a
 * command or an agent. */
MUST_USE int inspect_autorun(struct inspector *scanner, struct arena *arena, const char *path,
                             struct str text, struct scan_result *out, struct error *err);

/* Adds to `out` what a line of shell does, as seen in `file`. */
MUST_USE int inspect_command(struct inspector *scanner, struct arena *arena, const char *file,
                             struct str command, struct scan_result *out, struct error *err);

MUST_USE int inspect_imports(struct inspector *scanner, struct arena *arena,
                             const struct imports_request *request, struct imports_reply *out,
                             struct error *err);

/* Whether the tree has SKILL.md or skill.toml at its top. */
bool tree_is_skill(const struct tree *tree);
