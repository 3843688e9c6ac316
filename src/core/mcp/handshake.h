/* handshake.h: what a server says first, in `initialize` or `server/discover`. */
#pragma once

#include "core/mcp/message.h"
#include "core/pin/pin.h"
#include "core/secret/secret.h"

#define NEWEST_HANDSHAKE "2025-11-25"
#define FIRST_ELICITATION "2025-06-18"
#define MODERN_REVISION "2026-07-28"

/* A revision that we do not know may have ways to a model that we do not guard. */
bool revision_has_handshake(struct str revision);

/* Whether the server spoke 2026-07-28 when it was pinned. */
bool handshake_was_modern(const struct pin *pin);

struct handshake {
    struct catalog catalog; /* its self-description and its instructions */
    struct str version;
    unsigned offers; /* the kinds that its capabilities promise */
};

/* `result` is unfolded, and gets its secrets masked. */
struct handshake handshake_read(struct arena *arena, struct json *result, bool modern,
                                const secret_list *secrets);

/* The response that the client gets in place of the server's. */
struct str handshake_response(struct arena *arena, const struct pin *pin, struct str id,
                              const struct json *result, const struct handshake *live, bool modern);

/* The approved self-description that stands in for `info`, with the recorded version. */
const struct json *handshake_identity(struct arena *arena, const struct pin *pin,
                                      const struct json *info);

/* An error to a request whose answer is pinned: the server's code, in our words. */
struct str handshake_error(struct arena *arena, const struct pin *pin, struct str id, int64_t code);

/* The error for a revision that we do not know, from a server that speaks 2026-07-28. */
struct str handshake_unsupported(struct arena *arena, struct str id, struct str requested);
