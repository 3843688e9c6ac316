#include "app/clients/coverage.h"

#include "app/check/folders.h"
#include "app/clients/claude.h"
#include "app/clients/hooked.h"
#include "app/clients/wrap.h"
#include "app/plugin/installed.h"
#include "base/file.h"
#include "base/path.h"

struct covering {
    struct arena *arena;
    const struct places *places;
    struct coverage *coverage;
    struct discovery found;
    struct installed_plugins plugins;
    VEC(struct usage) pins;         /* the start of `coverage->all` */
    struct hashmap servers, skills; /* the places of the unpinned usages, from 1 */
    struct strv hook_commands;      /* of the client whose skills are being added */
};

const char *guarding_name(enum guarding guarding)
{
    static const char *const names[GUARDINGS] = { "unguarded", "checked only", "enforced" };
    return names[guarding];
}

const char *usage_kind(const struct usage *usage)
{
    if (usage->is_plugin)
        return subject_kind_name(SUBJECT_PLUGIN);
    return subject_kind_name(usage->is_skill ? SUBJECT_SKILL : SUBJECT_SERVER);
}

const char *use_name(const struct use *use)
{
    return use->is_refused ? "refused" : guarding_name(use->guarding);
}

const struct use *use_weakest(const use_list *uses, const struct client *client)
{
    const struct use *weakest = NULL;
    EACH(use, *uses)
        if (use->client == client && (!weakest || use->guarding < weakest->guarding))
            weakest = use;
    return weakest;
}

void coverage_add_pin(struct arena *arena, struct coverage *coverage, const struct subject *subject,
                      const struct pin *pin)
{
    VEC_ADD(arena, &coverage->all,
            { .subject = subject,
              .pin = pin,
              .name = subject->name,
              .is_skill = pin && pin->kind == SUBJECT_SKILL,
              .is_plugin = pin && pin->kind == SUBJECT_PLUGIN,
              .folder = pin_skill_folder(arena, subject, pin) });
}

/* A server is known by its name, and a skill by its folder. */
static struct usage *unpinned(struct covering *s, const char *name, const char *folder)
{
    size_t *place =
        folder ? hashmap_at(&s->skills, str_of(folder)) : hashmap_at(&s->servers, str_of(name));
    if (!*place) {
        VEC_ADD(s->arena, &s->coverage->all,
                { .name = name, .is_skill = !!folder, .folder = folder });
        *place = s->coverage->all.len;
        s->pins.at = s->coverage->all.at;
    }
    return &s->coverage->all.at[*place - 1];
}

/* The folder of pins that a wrapped entry names; NULL if it leaves that to the usual search. */
static const char *pins_of(struct arena *arena, const struct places *places,
                           const struct entry *entry)
{
    const char *pins = entry->pins;
    struct error ignored;
    if (!pins)
        return NULL;
    if (pins[0] != '/')
        pins = path_join(arena, entry->folder ? entry->folder : places->cwd, pins);
    return path_resolve_partly(arena, pins, &pins, &ignored) < 0 ? entry->pins : pins;
}

/* Whether a wrapped entry looks in the subject's folder of pins, and in none before it that has a
 * pin of the same name. */
static bool entry_finds(struct arena *arena, const struct places *places, const struct entry *entry,
                        const struct subject *subject)
{
    struct places its = places_without_flags(arena, places);
    if (entry->pins)
        its.only_pins = pins_of(arena, places, entry);
    struct strv folders = places_pin_folders(arena, &its);
    EACH(folder, folders) {
        if (strcmp(*folder, subject->pins) == 0)
            return true;
        if (file_exists(str_format(arena, "%s/%s.json", *folder, subject->name)))
            break;
    }
    return false;
}

bool entry_serves(struct arena *arena, const struct places *places, const struct entry *entry,
                  const struct subject *subject)
{
    return str_is(str_of(entry->pin), subject->name) && entry_finds(arena, places, entry, subject);
}

bool entry_has_other_state(const struct places *places, const struct entry *entry)
{
    for (const char **word = entry->command.at; *word; word++) {
        const char *state = str_starts(str_of(*word), "--state=") ? strchr(*word, '=') + 1 : NULL;
        state = strcmp(*word, "--state") == 0 ? word[1] : state;
        if (state && strcmp(state, places->state) != 0)
            return true;
    }
    return false;
}

static bool entry_shares_state(const struct covering *s, const struct entry *entry)
{
    EACH(word, entry->command)
        if (str_starts(str_of(*word), "--state"))
            return !entry_has_other_state(s->places, entry);
    return strcmp(places_without_flags(s->arena, s->places).state, s->places->state) == 0;
}

static void add_wrapped(struct covering *s, const struct entry *entry)
{
    const char *pins = pins_of(s->arena, s->places, entry);
    struct use use = { entry->config->client, GUARDING_ENFORCED,
                       entry->pin ? "the gateway" : "serve --skills", .path = entry->config->path };
    bool found = false;
    EACH(usage, s->pins) {
        if ((entry->pin ? strcmp(entry->pin, usage->name) != 0 : !usage->is_skill) ||
            !entry_finds(s->arena, s->places, entry, usage->subject))
            continue;
        if (!entry_shares_state(s, entry)) {
            use.guarding = GUARDING_CHECKED;
            use.how = "its entry uses another state";
        }
        VEC_ADD(s->arena, &usage->uses, use);
        found = true;
    }
    if (found || !entry->pin || s->places->only_pins ||
        (pins && file_exists(str_format(s->arena, "%s/%s.json", pins, entry->pin))))
        return;
    use.how = "the gateway, which refuses it for want of a pin";
    use.is_refused = true;
    use.remedy = entry_remedy(s->arena, s->places, entry);
    struct usage *usage = unpinned(s, entry->pin, NULL);
    VEC_ADD(s->arena, &usage->uses, use);
}

static bool is_same_server(const struct usage *usage, const struct entry *entry)
{
    const struct pin *pin = usage->pin;
    if (usage->is_skill || usage->is_plugin)
        return false;
    if (strcmp(usage->name, entry->name) == 0 ||
        (pin && pin_is_remote(pin) && entry->url && strcmp(pin->source.url, entry->url) == 0))
        return true;
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv typed = pin ? source_as_typed(&scratch, &pin->source) : (struct strv){ 0 };
    return typed.len && strv_equal(&typed, &entry->command);
}

/* What a client starts by itself need not be what was pinned, so a pin earns it nothing. */
static void add_direct(struct covering *s, const struct entry *entry)
{
    struct use use = { entry->config->client, GUARDING_NONE,
                       entry->kind == ENTRY_URL ? "it connects directly"
                                                : "it starts the server directly",
                       .path = entry->config->path };
    struct usage *owner = NULL;
    EACH(usage, s->pins)
        if (is_same_server(usage, entry) && (!owner || strcmp(usage->name, entry->name) == 0))
            owner = usage;
    owner = owner ? owner : unpinned(s, entry->name, NULL);
    VEC_ADD(s->arena, &owner->uses, use);
}

/* NULL for a skill that is listed as a part of its plugin. */
static struct usage *skill_at(struct covering *s, const char *name, const char *real)
{
    struct usage *owner = NULL;
    EACH(usage, s->pins)
        if (usage->folder && path_below(real, usage->folder) &&
            (!owner || strlen(usage->folder) > strlen(owner->folder)))
            owner = usage;
    EACH(plugin, s->plugins.all)
        if (!owner && plugin->is_on && path_below(real, plugin->folder))
            return NULL;
    return owner ? owner : unpinned(s, name, real);
}

/* `gap` is why the client's hook does not hold it to the pin, or NULL. */
static void add_loaded(struct covering *s, const struct client *client, struct usage *usage,
                       const char *path, const char *gap)
{
    if (!usage)
        return;
    if (!gap)
        gap = hook_gap_in_places(s->places, &s->hook_commands,
                                 usage->subject ? usage->subject->pins
                                                : places_pin_folders(s->arena, s->places).at[0]);
    struct use use = { client, usage->subject ? GUARDING_CHECKED : GUARDING_NONE, gap,
                       .path = path };
    if (!gap) {
        use.guarding = GUARDING_ENFORCED;
        use.is_refused = !usage->subject;
        use.how = usage->subject ? "the hook" : "the hook, which refuses it for want of a pin";
    }
    VEC_ADD(s->arena, &usage->uses, use);
}

static void add_claude_skills(struct covering *s, const struct client *client)
{
    struct claude_places claude = claude_places_find(s->arena, s->places);
    const char *root = discover_root(s->arena, s->places);
    struct claude_places from_root = { s->places, root ? root : claude.project, claude.config };
    const char *gap = claude_hook_gap(s->arena, &from_root);
    if (!gap)
        s->hook_commands = hook_commands(s->arena, s->places, client, root);
    claude_skill_list skills;
    struct error err;
    if (claude_skills_list(s->arena, &from_root, &skills, &err) < 0)
        strv_add(s->arena, &s->coverage->unread, str_dup(s->arena, str_of(err.text)));
    EACH(skill, skills) {
        const char *real;
        if (path_resolve(s->arena, skill->folder, &real, &err) < 0)
            continue;
        struct usage *usage = skill_at(
            s,
            skill->plugin ? str_format(s->arena, "%s:%s", skill->plugin, skill->name) : skill->name,
            real);
        add_loaded(s, client, usage, skill->folder, gap);
    }
}

static bool is_installed(struct covering *s, const struct client *client)
{
    return client_is_installed(s->arena, s->places, &s->found, client);
}

/* Several clients read each other's folders. A client that is not installed is named only if no
 * other client reads the folder. */
static bool is_worth_naming(struct covering *s, const struct found_skill *skill)
{
    if (is_installed(s, skill->client) || (skill->client->hook && !skill->is_borrowed))
        return true;
    EACH(other, s->found.skills)
        if (other != skill && strcmp(other->path, skill->path) == 0 &&
            (other < skill || is_installed(s, other->client)))
            return false;
    return true;
}

static const char *gap_of(struct covering *s, const struct client *client)
{
    if (!client->hook)
        return "it loads the folder directly";
    const char *root = discover_root(s->arena, s->places);
    const char *why = hook_gap(s->arena, s->places, client, root).why;
    if (!why)
        s->hook_commands = hook_commands(s->arena, s->places, client, root);
    if (!why && !client->hook->is_tested)
        return "the hook is installed, but has not been tested with this client";
    return why;
}

static void add_skills(struct covering *s, const struct client *client)
{
    const char *gaps[2] = { NULL }; /* for the project's skills, and for the user's */
    bool knows_gaps = false;
    EACH(skill, s->found.skills) {
        if (skill->client != client || !is_worth_naming(s, skill))
            continue;
        if (!knows_gaps) {
            gaps[0] = gap_of(s, client);
            gaps[1] = gaps[0] ? gaps[0] : hook_gap_for_user(s->arena, s->places, client);
        }
        knows_gaps = true;
        add_loaded(s, client, skill_at(s, path_base(skill->path), skill->real), skill->path,
                   gaps[skill->scope == SCOPE_USER]);
    }
}

void coverage_find(struct arena *arena, const struct places *places, struct coverage *coverage)
{
    coverage_find_among(arena, places, discover(arena, places, SCOPE_PROJECT | SCOPE_USER),
                        coverage);
}

void coverage_find_among(struct arena *arena, const struct places *places, struct discovery found,
                         struct coverage *coverage)
{
    struct covering s = { arena,
                          places,
                          coverage,
                          found,
                          plugins_find_here(arena, places),
                          { coverage->all.at, coverage->all.len, 0 },
                          .servers.arena = arena,
                          .skills.arena = arena };
    EACH(config, s.found.configs)
        if ((*config)->error)
            strv_add_once(arena, &coverage->unread, (*config)->error);
    EACH(error, s.found.errors)
        strv_add_once(arena, &coverage->unread, *error);
    EACH(client, all_clients) {
        EACH(entry, s.found.entries)
            if (entry->config->client == client && !entry->disabled && !entry->hidden_by)
                (entry->kind == ENTRY_WRAPPED ? add_wrapped : add_direct)(&s, entry);
        (client == CLAUDE_CODE ? add_claude_skills : add_skills)(&s, client);
    }
    plugins_cover(arena, &s.plugins, coverage);
}
