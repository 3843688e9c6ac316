/* capabilities.h: what shell code or a command line in a skill does, for the scan. */
#pragma once

#include "confined/shell/words.h"

void shell_scan(const struct scanned_file *source);

/* Reports what running a program does, besides starting it. `words` include the program. */
void shell_scan_words(const struct scanned_file *source, size_t line, word_list words);

/* Whether words that were not seen to be run read as a command, and not as a list of programs. */
bool shell_words_are_command(word_list words);

/* Whether leave to run this program with any arguments is leave to run anything. */
bool shell_runs_anything(struct str program);
