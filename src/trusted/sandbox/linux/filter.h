/* filter.h: putting a seccomp filter in force, whole or not at all. */
#pragma once

#include <seccomp.h>

#include "base/base.h"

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

/* Under a filter, not even root's exec brings a capability back. Returns -1 with errno set. */
MUST_USE int capabilities_drop(void);
