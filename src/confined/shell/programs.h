/* programs.h: what running a command line does, besides starting a program. */
#pragma once

#include "confined/scan/source.h"

/* Stands for a part of a string that is computed. It is a plain word in each of the languages. */
#define UNKNOWN_WORD "_computed_"

struct words {
    struct str *at;
    size_t len, cap;
};

/* `words` are a program and its arguments, without their quotes. */
void program_judge(const struct scanned_file *source, size_t line, struct words words);

/* Whether words that were not seen to be run read as a command, and not as a list of programs. */
bool program_is_likely(struct words words);

/* What reads the code of an interpreter that takes it from stdin, given these words; or NULL. */
void (*program_stdin_reader(struct words words))(const struct scanned_file *source);
