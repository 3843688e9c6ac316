/* fuzz/ holds a libFuzzer target for each parser that we wrote; scripts/fuzz runs them.
 *
 * A target does more than survive: it states with REQUIRE what must hold for any input. Where a
 * parser is private to its file, the target includes that file, whose object is then not linked. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "tools.h"

struct json;
struct subject;

/* Both are empty at the start of each input. */
extern struct arena *const arena;
extern struct error err;

void fuzz_register(const char *name, void (*run)(struct str input));

/* `input` has a block of its own, so that a read past its end is seen. */
#define FUZZ(name)                                                                                 \
    static void fuzz_##name(struct str input);                                                     \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        fuzz_register(#name, fuzz_##name);                                                         \
    }                                                                                              \
    static void fuzz_##name(struct str input)

_Noreturn void fuzz_fail(const char *file, int line, const char *promise);
#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #promise))

/* A copy with no terminator after it. */
struct str fuzz_exact(struct str bytes);

/* A descriptor, at the start of a file in memory that holds `bytes`. The next call reuses it. */
int fuzz_file(struct str bytes);

/* The same file, by a name. */
const char *fuzz_path(struct str bytes);

/* An empty file in memory, for a role to write to. */
int fuzz_sink(void);

/* What was written to such a file, which this closes. */
struct str fuzz_sunk(int fd);

/* NULL if the text is no JSON. */
const struct json *fuzz_json_of(struct str text);

/* A subject of the project /home/user/app, on a machine that has no variables and no state. */
const struct subject *fuzz_subject_at_home(void);

/* For a target of many small readers: the first byte, from `a` on, chooses which gets the rest. */
typedef void fuzz_reader(struct str text);
void fuzz_choose(struct str input, fuzz_reader *const *readers, size_t count);
