#include <errno.h>
#include <stdio.h>

#include "app/cli/cli.h"
#include "app/clients/unwrap.h"
#include "base/file.h"
#include "base/text.h"
#include "trusted/evidence/evidence.h"
#include "trusted/state/accept.h"
#include "trusted/state/home.h"
#include "trusted/state/store.h"

/* A pin whose file was deleted by hand is still accepted, and must be removable too. */
static int find(const struct invocation *in, struct subject *out, struct error *err)
{
    struct error ignored;
    const char *name = in->operands.at[0];
    if (subject_find(in->arena, &in->places, name, out, err) == 0)
        return 0;
    return err->reason == ERR_NO_PIN &&
                   subject_place(in->arena, &in->places, name, out, &ignored) == 0 &&
                   !pin_is_forgotten(out)
               ? 0
               : -1;
}

/* Taking trust away must work on a full disk, so the record is not a condition of it. */
static void record_removal(const struct subject *subject)
{
    struct evidence log;
    struct error ignored;
    if (evidence_open(&log, subject, "remove", &ignored) < 0)
        return;
    json_put_text(evidence_begin(&log, "pin.removal", CHANNEL_SELF_REPORT, 0), "path",
                  subject->pin_path);
    evidence_end(&log);
    evidence_seal(&log, "ok");
}

static void name_lost_output(const struct invocation *in, const struct subject *subject)
{
    struct discovery found = discover(in->arena, &in->places, SCOPE_PROJECT | SCOPE_USER);
    EACH(entry, found.entries)
        if (str_is(str_of(entry->pin), subject->name) &&
            (!entry->pins || strcmp(entry->pins, subject->pins) == 0))
            printf("%s still starts it; %s.\n",
                   text_escaped(in->arena, str_of(entry->config->path)),
                   text_escaped(in->arena, str_of(entry_remedy(in->arena, &in->places, entry))));
}

static int run(struct invocation *in, struct error *err)
{
    struct subject subject;
    const char *kept_home;
    if (find(in, &subject, err) < 0)
        return -1;
    AUTO_CLOSE int lock = pin_lock(&subject, err);
    if (lock < 0 || pin_remove(in->arena, &subject, &kept_home, err) < 0)
        return error_prefix(err, "%s", subject.name);
    record_removal(&subject);
    store_collect(&in->places);
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "name", subject.name);
        json_put_text(&w, "status", "removed");
        json_put_text(&w, "path", subject.pin_path);
        if (kept_home)
            json_put_text(&w, "kept_home", kept_home);
        json_close(&w, '}');
        print_json(&w);
    } else {
        printf("Removed %s.\n", subject.name);
        if (kept_home)
            printf("Its private home held files, which are kept for %d days in %s\n",
                   HOME_KEPT_DAYS, text_escaped(in->arena, str_of(kept_home)));
        name_lost_output(in, &subject);
    }
    return STATUS_CLEAN;
}

const struct command remove_command = {
    .name = "remove",
    .usage = "NAME",
    .summary = "delete a pin and forget its approvals",
    .description =
        "Deletes the pin file and forgets every approval of it on this machine. A running\n"
        "gateway stops its server. The evidence log is kept, and so for 30 days are any files\n"
        "in its private home.",
    .example = "pinlatch remove notes",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_FORMAT, FLAG_YES),
    .run = run,
};
