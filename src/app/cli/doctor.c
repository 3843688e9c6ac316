#include "app/doctor/doctor.h"
#include "app/cli/cli.h"
#include "app/report/terminal.h"

static int print_profile(struct invocation *in, struct error *err)
{
    const char *profile;
    if (in->format != FORMAT_TEXT)
        return error_set(err, "--apparmor-profile prints only text");
    if (host_apparmor_profile(in->arena, &profile, err) < 0)
        return -1;
    fputs(profile, stdout);
    return STATUS_CLEAN;
}

static int run(struct invocation *in, struct error *err)
{
    struct diagnosis diagnosis;
    if (flag_value(in, FLAG_APPARMOR_PROFILE))
        return print_profile(in, err);
    if (doctor_examine(in->arena, &in->places, &diagnosis, err) < 0)
        return -1;

    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        diagnosis_write(&w, &diagnosis);
        print_json(&w);
    } else {
        struct screen screen = terminal_screen(in->arena, stdout);
        diagnosis_show(&screen, &diagnosis);
        terminal_print(&screen, stdout);
    }
    if (diagnosis.health == HEALTH_UNPROVEN)
        return STATUS_ERROR;
    return diagnosis.health == HEALTH_HOLDS ? STATUS_CLEAN : STATUS_FINDING;
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[--apparmor-profile]",
    .summary = "try each protection on this machine, and say how to mend what is missing",
    .description =
        "Tries what a server must not be able to do: once unconfined, where it has to work, and\n"
        "once in the sandbox that a launch would get here. It aims only at files, sockets and\n"
        "processes that it sets up, and removes them. It exits with 0 if every protection holds,\n"
        "1 if one is missing, and 2 if one could not be tried.",
    .example = "pinlatch doctor --format json",
    .flags = FLAGS(FLAG_FORMAT, FLAG_APPARMOR_PROFILE),
    .run = run,
};
