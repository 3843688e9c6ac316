#include "app/review/findings.h"

#include "confined/lint/lint.h"
#include "core/pin/bare.h"
#include "trusted/policy/policy.h"

static const struct pin nothing;

static const struct pin *accepted_of(const struct proposal *p)
{
    return p->state.accepted ? p->state.accepted : &nothing;
}

static bool is_served_whole(const struct pin *pin, const struct item *item)
{
    return !item->quarantined && !settings_bare(&pin->settings, item->kind, item->name);
}

static bool needs_judging(const struct proposal *p, const struct item *item)
{
    const struct item *old = catalog_match(&accepted_of(p)->words.catalog, item);
    return !old || !is_served_whole(accepted_of(p), old);
}

static int make_linter(struct arena *arena, const struct lint_allowlist *allowed,
                       const struct proposal *p, struct linter **out, struct error *err)
{
    struct lint_context *context = ARENA_NEW(arena, struct lint_context);
    struct policy policy;
    subject_list subjects;
    if (policy_read(arena, p->subject->places, &policy, err) < 0 ||
        subjects_list(arena, p->subject->places, &subjects, err) < 0)
        return -1;
    *context =
        (struct lint_context){ .name = p->pin->name,
                               .own = p->pin->kind == SUBJECT_SKILL ? NULL : &p->pin->words.catalog,
                               .allowed = policy.examples };
    strv_add_all(arena, &context->allowed.hosts, allowed->hosts.at);
    strv_add_all(arena, &context->allowed.shapes, allowed->shapes.at);
    EACH(subject, subjects)
        if (strcmp(subject->name, p->pin->name) != 0)
            VEC_ADD(arena, &context->neighbours, { subject->name, pin_glance(arena, subject) });
    if (lint_allowlist_check(&context->allowed, err) < 0)
        return -1;
    return linter_new(arena, context, out, err);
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

static void lint_bare(struct arena *arena, struct linter *linter, const struct item *item,
                      lint_findings *out)
{
    struct item bare = *item;
    if ((bare.definition = item_bare(arena, item)))
        lint_item(arena, linter, &bare, out);
}

static void collect_item(struct arena *arena, struct linter *linter, struct proposal *p,
                         const struct item *item)
{
    const struct pin *old = accepted_of(p);
    struct catalog forms = catalog_forms(&old->words.catalog, item->kind, item->name);
    lint_findings found = { 0 };
    lint_findings in_signature = { 0 };
    lint_findings known = { 0 };
    lint_findings served = { 0 };
    VEC_ADD(arena, &p->judged, *item);
    lint_item(arena, linter, item, &found);
    if (!found.len)
        return;
    lint_bare(arena, linter, item, &in_signature);
    EACH(form, forms) {
        lint_item(arena, linter, form, &known);
        if (is_served_whole(old, form))
            lint_item(arena, linter, form, &served);
    }
    EACH(f, found)
        VEC_ADD(
            arena, &p->findings,
            { .lint = *f,
              .item = *item,
              .is_new = !covers(&known, f),
              .was_served = covers(&served, f),
              .in_signature = item->kind == ITEM_INSTRUCTIONS || has_id(&in_signature, f->id) });
    /* Taking the prose away can leave a name to stand alone. */
    EACH(f, in_signature)
        if (!has_id(&found, f->id))
            VEC_ADD(arena, &p->findings,
                    { .lint = *f, .item = *item, .is_new = true, .in_signature = true });
}

static int lint_skill(struct arena *arena, struct linter *linter, const struct places *places,
                      const struct pin *pin, lint_findings *out, struct error *err)
{
    const struct digest *digest = &pin_skill_root(pin)->tree;
    struct tree files;
    if (store_manifest(arena, places, digest, &files, err) < 0)
        return -1;
    EACH(entry, files) {
        struct tree_entry file = *entry;
        struct str text;
        if (!lint_reads_file(entry->path) ||
            (entry->link && !tree_follow(arena, &files, entry->path)))
            continue;
        if (entry->link) /* a model reads it under this name, whatever the target's is */
            file = *tree_follow(arena, &files, entry->path);
        if (store_read(arena, places, digest, &file, &text, err) < 0)
            return -1;
        lint_skill_file(arena, linter, entry->path, text, out);
    }
    return 0;
}

static int collect_skill(struct arena *arena, struct linter *linter, struct proposal *p,
                         struct error *err)
{
    const struct places *places = p->subject->places;
    lint_findings found = { 0 };
    lint_findings served = { 0 };
    struct error ignored;
    if (lint_skill(arena, linter, places, p->pin, &found, err) < 0)
        return -1;
    if (found.len && p->state.accepted &&
        lint_skill(arena, linter, places, p->state.accepted, &served, &ignored) < 0)
        served.len = 0;
    EACH(f, found)
        VEC_ADD(arena, &p->findings,
                { .lint = *f, .is_new = !covers(&served, f), .was_served = covers(&served, f) });
    return 0;
}

static void collect_undeclared(struct arena *arena, struct proposal *p)
{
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
}

/* A waiver ends with its sentence. This is done only beside another change, so that it is never
 * the sole cause of a review. */
static void drop_spent_waivers(struct arena *arena, struct linter *linter, struct proposal *p)
{
    struct strv *waived = &p->pin->settings.waived;
    struct strv kept = { 0 };
    lint_findings present = { 0 };
    if (!waived->len)
        return;
    EACH(finding, p->findings)
        VEC_ADD(arena, &present, finding->lint);
    EACH(item, p->pin->words.catalog)
        if (!catalog_match(&p->judged, item))
            lint_item(arena, linter, item, &present);
    EACH(id, *waived)
        if (has_id(&present, *id))
            strv_add(arena, &kept, *id);
    *waived = kept;
}

int findings_lint(struct arena *arena, const struct limits *limits,
                  const struct lint_allowlist *allowed, struct proposal *p, struct error *err)
{
    struct pin *pin = p->pin;
    struct linter *linter = NULL;
    struct tree stored;
    (void)limits;
    p->findings.len = p->judged.len = 0;
    collect_undeclared(arena, p);
    /* A skill that is not accepted is shown before it is stored, and linted when it is approved. */
    bool lint_files =
        pin->kind == SUBJECT_SKILL &&
        !(p->state.accepted && pin_same_code(p->state.accepted, pin)) &&
        store_manifest(arena, p->subject->places, &pin_skill_root(pin)->tree, &stored, err) == 0;
    if (lint_files && (make_linter(arena, allowed, p, &linter, err) < 0 ||
                       collect_skill(arena, linter, p, err) < 0))
        return error_prefix(err, "%s", pin->name);
    bool changed = lint_files;
    EACH(item, pin->words.catalog) {
        if (!needs_judging(p, item)) {
            item->quarantined = false;
            continue;
        }
        if (!linter && make_linter(arena, allowed, p, &linter, err) < 0)
            return error_prefix(err, "%s", pin->name);
        collect_item(arena, linter, p, item);
        changed |= !catalog_match(&accepted_of(p)->words.catalog, item);
    }
    if (changed && p->state.acceptance == ACCEPTED)
        drop_spent_waivers(arena, linter, p);
    return 0;
}

static bool is_of(const struct finding *finding, const struct item *item)
{
    return finding->item.definition && finding->item.kind == item->kind &&
           str_equal(finding->item.name, item->name) &&
           digest_match(&finding->item.digest, &item->digest);
}

/* An item that is still as it was left in quarantine comes out only by a person's act. */
static void weigh_item(struct proposal *p, struct item *item)
{
    const struct item *old = catalog_match(&accepted_of(p)->words.catalog, item);
    bool any = false;
    bool open = false;
    EACH(finding, p->findings) {
        if (is_of(finding, item) && finding->lint.level == LINT_QUARANTINE) {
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
        finding->is_open = counts && !strv_has(&settings->waived, finding->lint.id);
        finding->is_newly_waived = counts && !finding->is_open &&
                                   !strv_has(&accepted_of(p)->settings.waived, finding->lint.id);
    }
    EACH(item, p->pin->words.catalog)
        if (catalog_match(&p->judged, item))
            weigh_item(p, item);
}

const struct finding *findings_first_open(const struct proposal *p, bool only_new)
{
    EACH(finding, p->findings)
        if (finding->is_open && finding->lint.level == LINT_QUARANTINE &&
            (finding->is_new || !only_new))
            return finding;
    return NULL;
}
