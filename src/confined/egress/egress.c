#include "confined/egress/egress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/egress/dns.h"
#include "confined/egress/service.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/worker/confine.h"
#include "trusted/worker/confine_network.h"

static const char *first_set(const char *const *variables)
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
    setup->https_proxy = first_set(WORDS("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"));
    setup->http_proxy = first_set(WORDS("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"));
    setup->no_proxy = first_set(WORDS("no_proxy", "NO_PROXY"));
}

/* On every address of the family, since made-up ones are not known yet. */
static void plan_listener(struct arena *arena, struct netns_plan *plan, sa_family_t family,
                          uint16_t port)
{
    struct netns_socket wanted = {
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

static struct netns_plan plan_sockets(struct arena *arena, const struct routes *routes)
{
    struct netns_plan plan = { 0 };
    struct address address;
    address_parse(STR(EGRESS_RESOLVER), &address);
    /* With no IPv4 address but 127.0.0.1, getaddrinfo() and AI_ADDRCONFIG would not ask for one. */
    VEC_ADD(arena, &plan.addresses, address_to_socket(&address, 0));
    VEC_ADD(arena, &plan.sockets,
            (struct netns_socket){ SOCK_DGRAM, address_to_socket(&address, DNS_PORT), false, -1 });

    EACH(route, routes->granted) {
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

static int confine(struct arena *arena, const struct netns_plan *plan, int events, int report,
                   struct error *err)
{
    struct rlimit files;
    VEC(int) keep = { 0 };
    VEC_ADD(arena, &keep, events);
    VEC_ADD(arena, &keep, report);
    EACH(socket, plan->sockets)
        VEC_ADD(arena, &keep, socket->fd);
    /* The cap on connections is the limit that we want to meet first. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    /* A key at the terminal is for the monitor, which decides when the subject's network ends. */
    if (setsid() < 0)
        return error_errno(err, "cannot start a session");
    return confine_to_network(keep.at, keep.len, err);
}

/* Closes `report` once it is serving. Returns only if it fails. */
static int serve(struct service *service, const struct netns_plan *plan, int events, int *report,
                 struct error *err)
{
    static struct reporter reporter;
    if (confine(service->routes.arena, plan, events, *report, err) < 0)
        return -1;
    reporter_init(&reporter, events);
    service->reporter = &reporter;
    VEC(struct pollfd) fds = { 0 };
    EACH(socket, plan->sockets)
        VEC_ADD(service->routes.arena, &fds, (struct pollfd){ socket->fd, POLLIN, 0 });
    fd_close(report);

    while (poll(fds.at, fds.len, -1) >= 0 || errno == EINTR) {
        for (size_t i = 0; i < fds.len; i++) {
            if (fds.at[i].revents && plan->sockets.at[i].type == SOCK_DGRAM)
                service_answer_lookup(service, fds.at[i].fd);
            else if (fds.at[i].revents)
                service_accept_connection(service, fds.at[i].fd);
        }
    }
    return error_errno(err, "cannot wait for the sandbox");
}

static int start_process(struct egress *egress, struct service *service,
                         const struct netns_plan *plan, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(err, "cannot make a pipe");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_CLOSE int hear = -1;
    AUTO_CLOSE int tell = -1;
    if (fd_pipe(&hear, &tell, err) < 0)
        return -1;

    pid_t pid = confine_fork(err);
    if (pid < 0)
        return -1;
    if (pid == 0) {
        serve(service, plan, theirs, &tell, err);
        handover_fail(tell, err);
    }
    *egress = (struct egress){ .pid = pid, .events = fd_take(&ours) };
    fd_close(&tell);
    if (!handover_failure(hear, err))
        return 0;
    egress_stop(egress);
    return -1;
}

int egress_start(struct egress *egress, int network, const struct egress_setup *setup,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct service service = { 0 };
    *egress = (struct egress)EGRESS_NONE;
    if (routes_init(&arena, &service.routes, setup, err) < 0)
        return -1;
    proxies_init(
        &arena, &service.proxies,
        &(struct proxy_settings){ setup->http_proxy, setup->https_proxy, setup->no_proxy });
    EACH(route, service.routes.granted)
        if (proxies_check(&service.proxies, &route->rule, err) < 0)
            return -1;

    struct netns_plan plan = plan_sockets(&arena, &service.routes);
    if (netns_bind(network, &plan, err) < 0)
        return -1;
    int status = start_process(egress, &service, &plan, err);
    netns_close(&plan);
    return status;
}

static bool is_well_formed(const struct egress_event *event)
{
    struct address address;
    struct str host = { event->host, strnlen(event->host, sizeof(event->host)) };
    return (unsigned)event->outcome < EGRESS_OUTCOMES &&
           (!host.len || host_is_name(host) || address_parse(host, &address));
}

int egress_next_event(struct egress *egress, struct egress_event *event)
{
    ssize_t got = read(egress->events, event, sizeof(*event));
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (got == sizeof(*event) && is_well_formed(event))
        return 1;
    /* A process that sends anything else is no longer running our code. */
    if (egress->pid > 0)
        kill(egress->pid, SIGKILL);
    return -1;
}

void egress_stop(struct egress *egress)
{
    if (egress->pid > 0) {
        kill(egress->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(egress->pid, NULL, 0));
    }
    egress->pid = 0;
    fd_close(&egress->events);
}
