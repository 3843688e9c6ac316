/* world.h: a child process with a network and resolver files of its own, and a sandbox's network
 * inside that. Nothing in it can reach the real network.
 *
 * 203.0.113.0/24 stands in for the internet, except that 203.0.113.1 is the host's own address. The
 * name server is 127.0.0.1, where nothing listens unless the test does. */
#pragma once

#include "unit.h"

#define WORLD_HOSTS                                                                                \
    "203.0.113.5 api.test\n"                                                                       \
    "203.0.113.6 two.test\n"                                                                       \
    "203.0.113.7 two.test\n"                                                                       \
    "203.0.113.1 own.test\n"                                                                       \
    "127.0.0.1 private.test\n"

enum side { OUTSIDE, INSIDE };

/* Skips the test where there are no user namespaces. */
void world_run(void (*body)(void));

#define WORLD_TEST(name)                                                                           \
    static void name##_body(void);                                                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        world_run(name##_body);                                                                    \
    }                                                                                              \
    static void name##_body(void)

int world_sandbox(void); /* its network namespace */

/* These sockets block, but fail the test before long. They close with the world. */
int world_serve(enum side side, int type, const char *address, uint16_t port);
int world_connect(enum side side, int type, const char *address, uint16_t port);
int world_accept(int listener);
bool world_refuses(enum side side, const char *address, uint16_t port);
