/* restrict.h: the means by which a process restricts itself. A seccomp filter comes into force
 * whole or not at all. Landlock denies all that the running kernel's can, but for what is listed.
 */
#pragma once

#include <seccomp.h>

#include "base/error.h"
#include "base/str.h"

struct filter {
    scmp_filter_ctx rules;
    int status; /* of the first step that failed, as a negated errno value */
};

/* `otherwise` is the action where no rule applies. Nothing but these functions may set errno
 * between this call and filter_enforce(), which must follow. */
struct filter filter_begin(uint32_t otherwise);

/* A failure to add a rule is kept for filter_enforce(). */
void filter_add(struct filter *f, uint32_t action, int call, unsigned count,
                const struct scmp_arg_cmp *conditions);
void filter_add_all(struct filter *f, uint32_t action, const char *const *calls);
void filter_add_forks(struct filter *f, uint32_t action); /* threads are not among them */

#define FILTER_ADD_IF(f, action, call, ...)                                                        \
    filter_add(f, action, call, COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })),                \
               (struct scmp_arg_cmp[]){ __VA_ARGS__ })

/* The kernel reads an int argument's low half only, so the high half must not decide. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, 0xffffffff, (scmp_datum_t)(value))
#define HAS_BITS(index, bits) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, bits, bits)
#define LACKS_BITS(index, bits) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, bits, 0)

/* Releases the filter, and applies it for good to this thread and all that it starts. Returns -1
 * with errno set. */
MUST_USE int filter_enforce(struct filter *f);

/* The same for a filter with SCMP_ACT_NOTIFY. Returns the descriptor that is notified. */
MUST_USE int filter_listen(struct filter *f);

/* Under a filter, not even root's exec brings a capability back. Returns -1 with errno set. */
MUST_USE int capabilities_drop(void);

/* The ABI versions that brought what we use. */
enum {
    LANDLOCK_REFER = 2,
    LANDLOCK_TRUNCATE = 3,
    LANDLOCK_TCP = 4,
    LANDLOCK_IOCTL = 5,
    LANDLOCK_SCOPES = 6, /* signals and abstract sockets */
    LANDLOCK_UNIX = 9,   /* sockets with a path */
};

/* 0 if the kernel has no Landlock. */
int landlock_abi(void);

/* A path that does not exist is skipped. */
struct landlock_rules {
    struct strv readable; /* and executable */
    struct strv writable;
    struct strv sockets; /* may be connected to, though they were made outside */
    bool limits_tcp;     /* to connections to `ports` */
    struct strv ports;
};

/* Binds only the calling thread and its descendants, so call it before there are other threads. */
MUST_USE int landlock_enforce(const struct landlock_rules *rules, struct error *err);
