/* path.h: file names as text. Only path_resolve() and path_which() look at the disk. */
#pragma once

#include "base/error.h"
#include "base/str.h"

const char *path_join(struct arena *arena, const char *dir, const char *name);
const char *path_parent(struct arena *arena, const char *path); /* "/" is its own parent */
const char *path_base(const char *path);

/* Joins only if `path` is relative. */
const char *path_from(struct arena *arena, const char *dir, const char *path);

/* What is left of `path` below `dir`: "" for `dir` itself, NULL if it is elsewhere. */
const char *path_below(const char *path, const char *dir);

/* Whether no name in `path` is empty, "." or "..". It may start with a slash. */
bool path_is_plain(const char *path);

/* An absolute `path` without ".", ".." or repeated slashes. */
const char *path_tidy(struct arena *arena, const char *path);

/* A file: URI for an absolute path, and a relative reference for any other. */
const char *path_uri(struct arena *arena, const char *path);

/* The absolute path with no links in it, of a file that exists. */
MUST_USE int path_resolve(struct arena *arena, const char *path, const char **out,
                          struct error *err);

/* The same for a file that may not exist yet: the part that does is resolved. */
MUST_USE int path_resolve_partly(struct arena *arena, const char *path, const char **out,
                                 struct error *err);

/* Finds a program in the absolute folders of `search`, a PATH. NULL if it is not there. */
const char *path_which(struct arena *arena, const char *program, const char *search);
