#include "confined/remote/bearer.h"

#include <time.h>

#define QUIET (10 * SECONDS)

static void adopt(struct bearer *b, struct str text)
{
    arena_free(&b->arena);
    b->stored = sha256_of(text);
    if (login_parse(&b->arena, str_copy(&b->arena, text), &b->login, &b->problem) == 0)
        b->problem.text[0] = '\0';
}

void bearer_init(struct bearer *bearer, int monitor, const struct http_client *client)
{
    *bearer = (struct bearer){ .monitor = monitor, .client = client };
    adopt(bearer, STR(""));
}

/* A login that could not be stored stays in memory, until another process stores a login. */
static bool load(struct bearer *b, bool lock)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (b->monitor < 0 || login_fetch(&scratch, b->monitor, lock, &text, &b->problem) < 0)
        return false;
    struct hash stored = sha256_of(text);
    if (!hash_equal(&stored, &b->stored))
        adopt(b, text);
    return true;
}

static void store_and_unlock(struct bearer *b, bool changed)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text = changed ? login_text(&scratch, &b->login) : STR("");
    if (login_store(b->monitor, text, &b->problem) == 0 && changed)
        adopt(b, text);
}

static bool is_due(const struct bearer *b)
{
    return b->login.renew_at && time(NULL) >= b->login.renew_at;
}

/* Returns whether the login has changed. */
static bool refresh(struct bearer *b)
{
    struct oauth oauth = { .arena = &b->arena, .client = b->client, .login = &b->login };
    struct buf form = { .arena = &b->arena };
    oauth_form_add(&form, "grant_type", "refresh_token");
    oauth_form_add(&form, "refresh_token", b->login.refresh_token);
    if (oauth_get_tokens(&oauth, &form, &b->problem) == 0)
        return true;
    b->quiet_until = clock_now() + QUIET;
    if (b->problem.refusal)
        b->login.refresh_token = "";
    return b->problem.refusal;
}

bool bearer_renew(struct bearer *bearer, const char *rejected)
{
    AUTO_ARENA struct arena scratch = { 0 };
    rejected = str_dup(&scratch, str_of(rejected));
    if (!load(bearer, false) || !*bearer->login.access_token)
        return false;
    if (!load(bearer, true))
        return false;
    /* Another gateway may have renewed the token while we waited for the lock. */
    bool is_spent = strcmp(bearer->login.access_token, rejected) == 0 || is_due(bearer);
    store_and_unlock(bearer, is_spent && *bearer->login.refresh_token && refresh(bearer));
    return *bearer->login.access_token && strcmp(bearer->login.access_token, rejected) != 0;
}

const char *bearer_token(struct bearer *bearer)
{
    if (load(bearer, false) && is_due(bearer) && *bearer->login.refresh_token &&
        clock_now() >= bearer->quiet_until)
        bearer_renew(bearer, bearer->login.access_token);
    return bearer->login.access_token;
}

void bearer_note_challenge(struct bearer *bearer, const char *challenge)
{
    struct arena *arena = &bearer->arena;
    struct login *login = &bearer->login;
    if (!*challenge || !load(bearer, true))
        return;
    const char *metadata = oauth_challenge_value(arena, str_of(challenge), "resource_metadata");
    const char *scope = oauth_scope_union(arena, login->wanted_scope,
                                          oauth_challenge_value(arena, str_of(challenge), "scope"));
    /* A login that we cannot read may be a newer release's. */
    bool is_ours = *login->issuer || !bearer->problem.text[0];
    login->wanted_scope = scope;
    login->metadata_url = metadata;
    store_and_unlock(bearer, is_ours);
}
