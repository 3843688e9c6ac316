/* skill_file.h: what a skill's file is, by its name and first bytes. Nothing here parses. Every
 * `path` is relative to the skill. */
#pragma once

#include "core/pin/skill.h"

#define MARKDOWN_MANIFESTS "SKILL.md skill.md"

/* Whether a skill names itself and makes its declaration here. Such a file makes a folder a skill.
 */
bool skill_is_manifest(const char *path);

/* Whether a model reads the file as documentation, so that it is linted. */
bool skill_is_prose(const char *path);

/* Whether the file is scanned, whatever it holds. */
bool skill_is_scanned(const char *path);

enum code_syntax {
    CODE_UNREAD,
    CODE_PYTHON,
    CODE_JAVASCRIPT,
    CODE_TYPESCRIPT,
    CODE_TSX,
    CODE_SHELL
};

struct language {
    const char *name;
    enum code_syntax syntax;
    const char *extensions, *interpreters; /* separated by spaces */
};

/* NULL if the name is of no language. */
const struct language *language_by_name(const char *path);

/* NULL for a program that we do not know. `name` has no version: python, not python3. */
const struct language *language_by_interpreter(struct str name);

bool is_compiled_code(struct str bytes);

struct scan_input {
    const char *path;
    struct str bytes;
    bool partial; /* `bytes` are only the start of a file that is too large to read */
};

/* False if a scan of the file would find nothing. */
bool scan_may_find(const struct scan_input *input);

/* Adds what was found in the file at `path`. Files come in the order of their paths. */
void scan_merge(struct arena *arena, struct scan_result *whole, const char *path,
                const struct scan_result *part);
