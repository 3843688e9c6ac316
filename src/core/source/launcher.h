/* launcher.h: reading the command line of a launcher, a program that fetches a server and runs it.
 *
 * Each family of launchers has a reader in a file of its own, and rows in source.c. */
#pragma once

#include "core/source/source.h"

/* A launcher's command line, as it is being read. */
struct launcher_line {
    struct arena *arena;
    const char *launcher; /* the words that name it, such as "uv tool run" */
    const struct strv *command;
    size_t at; /* the word in hand; at first, the one after those */
    bool has_own_package;

    /* What the reader finds. `kind` starts as the row's. A reader that sets it to SOURCE_LOCAL
     * says that this is an ordinary command after all. */
    enum source_kind kind;
    struct runner runner;
};

MUST_USE int npx_read(struct launcher_line *line, struct error *err);
MUST_USE int pnpx_read(struct launcher_line *line, struct error *err);
MUST_USE int npm_read(struct launcher_line *line, struct error *err);
MUST_USE int bun_read(struct launcher_line *line, struct error *err);
MUST_USE int dlx_read(struct launcher_line *line, struct error *err);
MUST_USE int container_read(struct launcher_line *line, struct error *err);
MUST_USE int uvx_read(struct launcher_line *line, struct error *err);
MUST_USE int uv_read(struct launcher_line *line, struct error *err);
MUST_USE int pipx_read(struct launcher_line *line, struct error *err);

/* The word in hand, or NULL at the end of the command. */
const char *launcher_word(const struct launcher_line *line);

/* Whether the word in hand starts with a dash. */
bool launcher_at_flag(const struct launcher_line *line);

/* If the word in hand is one of the flags `names`, which spaces separate, returns its value and
 * moves to the word that holds that. Otherwise returns NULL. */
const char *launcher_flag_value(struct launcher_line *line, const char *names);

/* Refuses the flag in hand. `installer` is the program whose configuration could say the same. */
MUST_USE int launcher_refuse_flag(const struct launcher_line *line, const char *installer,
                                  struct error *err);

/* Adds the package that `text`, the end of the word in hand, asks for. The first one that
 * `holds_program` is the server's own. */
MUST_USE int launcher_add_requirement(struct launcher_line *line, const char *text,
                                      bool holds_program, struct error *err);

/* Reads the word that follows the flags: the program, if a flag has named the server's package,
 * and otherwise that package. The server's arguments start after it. */
MUST_USE int launcher_read_target(struct launcher_line *line, struct error *err);
