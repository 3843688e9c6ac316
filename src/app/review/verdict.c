#include "app/review/verdict.h"

#include <time.h>

#include "app/app.h"
#include "app/review/notes.h"
#include "base/file.h"
#include "base/hashmap.h"
#include "core/source/version.h"
#include "trusted/state/store.h"

#define HOUR ((int64_t)3600)
#define DAY (24 * HOUR)
#define RECENT (3 * DAY)

static const char *age_text(struct arena *arena, int64_t seconds)
{
    static const struct {
        int64_t from, unit;
        const char *name;
    } units[] = { { 730 * DAY, 365 * DAY, "year" },
                  { RECENT, DAY, "day" },
                  { HOUR, HOUR, "hour" },
                  { 0, 60, "minute" } };
    size_t i = 0;
    while (seconds < units[i].from)
        i++;
    size_t count = (size_t)(seconds / units[i].unit);
    return str_format(arena, "%zu %s%s", count, units[i].name, plural(count));
}

bool release_age_of(struct arena *arena, const struct places *places, const struct pin *pin,
                    struct release_age *out)
{
    struct package own;
    if (!pin_own_package(arena, pin, &own) || !*own.version)
        return false;
    *out = (struct release_age){ .release = release_find(arena, places, &own) };
    if (out->release.published) {
        int64_t seconds = GREATER(time(NULL) - out->release.published / 1000000, 0);
        out->text = age_text(arena, seconds);
        out->is_recent = seconds < RECENT;
    }
    return true;
}

/* npm lists a package by where it lies, and may move it without changing it. */
static struct str package_name(const struct json *package)
{
    struct str name = package->key;
    for (const char *at; (at = str_find(name, STR("node_modules/")));)
        name = str_from(name, (size_t)(at - name.ptr) + strlen("node_modules/"));
    return name;
}

static const char *package_release(struct arena *arena, const struct json *package)
{
    return str_format(arena, "%.*s %.*s", STR_ARG(package_name(package)),
                      STR_ARG(json_string(json_get(package, "version"))));
}

/* What one side of a comparison has, under a package's name and under its release. */
enum { IS_PRESENT = 1, HAS_SCRIPT = 2 };

static struct hashmap index_packages(struct arena *arena, const struct frozen *frozen)
{
    struct hashmap index = { .arena = arena };
    JSON_EACH(package, frozen->packages) {
        size_t marks =
            IS_PRESENT | (json_is_true(json_get(package, "hasInstallScript")) ? HAS_SCRIPT : 0);
        *hashmap_at(&index, package_name(package)) |= marks;
        *hashmap_at(&index, str_of(package_release(arena, package))) |= marks;
    }
    return index;
}

static void add_packages(struct arena *arena, const struct frozen *had, const struct frozen *has,
                         struct verdict *v)
{
    struct hashmap before = index_packages(arena, had);
    struct hashmap after = index_packages(arena, has);
    struct hashmap counted = { .arena = arena };
    JSON_EACH(package, has->packages) {
        struct str name = package_name(package);
        const char *release = package_release(arena, package);
        size_t was = hashmap_get(&before, name);
        bool is_same = hashmap_get(&before, str_of(release));
        if ((*hashmap_at(&counted, str_of(release)))++)
            continue;

        bool runs_anew = has->scripts && (!had->scripts || !is_same);
        if (hashmap_get(&after, str_of(release)) & HAS_SCRIPT &&
            (!(was & HAS_SCRIPT) || runs_anew)) {
            strv_add(arena, &v->scripts, release);
            v->scripts_run |= has->scripts;
        }
        if (str_is(name, v->package))
            continue;
        if (!was)
            strv_add(arena, &v->dependencies, release);
        v->dependencies_changed += was && !is_same;
    }
    JSON_EACH(package, had->packages)
        v->dependencies_removed += !(*hashmap_at(&after, package_name(package)))++;
}

static bool awaits_fetch(struct arena *arena, const struct proposal *p)
{
    return p->pin->source.origin.commit &&
           !file_exists(store_tree(arena, p->subject->places, &pin_skill_root(p->pin)->tree));
}

static void add_code(struct arena *arena, const struct proposal *p, struct verdict *v)
{
    static const struct pin nothing;
    const struct pin *old = p->state.accepted ? p->state.accepted : &nothing;
    const struct pin *new = p->pin;
    v->package_before = source_package(arena, &old->source);
    v->package = source_package(arena, &new->source);
    v->version_before = pin_version(arena, old);
    v->version = pin_version(arena, new);
    v->is_new_release = release_age_of(arena, p->subject->places, new, &v->age) &&
                        (!str_is(str_of(v->version_before), v->version) ||
                         !str_is(str_of(v->package_before), v->package));

    add_packages(arena, &old->code.frozen, &new->code.frozen, v);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        add_packages(arena, &old->skill.packages[kind].frozen, &new->skill.packages[kind].frozen,
                     v);

    if (v->is_first) {
        v->is_scanned = pin_is_folder(new);
        if (awaits_fetch(arena, p))
            v->sightings.gap = "its files have not been fetched";
        EACH(use, new->skill.scan.observed)
            VEC_ADD(arena, &v->sightings.uses, *use);
    } else if (!pin_same_code(old, new)) {
        v->is_scanned = true;
        v->sightings = p->sightings;
        if (!p->sightings.of)
            v->sightings.gap = "its code has not been fetched";
    }
}

static const char *widening_text(struct arena *arena, const struct change *change)
{
    if (change->kind == CHANGE_OF_GRANT)
        return str_dup(arena, change->name);
    if (change->action == CHANGE_ADDED && change->kind != CHANGE_OF_SETTING &&
        change->kind != CHANGE_OF_URL)
        return str_format(arena, "new %s", change_title(arena, change));
    return str_format(arena, "%s (%s)", change_title(arena, change),
                      strv_join(arena, &change->widens, "; "));
}

static void add_changes(struct arena *arena, const change_list *changes, struct verdict *v)
{
    EACH(change, *changes) {
        if (change->widens.len && change->kind != CHANGE_OF_ITEM)
            strv_add(arena, &v->widens, widening_text(arena, change));
        if (change->kind == CHANGE_OF_PACKAGE && change->note)
            strv_add(arena, &v->republished, str_dup(arena, change->name));
        v->files += change->kind == CHANGE_OF_FILE;
        v->items[change->action] += change->kind == CHANGE_OF_ITEM;
    }

    /* With no earlier pin every item is new, and the headline counts them. */
    for (enum change_action action = 0; !v->is_first && action <= CHANGE_CHANGED; action++)
        EACH(change, *changes)
            if (change->widens.len && change->kind == CHANGE_OF_ITEM && change->action == action)
                strv_add(arena, &v->widens, widening_text(arena, change));
}

static void add_findings(struct arena *arena, const struct proposal *p, struct verdict *v)
{
    struct hashmap named = { .arena = arena };
    struct notes notes = proposal_notes(p);
    v->is_linted = !awaits_fetch(arena, p);
    v->notes = notes.len + notes.others;
    v->unpinnable = p->problems.len;
    EACH(finding, p->findings) {
        v->waived += finding->is_newly_waived;
        if (!finding_is_due(p, finding))
            continue;
        const struct item *item = &finding->item;
        const char *where =
            item->definition ? item_label(arena, item->kind, item->name)
                             : str_format(arena, "%s:%zu", finding->lint.field, finding->lint.line);
        const char *text = str_format(arena, "%s (%s)", where, finding->lint.rule);
        if (!(*hashmap_at(&named, str_of(text)))++)
            strv_add(arena, &v->held, text);
    }
}

struct verdict verdict_of(struct arena *arena, const struct proposal *p)
{
    struct verdict v = { .is_first = !p->state.accepted };
    add_code(arena, p, &v);
    add_changes(arena, &p->changes, &v);
    add_findings(arena, p, &v);
    if (p->unobserved)
        v.words_unknown = "the server would not run in a preview";
    return v;
}

struct verdict verdict_of_launch(struct arena *arena, const struct proposal *p,
                                 const change_list *new_code)
{
    struct verdict v = { .is_first = !p->state.accepted,
                         .words_unknown = "the new code has not been started" };
    change_list launch = { 0 };
    launch_changes(arena, p->state.accepted, p->pin, &launch);
    add_code(arena, p, &v);
    add_changes(arena, &launch, &v);
    add_changes(arena, new_code, &v);
    return v;
}
