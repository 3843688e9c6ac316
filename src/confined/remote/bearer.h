/* bearer.h: a session's access token, kept fresh. Each call may block while it is renewed. */
#pragma once

#include "base/sha256.h"
#include "confined/remote/oauth.h"

struct bearer {
    int monitor; /* -1 if the pin has an Authorization header of its own */
    const struct http_client *client;

    struct arena arena;
    struct hash stored; /* of the text that `login` was read from */
    struct login login;
    int64_t quiet_until;  /* after a failed renewal, when to try renewing early again */
    struct error problem; /* why the last renewal failed; the peer's words, for a person */
};

void bearer_init(struct bearer *bearer, int monitor, const struct http_client *client);

/* The token to send now, or "". This is the stored token, so a login or logout takes effect at
 * once. Valid until the next call. */
const char *bearer_token(struct bearer *bearer);

/* After a 401 for `rejected`. Returns whether there is another token to try. */
bool bearer_renew(struct bearer *bearer, const char *rejected);

/* Keeps what a challenge asks for, so that the next login asks for it too. */
void bearer_note_challenge(struct bearer *bearer, const char *challenge);
