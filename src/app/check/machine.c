#include "app/check/machine.h"

#include <errno.h>
#include <sys/stat.h>

#include "app/check/folders.h"
#include "app/check/projects.h"
#include "app/clients/coverage.h"
#include "app/clients/variables.h"
#include "base/file.h"
#include "base/path.h"

struct sweep {
    struct arena *arena;
    const struct limits *limits;
    struct machine_check *out;
    struct read_configs read;
    struct hashmap said;   /* what is the user's own is met again in every project */
    struct hashmap hashed; /* for fault_of(), by pin file */

    /* For the folder at hand. */
    struct arena *scratch;
    const struct places *places;
    const char *project;
};

static bool is_news(struct sweep *s, const char *text)
{
    if (hashmap_get(&s->said, str_of(text)))
        return false;
    *hashmap_at(&s->said, str_copy(s->arena, str_of(text))) = 1;
    return true;
}

static void note(struct sweep *s, struct strv *list, const char *text)
{
    if (is_news(s, text))
        strv_add(s->arena, list, str_dup(s->arena, str_of(text)));
}

static void add(struct sweep *s, enum machine_rule rule, const struct usage *usage,
                const struct use *use, const char *why)
{
    if (!is_news(s, str_format(s->scratch, "%d %s %zu %s%s %s", rule, use->client->name,
                               strlen(use->path), use->path, usage->name, why)))
        return;
    VEC_ADD(s->arena, &s->out->findings,
            { rule, str_dup(s->arena, str_of(usage->name)), usage_kind(usage), use->client,
              str_dup(s->arena, str_of(use->path)), s->project, str_dup(s->arena, str_of(why)) });
    s->out->errors += rule != MACHINE_CHECKED_ONLY;
}

/* Discovery takes a file in a folder that cannot be entered as absent. */
static void note_closed_folders(struct sweep *s)
{
    EACH(client, all_clients) {
        const char *const *const lists[] = { client->configs, client->skills };
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            for (const char *const *pattern = lists[i]; pattern && *pattern; pattern++) {
                const char *path = client_path(s->scratch, *pattern, s->places->home, s->project);
                struct stat st;
                if (path && stat(path, &st) < 0 && errno != ENOENT && errno != ENOTDIR)
                    note(s, &s->out->unread,
                         str_format(s->scratch, "cannot look for %s: %s", path, strerror(errno)));
            }
        }
    }
}

/* An entry may serve a pin from a folder that a name would not be looked for in. */
static void add_served(struct sweep *s, const struct entry *entry, subject_list *subjects)
{
    struct subject subject;
    struct error ignored; /* then the gate finds no pin either */
    const char *pins;
    if (!entry->pin || !entry->pins)
        return;
    EACH(known, *subjects)
        if (entry_serves(s->scratch, s->places, entry, known))
            return;
    pins = path_from(s->scratch, entry->folder ? entry->folder : s->places->cwd, entry->pins);
    if (path_resolve(s->scratch, pins, &pins, &ignored) == 0 &&
        subject_place(s->scratch, places_with_pins(s->scratch, s->places, pins), entry->pin,
                      &subject, &ignored) == 0 &&
        file_exists(subject.pin_path))
        VEC_ADD(s->scratch, subjects, subject);
}

/* A project that brings its own program named pinlatch, or its own state, could have accepted
 * anything. Returns why a wrapped entry might not reach the user's gate, or NULL. */
static const char *detour_of(struct sweep *s, const struct entry *entry)
{
    const char *program = entry->command.at[0];
    const char *project = entry->config->folder;
    if (!project)
        return NULL;
    if (strcmp(program, "pinlatch") != 0 && !path_is_outside_project(program, project))
        return str_format(s->scratch, "it starts %s, which need not be the installed pinlatch",
                          program);
    return entry_has_other_state(s->places, entry)
               ? "it chooses another state, and so what counts as accepted"
               : NULL;
}

/* Why a skill that no hook holds is not what was approved, or NULL. The user's own skills are met
 * in every project, and are hashed only once. */
static const char *fault_of(struct sweep *s, const struct usage *usage,
                            const struct pin_state *state)
{
    enum { UNKNOWN, SAME, CHANGED };
    struct error ignored;
    if (!state || state->acceptance != ACCEPTED)
        return "its pin is not accepted";
    size_t *found = hashmap_at(&s->hashed, str_copy(s->arena, str_of(usage->subject->pin_path)));
    if (*found == UNKNOWN)
        *found =
            pin_check_source(usage->subject, usage->pin, s->limits, &ignored) < 0 ? CHANGED : SAME;
    return *found == CHANGED ? "it differs from its pin" : NULL;
}

/* `state` is NULL if there is no pin, or if that cannot be read. */
static void judge(struct sweep *s, const struct usage *usage, const struct pin_state *state)
{
    const char *forbidden = state ? state->forbidden : NULL;
    EACH(use, usage->uses) {
        if (forbidden)
            add(s, state->is_revoked ? MACHINE_REVOKED : MACHINE_FORBIDDEN, usage, use, forbidden);
        if (use->guarding == GUARDING_NONE)
            add(s, MACHINE_UNGUARDED, usage, use, use->how);
        /* A server's entry with another state is for detour_of() to judge. */
        if (use->guarding != GUARDING_CHECKED || !usage->is_skill)
            continue;
        const char *fault = fault_of(s, usage, state);
        if (fault)
            add(s, MACHINE_UNGUARDED, usage, use,
                str_format(s->scratch, "%s, and %s", fault, use->how));
        else if (!forbidden)
            add(s, MACHINE_CHECKED_ONLY, usage, use, use->how);
    }
}

/* Notes the configs and their detours. Returns the pins that bear on them. */
static subject_list go_through(struct sweep *s, struct discovery found)
{
    subject_list subjects;
    struct error why;
    if (subjects_list(s->scratch, s->places, &subjects, &why) < 0)
        note(s, &s->out->unread, why.text);
    EACH(config, found.configs)
        if (!(*config)->error)
            note(s, &s->out->configs, (*config)->path);
    EACH(entry, found.entries) {
        if (entry->kind != ENTRY_WRAPPED || entry->disabled || entry->hidden_by)
            continue;
        const char *detour = detour_of(s, entry);
        if (detour)
            add(s, MACHINE_UNGUARDED, &(struct usage){ .name = entry->name },
                &(struct use){ entry->config->client, .path = entry->config->path }, detour);
        add_served(s, entry, &subjects);
    }
    return subjects;
}

/* Looks at what a client would load in `project`, or with NULL in the home. */
static void sweep_folder(struct sweep *s, const struct places *places, const char *project)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct places there = *places;
    struct coverage coverage = { 0 };
    VEC(const struct pin_state *) states = { 0 };
    there.cwd = project ? project : places->home;
    there.only_pins = NULL;
    s->scratch = &scratch;
    s->places = &there;
    s->project = project;

    note_closed_folders(s);
    struct discovery found = discover_again(&scratch, &there, &s->read);
    subject_list subjects = go_through(s, found);
    EACH(subject, subjects) {
        struct pin_state *state = ARENA_NEW(&scratch, struct pin_state);
        const struct pin *pin = NULL;
        struct error why;
        if (pin_state_read(&scratch, subject, state, &why) < 0)
            note(s, &s->out->unread, why.text);
        else
            pin = state->acceptance == ACCEPTED ? state->accepted : state->file;
        VEC_ADD(&scratch, &states, pin ? state : NULL);
        coverage_add_pin(&scratch, &coverage, subject, pin);
    }
    coverage_find_among(&scratch, &there, found, &coverage);
    EACH(text, coverage.unread)
        note(s, &s->out->unread, *text);
    for (size_t i = 0; i < coverage.all.len; i++)
        judge(s, &coverage.all.at[i], i < states.len ? states.at[i] : NULL);
    s->scratch = NULL;
    s->places = NULL;
}

int check_machine(struct arena *arena, const struct places *places, const struct limits *limits,
                  struct machine_check *out, struct error *err)
{
    struct sweep s = { arena,
                       limits,
                       .out = out,
                       .read.places.arena = arena,
                       .said.arena = arena,
                       .hashed.arena = arena };
    struct holdings holdings;
    struct strv unread = { 0 };
    if (holdings_everywhere(arena, places, &(struct strv){ 0 }, &holdings, err) < 0)
        return -1;
    *out = (struct machine_check){ holdings.user, holdings.host,
                                   .projects = projects_known(arena, places, &holdings, &unread) };
    strv_remove(&out->projects, places->home);
    EACH(text, unread)
        note(&s, &out->unread, *text);
    EACH(holding, holdings.all)
        if (!holding->pin)
            note(&s, &out->unread, holding->error);
    sweep_folder(&s, places, NULL);
    EACH(project, out->projects)
        sweep_folder(&s, places, *project);
    if (out->errors)
        return STATUS_FINDING;
    return out->unread.len ? STATUS_ERROR : STATUS_CLEAN;
}
