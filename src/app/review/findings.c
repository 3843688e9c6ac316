#include "app/review/proposal.h"

#include "app/plugin/plugin.h"
#include "base/path.h"
#include "trusted/inspect/inspector.h"

static const struct pin *accepted_of(const struct proposal *p)
{
    static const struct pin nothing;
    return p->state.accepted ? p->state.accepted : &nothing;
}

static bool is_served_whole(const struct pin *pin, const struct item *item)
{
    return !item->quarantined && !settings_bare(&pin->settings, item->kind, item->name);
}

static bool has_id(const lint_findings *findings, const char *id)
{
    EACH(finding, *findings)
        if (strcmp(finding->id, id) == 0)
            return true;
    return false;
}

/* A note that was served does not vouch for the same sentence where it calls for quarantine. */
static bool covers(const lint_findings *findings, const struct lint_finding *other)
{
    EACH(finding, *findings)
        if (strcmp(finding->id, other->id) == 0 &&
            (finding->level == LINT_QUARANTINE || other->level == LINT_NOTE))
            return true;
    return false;
}

/* Adds what was `found` in an item, with how each finding stands to the accepted forms of that item
 * and to the item's bare signature. */
static int collect_item(struct arena *arena, struct inspector *linter, struct proposal *p,
                        const struct item *item, const lint_findings *found, struct error *err)
{
    const struct pin *old = accepted_of(p);
    struct catalog forms = catalog_forms(&old->words.catalog, item->kind, item->name);
    lint_findings *in_forms;
    lint_findings known = { 0 };
    lint_findings served = { 0 };
    if (inspect_items(linter, arena, &forms, &in_forms, err) < 0)
        return -1;
    for (size_t i = 0; i < forms.len; i++)
        EACH(f, in_forms[i]) {
            VEC_ADD(arena, &known, *f);
            if (is_served_whole(old, &forms.at[i]))
                VEC_ADD(arena, &served, *f);
        }

    struct item bare = *item;
    lint_findings *in_signature = &(lint_findings){ 0 };
    bare.definition = item_bare(arena, item);
    if (bare.definition &&
        inspect_items(linter, arena, &(struct catalog){ &bare, 1, 1 }, &in_signature, err) < 0)
        return -1;

    EACH(f, *found)
        VEC_ADD(arena, &p->findings,
                { .lint = *f,
                  .item = *item,
                  .is_new = !covers(&known, f),
                  .was_served = covers(&served, f),
                  .in_signature = item->kind == ITEM_INSTRUCTIONS || item->kind == ITEM_SKILL ||
                                  has_id(in_signature, f->id) });
    /* Taking the prose away can leave a name to stand alone. */
    EACH(f, *in_signature)
        if (!has_id(found, f->id))
            VEC_ADD(arena, &p->findings,
                    { .lint = *f, .item = *item, .is_new = true, .in_signature = true });
    return 0;
}

static int lint_stored_skill(struct arena *arena, struct inspector *linter,
                             const struct places *places, const struct pin *pin, lint_findings *out,
                             struct error *err)
{
    const struct digest *digest = &pin_skill_root(pin)->tree;
    struct tree files;
    if (store_manifest(arena, places, digest, &files, err) < 0)
        return -1;
    EACH(entry, files) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str text;
        bool is_command = pin->kind == SUBJECT_PLUGIN && path_below(entry->path, "commands");
        if (!skill_is_prose(entry->path) && !(is_command && str_ends(str_of(entry->path), ".toml")))
            continue;
        /* A model reads a link under the link's name, whatever the target's is. */
        const struct tree_entry *file =
            entry->link ? tree_follow(&scratch, &files, entry->path) : entry;
        if (!file)
            continue;
        if (store_read(&scratch, places, digest, file, &text, err) < 0)
            return -1;
        if (inspect_prose(linter, arena, entry->path, text, out, err) < 0)
            return -1;
    }
    EACH(part, pin->plugin.parts)
        if (part->kind == PART_PROMPT &&
            inspect_prose(linter, arena, part->file, str_of(part->what), out, err) < 0)
            return -1;
    return 0;
}

static int collect_skill(struct arena *arena, struct inspector *linter, struct proposal *p,
                         struct error *err)
{
    const struct places *places = p->subject->places;
    lint_findings found = { 0 };
    lint_findings served = { 0 };
    struct error ignored;
    if (lint_stored_skill(arena, linter, places, p->pin, &found, err) < 0)
        return -1;
    /* If the accepted files cannot be linted, every finding counts as new. */
    if (found.len && p->state.accepted &&
        lint_stored_skill(arena, linter, places, p->state.accepted, &served, &ignored) < 0)
        served.len = 0;
    EACH(f, found) {
        bool lost_waiver = lint_is_waived(accepted_of(p)->settings.waived.at, f) &&
                           !lint_is_waived(p->pin->settings.waived.at, f);
        bool is_settled = covers(&served, f) && !lost_waiver;
        VEC_ADD(arena, &p->findings,
                { .lint = *f, .is_new = !is_settled, .was_served = is_settled });
    }
    return 0;
}

/* A waiver ends with its sentence. */
static int drop_spent_waivers(struct arena *arena, struct inspector *linter, struct proposal *p,
                              struct error *err)
{
    struct strv *waived = &p->pin->settings.waived;
    struct catalog others = { 0 };
    lint_findings *in_others;
    if (!waived->len)
        return 0;
    EACH(item, p->pin->words.catalog)
        if (!catalog_match(&p->linted_items, item))
            VEC_ADD(arena, &others, *item);
    if (inspect_items(linter, arena, &others, &in_others, err) < 0)
        return -1;

    struct strv kept = { 0 };
    EACH(id, *waived) {
        bool is_present = false;
        EACH(finding, p->findings)
            is_present |= lint_is_waived(WORDS(*id), &finding->lint);
        for (size_t i = 0; i < others.len; i++)
            EACH(finding, in_others[i])
                is_present |= lint_is_waived(WORDS(*id), finding);
        if (is_present)
            strv_add(arena, &kept, *id);
    }
    *waived = kept;
    return 0;
}

/* A shared pin does not have the waivers of the local one that it replaces. */
static bool keeps_waivers(const struct proposal *p)
{
    EACH(id, accepted_of(p)->settings.waived)
        if (!strv_has(&p->pin->settings.waived, *id))
            return false;
    return true;
}

/* A skill that is not accepted is shown before it is stored, and linted when it is approved. */
static bool has_files_to_lint(struct arena *arena, const struct proposal *p)
{
    struct tree stored;
    struct error ignored;
    if (!pin_is_folder(p->pin))
        return false;
    if (p->state.accepted && pin_same_code(p->state.accepted, p->pin) &&
        json_equal(p->state.accepted->plugin.entry, p->pin->plugin.entry) && keeps_waivers(p))
        return false;
    return store_manifest(arena, p->subject->places, &pin_skill_root(p->pin)->tree, &stored,
                          &ignored) == 0;
}

/* Only a tool's name can collide, so a subject with no items reads no other pin. */
static int add_neighbours(struct arena *arena, const struct proposal *p,
                          struct lint_context *context, struct error *err)
{
    subject_list subjects;
    if (!p->pin->words.catalog.len)
        return 0;
    if (subjects_list(arena, p->subject->places, &subjects, err) < 0)
        return -1;
    EACH(subject, subjects)
        if (strcmp(subject->name, p->pin->name) != 0)
            VEC_ADD(arena, &context->neighbours, { subject->name, pin_glance(arena, subject) });
    EACH(neighbour, p->beside)
        VEC_ADD(arena, &context->neighbours, *neighbour);
    return 0;
}

static int collect_all(struct arena *arena, const struct limits *limits,
                       const struct lint_options *options, struct proposal *p, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_INSPECTOR struct inspector linter = { 0 };
    bool has_files = has_files_to_lint(arena, p);
    bool changed = has_files;
    lint_findings *found;
    if (!has_files && !p->linted_items.len)
        return 0;

    struct policy policy;
    if (policy_read(&scratch, p->subject->places, &policy, err) < 0)
        return -1;

    struct lint_context context = policy_lint_context(&scratch, &policy, options);
    context.name = p->pin->name;
    context.own = &p->pin->words.catalog;
    if (add_neighbours(&scratch, p, &context, err) < 0)
        return -1;
    if (inspector_for_lint(&scratch, limits, &context, &linter, err) < 0)
        return -1;

    if (has_files && collect_skill(arena, &linter, p, err) < 0)
        return -1;
    if (inspect_items(&linter, arena, &p->linted_items, &found, err) < 0)
        return -1;
    for (size_t i = 0; i < p->linted_items.len; i++) {
        const struct item *item = &p->linted_items.at[i];
        if (found[i].len && collect_item(arena, &linter, p, item, &found[i], err) < 0)
            return -1;
        changed |= !catalog_match(&accepted_of(p)->words.catalog, item);
    }

    /* Waivers are dropped only beside another change, so that this never causes a review. */
    if (!changed || p->state.acceptance != ACCEPTED)
        return 0;
    return drop_spent_waivers(arena, &linter, p, err);
}

int findings_lint(struct arena *arena, const struct limits *limits,
                  const struct lint_options *options, struct proposal *p, struct error *err)
{
    p->findings.len = p->linted_items.len = 0;

    const struct scan_result *scan = &p->pin->skill.scan;
    unsigned undeclared = scan_result_undeclared(scan);
    EACH(use, scan->observed) {
        if (!(undeclared & CAPABILITY_BIT(use->capability)))
            continue;
        const char *text =
            str_format(arena, "uses %s (%s)", capability_name(use->capability), use->what);
        VEC_ADD(arena, &p->findings,
                { .lint = { .id = capability_use_id(arena, use),
                            .rule = "undeclared-capability",
                            .level = LINT_QUARANTINE,
                            .field = use->file,
                            .line = use->line,
                            .text = str_of(text),
                            .why = "the skill does not declare that",
                            .remedy = "mend its declaration, or waive this, which grants nothing" },
                  .capability = capability_name(use->capability),
                  .is_new = true });
    }

    EACH(item, p->pin->words.catalog) {
        const struct item *old = catalog_match(&accepted_of(p)->words.catalog, item);
        if (!old || !is_served_whole(accepted_of(p), old))
            VEC_ADD(arena, &p->linted_items, *item);
        else
            item->quarantined = false;
    }
    if (collect_all(arena, limits, options, p, err) < 0)
        return error_prefix(err, "%s", p->pin->name);
    return plugin_lint_servers(arena, limits, options, p, err);
}

/* An item that is still as it was left in quarantine comes out only by a person's act. */
static void update_quarantine(struct proposal *p, struct item *item)
{
    const struct item *old = catalog_match(&accepted_of(p)->words.catalog, item);
    bool any = false;
    bool open = false;
    EACH(finding, p->findings) {
        const struct item *in = &finding->item;
        bool is_here = in->definition && in->kind == item->kind &&
                       str_equal(in->name, item->name) && digest_match(&in->digest, &item->digest);
        if (is_here && finding->lint.level == LINT_QUARANTINE) {
            any = true;
            open |= finding->is_open;
        }
    }
    bool bare = settings_bare(&p->pin->settings, item->kind, item->name);
    if (old && bare && !old->quarantined &&
        settings_bare(&accepted_of(p)->settings, item->kind, item->name))
        item->quarantined = false;
    else
        item->quarantined = open || (old && old->quarantined && !any && !bare && !p->releases);
}

void findings_apply_settings(struct proposal *p)
{
    struct settings *settings = &p->pin->settings;
    EACH(finding, p->findings) {
        const struct item *item = &finding->item;
        bool out_of_sight =
            item->definition &&
            (settings_withhold(settings, item->kind, item->name) ||
             (settings_bare(settings, item->kind, item->name) && !finding->in_signature));
        bool counts = !finding->was_served && !out_of_sight;
        finding->is_open = counts && !lint_is_waived(settings->waived.at, &finding->lint);
        finding->is_newly_waived =
            counts && !finding->is_open &&
            !lint_is_waived(accepted_of(p)->settings.waived.at, &finding->lint);
    }
    EACH(item, p->pin->words.catalog)
        if (catalog_match(&p->linted_items, item))
            update_quarantine(p, item);
}

const struct finding *findings_first_open(const struct proposal *p, bool only_new)
{
    EACH(finding, p->findings)
        if (finding->is_open && finding->lint.level == LINT_QUARANTINE &&
            (finding->is_new || !only_new))
            return finding;
    return NULL;
}
