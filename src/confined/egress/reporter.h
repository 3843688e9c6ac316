/* reporter.h: sends events to the monitor, from any thread, without blocking or flooding it. */
#pragma once

#include <pthread.h>

#include "core/message/egress.h"

#define REPORTER_BURST 200   /* events at once; a pipe holds that many */
#define REPORTER_INTERVAL 50 /* milliseconds for each event beyond those */
#define REPORTER_QUIET 100   /* milliseconds before the same denial is sent again */

struct sent_event {
    struct egress_event event;
    int64_t when;
};

struct reporter {
    int fd; /* a non-blocking pipe */
    pthread_mutex_t lock;
    int64_t paid_until; /* each event moves this on by the interval */
    struct sent_event recent[256];
    size_t distinct; /* how many have passed through `recent` */
};

void reporter_init(struct reporter *reporter, int fd);

/* Repeats and successes may spend only part of the burst, which keeps room for new denials. */
void reporter_send(struct reporter *reporter, int64_t now, enum egress_outcome outcome,
                   const char *host, uint16_t port);
