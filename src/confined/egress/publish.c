/* pinlatch-publish is egress turned round. It lives in the sandbox's network, is handed listeners
 * on the host's loopback, and has a route to `localhost` for each. So it can connect to nothing on
 * the host. */
#include <errno.h>
#include <poll.h>

#include "confined/egress/egress.h"
#include "core/message/role.h"

static struct relay relay;

static int prepare_publisher(struct role_start *start, struct error *err)
{
    if (relay_map_meter(&start->fds.at[PUBLISH_FD_METER], &relay.meter, err) < 0)
        return -1;
    if (os_join_network(start->fds.at[PUBLISH_FD_NETWORK]) < 0)
        return error_errno(err, "cannot join the sandbox's network");
    return relay_prepare(err);
}

static int run_publisher(struct role_start *start, struct error *err)
{
    VEC(struct pollfd) waits = { 0 };
    relay_init(&relay, start->arena, start->setup, -1);
    VEC_ADD(start->arena, &waits, { start->channel, POLLIN, 0 });
    for (size_t i = PUBLISH_FD_LISTENERS; i < start->fds.len; i++)
        VEC_ADD(start->arena, &waits, { start->fds.at[i], POLLIN, 0 });

    while (poll(waits.at, waits.len, -1) >= 0 || errno == EINTR) {
        /* Joining a namespace can cancel the signal that ends a worker with its parent. */
        if (waits.at[0].revents)
            return 0;
        EACH(listener, waits)
            if (listener->revents)
                relay_carry(&relay,
                            accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    }
    return error_errno(err, "cannot wait for connections");
}

const struct role publish_role = { "publish", CONFINE_NETWORK, &egress_config_shape,
                                   prepare_publisher, .run = run_publisher };
