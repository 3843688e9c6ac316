/* digest_set.h: what somebody says that a server offered, as digests with the conditions under
 * which it was listed, and what two such statements say of each other. */
#pragma once

#include "core/interop/profiles.h"
#include "core/pin/pin.h"

struct statement {
    struct set_digests digests;
    json_list captures; /* it holds under each of these; none if they are unknown */
    bool omits_extras;  /* it does not say whether the profile has a second digest */
    bool varies;        /* it is a pin's, and some clients are offered more */
};

/* Of one manifest, an array of them, or a tools/list result or response. */
MUST_USE int statement_of_listing(struct arena *arena, const struct digest *like,
                                  const struct json *document, struct statement *out,
                                  struct error *err);

/* Of the tools that every client is offered. With `every_form`, of all that the pin approves. */
struct statement statement_of_pin(struct arena *arena, const struct digest *like,
                                  const struct pin *pin, bool every_form);

/* Reads what statement_write() writes, or one digest alone. */
MUST_USE int statement_read(struct arena *arena, const struct json *document, struct statement *out,
                            struct error *err);
void statement_write(struct json_writer *w, const struct statement *statement);

struct judgement {
    enum comparison status;
    const char *rule; /* of a gap, or NULL */
    const char *reason;
};

struct judgement statements_compare(struct arena *arena, const struct statement *a,
                                    const struct statement *b);

/* Digests the pin under the other's profile: that comes from whoever computed the digest. */
struct judgement statement_compare_pin(struct arena *arena, const struct statement *other,
                                       const struct pin *pin);
