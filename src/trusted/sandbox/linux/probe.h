/* probe.h: pinlatch as a program that tries one thing, so that `doctor` can see it stopped. */
#pragma once

#define PROBE_NAME "pinlatch-probe"

/* Any other status, a crash above all, says nothing about a protection. */
enum { PROBE_SUCCEEDED = 0, PROBE_STOPPED = 10, PROBE_UNSURE = 11 };

/* `argv` is PROBE_NAME, an attempt, its target, and perhaps "gateway" or "egress", to confine
 * itself first as that process does. Why an attempt failed goes to stderr. */
_Noreturn void probe_main(char **argv);
