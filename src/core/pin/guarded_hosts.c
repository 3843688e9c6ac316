/* A guarded host is one with a secret or a request rule. pinlatch reads what is sent to it, which
 * takes reach away, so here it is the loss of a grant that widens a pin. */
#include "core/pin/grants.h"

const struct grant *grants_secret(const struct grants *grants, struct str variable)
{
    EACH(grant, grants->of[GRANT_SECRET])
        if (str_is(variable, grant->secret->variable))
            return grant;
    return NULL;
}

struct strv grants_hosts(struct arena *arena, const struct grants *grants)
{
    struct strv hosts = grants_texts(arena, grants, GRANT_NET);
    EACH(grant, grants->of[GRANT_SECRET])
        strv_add_once(arena, &hosts, host_rule_text(arena, grant->host));
    return hosts;
}

static const struct host_rule *guarded_by(const struct grant *grant)
{
    if (grant->request)
        return &grant->request->host;
    return grant->secret ? grant->host : NULL;
}

static const struct grant *first_guard(const struct grants *grants, const struct host_rule *host)
{
    EACH_GRANT(grant, *grants)
        if (guarded_by(grant) && exact_hosts_same(guarded_by(grant), host))
            return grant;
    return NULL;
}

struct strv grants_guarded_hosts(struct arena *arena, const struct grants *grants)
{
    struct strv hosts = { 0 };
    EACH_GRANT(grant, *grants)
        if (guarded_by(grant) && first_guard(grants, guarded_by(grant)) == grant)
            strv_add(arena, &hosts, host_rule_text(arena, guarded_by(grant)));
    return hosts;
}

bool grants_reach_host(const struct grants *grants, const struct host_rule *host)
{
    const struct host_rule local = { HOST_NAME, "localhost", host->port, host->port };
    bool is_local = exact_hosts_same(host, &local);
    EACH_GRANT(grant, *grants) {
        if (!grant->host)
            continue;
        if (host_rule_covers(grant->host, is_local ? &local : host) ||
            (grant->host->form != HOST_WILDCARD && exact_hosts_same(grant->host, host)))
            return true;
    }
    return false;
}

bool grants_limit_host(const struct grants *grants, const struct host_rule *host)
{
    EACH(grant, grants->of[GRANT_REQUEST])
        if (exact_hosts_same(&grant->request->host, host))
            return true;
    return false;
}

bool grants_admit_request(const struct grants *grants, const struct request_rule *request)
{
    EACH(grant, grants->of[GRANT_REQUEST])
        if (request_rule_covers(grant->request, request))
            return true;
    return !grants_limit_host(grants, &request->host);
}

const char *grants_loss_widens(const struct grants *grants, const struct grant *lost)
{
    const struct host_rule *host = guarded_by(lost);
    if (!host)
        return NULL;
    EACH(same, grants->of[lost->kind])
        if (strcmp(same->text, lost->text) == 0)
            return NULL;
    if (lost->secret && grants_variable(grants, str_of(lost->secret->variable)))
        return "it now holds the real value";
    if (!grants_reach_host(grants, host))
        return NULL;
    if (lost->secret)
        return "it may now send the host another credential in that place";
    return grants_limit_host(grants, host) ? "a rule for the host is dropped"
                                           : "it may now ask anything of the host";
}

int grants_expose(struct arena *arena, struct grants *grants, struct str variable,
                  struct error *err)
{
    for (const struct grant *held; (held = grants_secret(grants, variable));) {
        const char *host = host_rule_text(arena, held->host);
        grants_revoke(arena, grants, GRANT_SECRET, held->text);
        if (!grants_cover(grants, GRANT_NET, host) &&
            grants_add(arena, grants, GRANT_NET, host, err) < 0)
            return -1;
    }
    return 0;
}
