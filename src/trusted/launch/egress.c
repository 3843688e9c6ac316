#include "trusted/launch/egress.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/url/address.h"

#define DNS_PORT 53
#define EGRESS_MEMORY (1024 * MIB) /* mostly the address space of the connections' stacks */

const char *first_variable(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value)
            return value;
    }
    return NULL;
}

void egress_use_user_proxy(struct egress_setup *setup)
{
    setup->https_proxy =
        first_variable(WORDS("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"));
    setup->http_proxy = first_variable(WORDS("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"));
    setup->no_proxy = first_variable(WORDS("no_proxy", "NO_PROXY"));
}

/* On every address of the family, since made-up addresses are not known yet. */
static void plan_listener(struct arena *arena, struct sandbox_network *plan, sa_family_t family,
                          uint16_t port)
{
    struct sandbox_socket wanted = {
        .type = SOCK_STREAM,
        .address = address_to_socket(&(struct address){ .family = family }, port),
        .optional = family == AF_INET6,
    };
    EACH(planned, plan->sockets)
        if (planned->type == SOCK_STREAM && planned->address.any.sa_family == family &&
            planned->address.v4.sin_port == htons(port))
            return;
    VEC_ADD(arena, &plan->sockets, wanted);
}

static struct sandbox_network plan_sockets(struct arena *arena, const route_list *routes)
{
    struct sandbox_network plan = { 0 };
    struct address address;
    address_parse(STR(EGRESS_RESOLVER), &address);
    /* With no IPv4 address but 127.0.0.1, getaddrinfo() and AI_ADDRCONFIG would ask for none. */
    VEC_ADD(arena, &plan.addresses, address_to_socket(&address, 0));
    VEC_ADD(
        arena, &plan.sockets,
        (struct sandbox_socket){ SOCK_DGRAM, address_to_socket(&address, DNS_PORT), false, -1 });

    EACH(route, *routes) {
        const struct host_rule *rule = &route->rule;
        bool literal = address_parse(str_of(rule->host), &address);
        if (literal && !address_is_loopback(&address))
            VEC_ADD(arena, &plan.addresses, address_to_socket(&address, 0));
        plan_listener(arena, &plan, literal ? address.family : AF_INET, rule->port);
        if (rule->form == HOST_NAME && strcmp(rule->host, "localhost") == 0)
            plan_listener(arena, &plan, AF_INET6, rule->port);
    }
    return plan;
}

static int start_worker(struct egress *egress, const struct egress_config *config,
                        const struct sandbox_network *network, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    VEC(int) fds = { 0 };
    if (fd_pipe(&ours, &theirs, err) < 0)
        return -1;
    if (fcntl(ours, F_SETFL, O_NONBLOCK) < 0 || fcntl(theirs, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a pipe");
    VEC_ADD(&scratch, &fds, theirs);
    EACH(socket, network->sockets)
        if (socket->fd >= 0)
            VEC_ADD(&scratch, &fds, socket->fd);

    struct worker_plan plan = { .role = "egress",
                                .setup = MSG(egress_config, config),
                                .fds = fds.at,
                                .fd_count = fds.len,
                                .memory = EGRESS_MEMORY };
    if (worker_start(&egress->worker, &plan, err) < 0 || worker_ready(&egress->worker, err) < 0)
        return -1;
    egress->events = fd_take(&ours);
    return 0;
}

int egress_start(struct egress *egress, const struct sandbox *sandbox,
                 const struct egress_setup *setup, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct proxy_settings settings = { setup->http_proxy, setup->https_proxy, setup->no_proxy };
    struct egress_config config = { 0 };
    struct proxies proxies;
    *egress = (struct egress)EGRESS_NONE;
    if (routes_parse(&arena, &setup->hosts, &setup->trusted, &config.routes, err) < 0)
        return -1;
    proxies_init(&arena, &proxies, &settings);
    EACH(route, config.routes)
        if (proxies_check(&proxies, &route->rule, err) < 0)
            return -1;
    /* A proxy's URL may hold a password, which a worker that connects nowhere does not need. */
    if (config.routes.len)
        config.proxies = settings;

    struct sandbox_network plan = plan_sockets(&arena, &config.routes);
    if (sandbox_bind(sandbox, &plan, err) < 0)
        return -1;
    int status = start_worker(egress, &config, &plan, err);
    sandbox_network_close(&plan);
    return status;
}

int egress_next_event(struct egress *egress, struct egress_event *event)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str bundle;
    struct error ignored;
    if (poll(&(struct pollfd){ egress->events, POLLIN, 0 }, 1, 0) <= 0)
        return 0;
    if (channel_read(&scratch, egress->events, PIPE_BUF, 0, &bundle, &ignored) == 0 &&
        msg_take(&scratch, &bundle, MSG(egress_event, event), &ignored) == 0 && !bundle.len)
        return 1;
    /* A worker that sends anything but whole events is no longer running our code. */
    worker_stop(&egress->worker);
    return -1;
}

void egress_stop(struct egress *egress)
{
    worker_stop(&egress->worker);
    fd_close(&egress->events);
}
