/* The sandbox's name server. It knows the grants, and asks no other server. */
#include "net/service.h"

#include <event2/dns.h>
#include <event2/dns_struct.h>

#include "base/units.h"

#define TIME_TO_LIVE 60

/* Programs make these about their own sockets, and nobody would want to grant one. */
static bool is_reverse(const char *name)
{
    return str_ends(str_of(name), ".in-addr.arpa") || str_ends(str_of(name), ".ip6.arpa");
}

/* Returns the response's code. */
static int answer(struct service *service, struct evdns_server_request *request)
{
    char name[256];
    struct address address;
    if (request->nquestions != 1)
        return DNS_ERR_FORMAT;
    const struct evdns_server_question *question = request->questions[0];
    if (!routes_fold_name(str_of(question->name), name) ||
        !routes_look_up(&service->routes, name, &address)) {
        if (!is_reverse(name))
            reporter_send(service->reporter, clock_now(), EGRESS_NAME_NOT_GRANTED, name, 0);
        return DNS_ERR_NOTEXIST;
    }
    if (question->type != EVDNS_TYPE_A || question->dns_question_class != EVDNS_CLASS_INET)
        return DNS_ERR_NONE;
    if (evdns_server_request_add_a_reply(request, question->name, 1, address.bytes, TIME_TO_LIVE) <
        0)
        return DNS_ERR_SERVERFAILED;
    return DNS_ERR_NONE;
}

static void on_request(struct evdns_server_request *request, void *service)
{
    /* Resolvers take an empty answer without this flag for a server's failure. */
    evdns_server_request_set_flags(request, EVDNS_FLAGS_AA);
    if (evdns_server_request_respond(request, answer(service, request)) < 0)
        evdns_server_request_drop(request);
}

/* What the subject sends must not make us write to the user's terminal. */
static void discard_log(int is_warning, const char *message)
{
    (void)is_warning;
    (void)message;
}

int service_answer_lookups(struct service *service, struct event_base *base, int fd,
                           struct error *err)
{
    evdns_set_log_fn(discard_log);
    if (!evdns_add_server_port_with_base(base, fd, 0, on_request, service))
        return error_set(err, "cannot serve the sandbox's look-ups");
    return 0;
}
