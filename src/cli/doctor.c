#include <stdio.h>

#include "cli/cli.h"
#include "launch/doctor_apparmor.h"

static int run(struct invocation *in, struct error *err)
{
    const char *profile;
    if (!flag_value(in, FLAG_APPARMOR_PROFILE))
        return error_set(err, "usage: pinlatch doctor --apparmor-profile");
    if (doctor_apparmor_profile(in->arena, &profile, err) < 0)
        return -1;
    fputs(profile, stdout);
    return STATUS_CLEAN;
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "--apparmor-profile",
    .summary = "print the AppArmor profile",
    .description = "Prints the profile that lets pinlatch make user namespaces on Ubuntu 24.04.",
    .example = "pinlatch doctor --apparmor-profile",
    .flags = FLAGS(FLAG_APPARMOR_PROFILE),
    .run = run,
};
