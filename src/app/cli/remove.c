#include "app/cli/cli.h"
#include "app/clients/wrap.h"
#include "app/review/review.h"
#include "base/text.h"
#include "trusted/state/subject_data.h"

static int run(struct invocation *in, struct error *err)
{
    struct arena *arena = in->arena;
    struct subject subject;
    const char *kept_home;
    if (review_remove(arena, &in->places, in->operands.at[0], &subject, &kept_home, err) < 0)
        return -1;

    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "name", subject.name);
        json_put_text(&w, "status", "removed");
        json_put_text(&w, "path", subject.pin_path);
        if (kept_home)
            json_put_text(&w, "kept_home", kept_home);
        json_close(&w, '}');
        print_json(&w);
        return STATUS_CLEAN;
    }
    printf("Removed %s.\n", subject.name);
    if (kept_home)
        printf("Its private home held files, which are kept for %d days in %s\n", HOME_KEPT_DAYS,
               text_escaped(arena, str_of(kept_home)));
    struct discovery found = discover(arena, &in->places, SCOPE_PROJECT | SCOPE_USER);
    EACH(entry, found.entries)
        if (str_is(str_of(entry->pin), subject.name) &&
            (!entry->pins || strcmp(entry->pins, subject.pins) == 0))
            printf("%s still starts it; %s.\n", text_escaped(arena, str_of(entry->config->path)),
                   text_escaped(arena, str_of(entry_remedy(arena, &in->places, entry))));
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
