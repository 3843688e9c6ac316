#include "confined/egress/egress.h"

#include <stdio.h>

void reporter_init(struct reporter *reporter, int fd)
{
    /* `recent` is left alone, so that its pages cost nothing until they are used. */
    reporter->fd = fd;
    reporter->paid_until = 0;
    reporter->distinct = 0;
    pthread_mutex_init(&reporter->lock, NULL);
}

void reporter_send(struct reporter *reporter, int64_t now, enum egress_outcome outcome,
                   const char *host, uint16_t port)
{
    struct egress_event event = { .outcome = outcome, .port = port };
    snprintf(event.host, sizeof(event.host), "%s", host);
    reporter_send_event(reporter, now, &event);
}

void reporter_send_event(struct reporter *reporter, int64_t now, const struct egress_event *event)
{
    struct error ignored;
    if (reporter->fd < 0)
        return;

    pthread_mutex_lock(&reporter->lock);
    struct sent_event *last = NULL;
    for (size_t i = 0; !last && i < LESSER(reporter->distinct, COUNT_OF(reporter->recent)); i++) {
        const struct egress_event *sent = &reporter->recent[i].event;
        if (sent->outcome == event->outcome && sent->port == event->port &&
            strcmp(sent->host, event->host) == 0 && strcmp(sent->request, event->request) == 0)
            last = &reporter->recent[i];
    }

    bool denial = event->outcome != EGRESS_CONNECTED;
    int64_t spent = (reporter->paid_until - now + REPORTER_INTERVAL - 1) / REPORTER_INTERVAL;
    bool is_due = spent < (denial ? REPORTER_BURST : REPORTER_BURST / 2);
    if (last)
        is_due =
            spent < REPORTER_BURST / 4 && now - last->when >= (denial ? REPORTER_QUIET : MINUTES);
    /* A pipe takes a bundle of this size whole, or not at all. */
    if (is_due && channel_send(reporter->fd, MSG(egress_event, event), 0, &ignored) == 0) {
        if (!last)
            last = &reporter->recent[reporter->distinct++ % COUNT_OF(reporter->recent)];
        *last = (struct sent_event){ *event, now };
        reporter->paid_until = GREATER(reporter->paid_until, now) + REPORTER_INTERVAL;
    }
    pthread_mutex_unlock(&reporter->lock);
}
