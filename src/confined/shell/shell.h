/* shell/ owns reading shell code. words.c finds a command's words, and programs.c knows what the
 * programs do with them. Two consumers share both, and this header has what they offer:
 * capabilities.c serves the scan of a skill, and effects.c serves the hook. */
#pragma once

#include "confined/shell/words.h"

void shell_scan(const struct scanned_file *source);

/* Reports what running a program does, besides starting it. `words` include the program. */
void shell_scan_words(const struct scanned_file *source, size_t line, word_list words);

/* Whether words that were not seen to be run read as a command, and not as a list of programs. */
bool shell_words_are_command(word_list words);

/* Whether leave to run this program with any arguments is leave to run anything. */
bool shell_runs_anything(struct str program);

/* What an agent's command would run and write, as far as its text shows. False if the command is
 * too involved to follow. */
MUST_USE bool shell_follow(struct arena *arena, const struct shell_request *request,
                           struct shell_effects *out);
