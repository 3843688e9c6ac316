/* left/ owns the search of a script's output for the files that it left in its sandbox. */
#include "confined/roles.h"
#include "core/message/watch.h"

static int run_left(struct role_start *start, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    const struct left_search *search = start->setup;
    struct left_named named = { left_files_named(&arena, &search->files, search->text) };
    return channel_send(start->channel, MSG(left_named, &named), NEVER, err);
}

const struct role left_role = { "left", CONFINE_DESCRIPTORS, &left_search_shape, .run = run_left };
