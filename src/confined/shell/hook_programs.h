/* hook_programs.h: what one simple command does with its words. It looks at no file. */
#pragma once

#include "confined/shell/hook_shell.h"

/* What goes into a command or comes out of it: a file's contents, a text, or with neither, unknown.
 */
struct stream {
    const char *file, *text;
};

struct simple_command {
    word_list words;
    const char *cwd;
    const char *python_path; /* or NULL */
    struct stream input;
};

struct doings {
    struct arena *arena;
    effect_list effects;
    struct strv code;     /* shell code that it passes on to be run */
    const char *code_cwd; /* where that starts */
    struct stream output;
};

void command_follow(struct simple_command command, struct doings *out);
