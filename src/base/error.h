/* error.h: what went wrong, in words for a person. Setting an error never allocates. */
#pragma once

#include "base/base.h"

/* `text` and `detail` may quote untrusted bytes: whoever shows them escapes them. */
struct error {
    int code;           /* an errno value, or 0 */
    bool refusal;       /* a verdict against the subject (exit 1), not a failure to reach one */
    char text[1024];    /* one line */
    const char *detail; /* what a child wrote to its stderr, or NULL; lives in the caller's arena */
};

enum error_how { ERROR_PLAIN, ERROR_ERRNO, ERROR_REFUSAL, ERROR_PREFIX, ERROR_SUFFIX };

PRINTF_LIKE(3, 4) int error_write(struct error *err, enum error_how how, const char *format, ...);

/* Lets a static analyser, which does not enter variadic functions, see the result. */
static inline int error_result(int written)
{
    (void)written;
    return -1;
}

/* Each returns -1 and preserves errno. */
#define error_set(err, ...) error_result(error_write(err, ERROR_PLAIN, __VA_ARGS__))
#define error_errno(err, ...) error_result(error_write(err, ERROR_ERRNO, __VA_ARGS__))
#define error_refuse(err, ...) error_result(error_write(err, ERROR_REFUSAL, __VA_ARGS__))

/* These add to an error that is already set: "PREFIX: text" and "text; SUFFIX". */
#define error_prefix(err, ...) error_result(error_write(err, ERROR_PREFIX, __VA_ARGS__))
#define error_suffix(err, ...) error_result(error_write(err, ERROR_SUFFIX, __VA_ARGS__))
