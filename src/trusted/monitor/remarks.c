/* What a script's run was denied, and what stayed in its sandbox: for a person, and for a model. */
#include <stdlib.h>

#include "base/path.h"
#include "trusted/launch/offer.h"
#include "trusted/monitor/skill.h"
#include "trusted/state/denied.h"

#define SHOWN_MAX 6 /* lines of each kind */
#define PATIENCE (10 * SECONDS)

static const char *denial_words(struct arena *arena, const struct denial *denial)
{
    if (denial->kind == GRANT_EXEC)
        return "it may not start other programs";
    if (denial->kind == GRANT_NET || denial->kind == GRANT_REQUEST)
        return str_format(arena, "it was denied %s", denial->value);
    return str_format(arena, "it cannot %s %s", denial->kind == GRANT_READ ? "see" : "write",
                      denial->value);
}

static const char *offer_words(struct arena *arena, const char *name,
                               const struct grant_offer *offer)
{
    const struct denial *first = offer->mends.at;
    const char *what = denial_words(arena, first);
    if (offer->mends.len > 1)
        what = str_format(arena, "%s, and %zu more", what, offer->mends.len - 1);
    /* These have only private addresses, which the grant of a name does not reach. */
    bool is_private = first->kind == GRANT_NET &&
                      (strstr(first->value, ".internal:") || strstr(first->value, ".local:"));
    if (is_private || offer->obstacle == OBSTACLE_UNGRANTABLE)
        return what;
    if (offer->obstacle)
        return str_format(arena, "%s; %s", what, offer_caveat(arena, offer));
    /* An agent reads these lines too, and would run the command. */
    if (offer->denial.sensitive)
        return str_format(arena, "%s; that is sensitive, so look first: pinlatch diff %s", what,
                          name);
    return str_format(arena, "%s; to allow that: pinlatch approve %s %s", what, name,
                      offer_flag(arena, offer));
}

static void remark_on_denials(struct arena *arena, const struct pin *pin, struct process *process,
                              struct run *run)
{
    const struct subject *subject = process->launch->subject;
    unsigned sorts = process_denied_since(process, 0);
    denial_list mendable = process_mendable_since(arena, process, 0);
    struct denial settings = { GRANT_READ, process->denials.git_settings, .count = 1 };
    if (run->status && !sorts && settings.value && denied_describe(arena, subject, &settings)) {
        denied_keep(subject, &settings);
        VEC_ADD(arena, &mendable, settings);
        sorts = DENIED_READ;
    }
    if (!sorts)
        return;
    strv_add(arena, &run->notes, denial_note(arena, "skill", pin->name, sorts));

    struct strv lines = { 0 };
    offer_list offers = offers_gather(arena, subject, pin, &mendable);
    EACH(offer, offers)
        strv_add(arena, &lines, offer_words(arena, pin->name, offer));
    EACH(seen, process->denials.seen)
        if (!seen->is_mendable && !seen->is_replaced)
            strv_add(arena, &lines, denial_words(arena, &seen->denial));
    for (size_t i = 0; i < LESSER(lines.len, (size_t)SHOWN_MAX); i++)
        strv_add(arena, &run->hints, lines.at[i]);
    if (lines.len > SHOWN_MAX)
        strv_add(arena, &run->hints,
                 str_format(arena, "it was denied more: pinlatch diff %s", pin->name));
    if (offers_are_personal(subject, &offers))
        strv_add(arena, &run->hints, PERSONAL_ADVICE);
}

/* If the worker fails, nothing is named. */
static struct strv named_in(struct arena *arena, const struct left_search *search)
{
    struct worker_plan plan = { "left", MSG(left_search, search), .memory = 64 * MIB,
                                .processor = PATIENCE };
    struct worker worker = { 0 };
    struct left_named named = { 0 };
    struct strv known = { 0 };
    struct error ignored;
    if (worker_start(&worker, &plan, &ignored) < 0 ||
        worker_receive(&worker, arena, MSG(left_named, &named), clock_now() + PATIENCE, &ignored) <
            0)
        named.paths.len = 0;
    worker_stop(&worker);
    EACH(path, search->files.paths)
        if (strv_has(&named.paths, *path))
            strv_add(arena, &known, *path);
    return known;
}

static void remark_on_left_files(struct arena *arena, const struct pin *pin,
                                 struct process *process, struct str output, struct run *run)
{
    struct left_search search = { .files = process_take_left_files(arena, process) };
    struct buf text = { .arena = arena };
    if (!search.files.paths.len)
        return;
    buf_printf(&text, "%s\n", strv_join(arena, &run->arguments, "\n"));
    buf_add(&text, output);
    search.text = buf_str(&text);
    struct strv named = named_in(arena, &search);
    if (named.len)
        strv_add(arena, &run->notes,
                 left_files_note(arena, "skill", pin->name, &search.files, &named));

    for (size_t i = 0; i < LESSER(named.len, (size_t)SHOWN_MAX); i++) {
        const char *in_home = path_below(named.at[i], search.files.home);
        const char *fate = "and is gone";
        if (in_home)
            fate = str_format(arena, "at %s", path_join(arena, search.files.private_home, in_home));
        strv_add(
            arena, &run->hints,
            str_format(arena, "what it wrote to %s stayed in its sandbox, %s", named.at[i], fate));
    }
}

/* The kernel cannot see a variable being missed, but the scan saw the script read it. */
static void remark_on_variables(struct arena *arena, const struct pin *pin, struct run *run)
{
    EACH(use, pin->skill.scan.observed) {
        struct str name = str_of(use->what);
        if (use->capability != CAPABILITY_ENV || !getenv(name.ptr) || is_loader_variable(name))
            continue;
        if (!grants_variable(&pin->grants, name) && !grants_secret(&pin->grants, name) &&
            !word_in(name, "HOME PATH USER TMPDIR LANG"))
            strv_add_once(
                arena, &run->hints,
                str_format(arena, "it is not given %s; to allow that: pinlatch approve %s --env %s",
                           name.ptr, pin->name, name.ptr));
    }
}

void run_remark(struct arena *arena, const struct pin *pin, struct process *process,
                struct str output, struct run *run)
{
    if (!process_is_confined(process))
        return;
    remark_on_denials(arena, pin, process, run);
    remark_on_left_files(arena, pin, process, output, run);
    if (run->status)
        remark_on_variables(arena, pin, run);
}
