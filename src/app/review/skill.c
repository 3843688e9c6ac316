#include "app/review/skill.h"

#include "base/json/diff.h"
#include "base/url/host.h"
#include "trusted/monitor/reader.h"
#include "trusted/source/freeze.h"

/* The first of each capability in each file is enough for a review, and keeps a pin short. A
 * variable is named each time, since a reviewer has to grant it by name. */
static void thin_out(struct arena *arena, struct scan_result *scan)
{
    struct strv seen = { 0 };
    size_t kept = 0;
    EACH(use, scan->observed) {
        const char *key = str_format(arena, "%d %s", use->capability,
                                     use->capability == CAPABILITY_ENV ? use->what : "");
        if (kept && strcmp(scan->observed.at[kept - 1].file, use->file) != 0)
            seen = (struct strv){ 0 };
        if (seen.len < 64 + CAPABILITIES * (use->capability != CAPABILITY_ENV) &&
            !strv_has(&seen, key)) {
            strv_add(arena, &seen, key);
            scan->observed.at[kept++] = *use;
        }
    }
    scan->observed.len = kept;
}

static int scan_result_again(struct arena *arena, const struct launch *launch, struct pin *pin,
                             struct error *err)
{
    const struct code_root *root = pin->code.roots.at;
    const struct places *places = launch->subject->places;
    struct tree files;
    if (store_manifest(arena, places, &root->tree, &files, err) < 0)
        return -1;
    if (!tree_is_skill(&files))
        return error_set(err, "%s has neither SKILL.md nor skill.toml, so it is no skill",
                         root->path);
    AUTO_READER struct reader reader = READER(&launch->limits);
    if (reader_scan(&reader, arena, store_tree(arena, places, &root->tree), &files,
                    &pin->skill.scan, err) < 0)
        return -1;
    thin_out(arena, &pin->skill.scan);
    return 0;
}

static unsigned needs_of(const struct scan_result *scan)
{
    return scan->declares ? scan->declared : scan_result_observed(scan);
}

/* Only a person names an address, localhost, or every host at once. */
static bool is_public_host(const char *host)
{
    struct host_rule rule;
    struct error ignored;
    return host_rule_parse(str_of(host), &rule, &ignored) == 0 &&
           (rule.form == HOST_NAME || rule.form == HOST_WILDCARD) && strchr(rule.host, '.') &&
           !str_ends(str_of(rule.host), ".localhost");
}

/* Only for needs that are new, so that a grant which was taken back is not proposed again. */
static int propose_grants(struct arena *arena, struct skill_gathering how,
                          const struct scan_result *old, struct pin *pin, struct error *err)
{
    const struct scan_result *scan = &pin->skill.scan;
    unsigned needs = needs_of(scan) & ~needs_of(old);
    if (pin->settings.no_sandbox)
        return 0;
    if (how.propose_exec && needs & CAPABILITY_BIT(CAPABILITY_EXEC) &&
        grants_add(arena, &pin->grants, GRANT_EXEC, "", err) < 0)
        return -1;
    if (how.propose_folder && needs & CAPABILITY_BIT(CAPABILITY_FILESYSTEM) &&
        grants_add(arena, &pin->grants, GRANT_WRITE, CALLER_FOLDER, err) < 0)
        return -1;
    EACH(host, scan->egress)
        if (how.propose_hosts && is_public_host(*host) && !strv_has(&old->egress, *host) &&
            grants_add(arena, &pin->grants, GRANT_NET, *host, err) < 0)
            return -1;
    return 0;
}

/* If not, `err` says why. */
static bool are_stored(const struct launch *launch, const struct packages *packages,
                       struct error *err)
{
    return !packages_are_frozen(packages) ||
           store_verify(launch->subject->places, &launch->limits, &packages->frozen.tree, err) == 0;
}

bool skill_lacks_packages(const struct launch *launch, const struct pin *pin)
{
    struct error ignored;
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        if (!are_stored(launch, &pin->skill.packages[kind], &ignored))
            return true;
    return false;
}

static int gather_packages(struct arena *arena, const struct launch *launch,
                           struct skill_gathering how, struct pin *pin, enum runtime kind,
                           struct error *err)
{
    struct packages *packages = &pin->skill.packages[kind];
    struct packages next = { .wanted = skill_wants(arena, &pin->skill, kind),
                             .frozen.scripts = how.scripts || packages->frozen.scripts };
    if (!next.wanted.len) {
        *packages = (struct packages){ 0 };
        return 0;
    }
    bool current = strv_equal(&next.wanted, &packages->wanted) &&
                   next.frozen.scripts == packages->frozen.scripts;
    if (how.fetch && (how.code.update || !current)) {
        bool unconfined = may_install_unconfined(how.code, pin, &next.frozen);
        if (freeze_packages(arena, launch, kind, unconfined, &next, err) < 0)
            return -1;
        *packages = next;
        return 0;
    }
    if (are_stored(launch, packages, err))
        return 0;
    if (how.code.approving)
        return freeze_packages(arena, launch, kind, pin->settings.no_sandbox, packages, err);
    return error_advise(err, "`pinlatch approve %s` stores it again", pin->name);
}

int skill_gather(struct arena *arena, const struct launch *launch, struct skill_gathering how,
                 struct proposal *p, struct error *err)
{
    struct pin *pin = p->pin;
    const struct pin *start = p->start;
    struct scan_result old = start ? start->skill.scan : (struct scan_result){ 0 };
    /* Unchanged bytes are not scanned again, or a better scanner would be a false alarm. A pin that
     * is not accepted may lie about them. */
    bool changed = !start || !pin_same_code(start, pin) || p->state.acceptance != ACCEPTED;
    if (changed && (scan_result_again(arena, launch, pin, err) < 0 ||
                    propose_grants(arena, how, &old, pin, err) < 0))
        return -1;
    how.fetch &= changed || how.code.approving || how.code.update;
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        if (gather_packages(arena, launch, how, pin, kind, err) == 0)
            continue;
        struct strv asked = skill_wants(arena, &(struct skill){ .with = pin->skill.with }, kind);
        if (asked.len || packages_are_frozen(&pin->skill.packages[kind]))
            return -1;
        strv_add(arena, &p->problems,
                 str_format(arena,
                            "its packages: %s; `pinlatch approve %s` tries again, and "
                            "--no-packages goes without",
                            err->text, pin->name));
    }
    return 0;
}

int skill_restore(struct arena *arena, const struct launch *launch, const struct pin *pin,
                  struct error *err)
{
    struct pin *copy = pin_copy(arena, pin);
    if (scan_result_again(arena, launch, copy, err) < 0)
        return -1;
    if (scan_result_observed(&copy->skill.scan) & ~scan_result_observed(&pin->skill.scan) ||
        scan_result_undeclared(&copy->skill.scan) != scan_result_undeclared(&pin->skill.scan))
        return error_refuse(
            err,
            "its code does more than that review showed; `pinlatch approve %s` reviews it afresh",
            pin->name);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        struct packages *packages = &copy->skill.packages[kind];
        if (!are_stored(launch, packages, err) &&
            freeze_packages(arena, launch, kind, pin->settings.no_sandbox, packages, err) < 0)
            return -1;
        if (!hash_equal(&packages->frozen.tree.value, &pin->skill.packages[kind].frozen.tree.value))
            return error_refuse(err,
                                "its packages here are not what the pin names; `pinlatch approve "
                                "%s` reviews what is here",
                                pin->name);
    }
    return 0;
}

static void add_capabilities(struct arena *arena, const struct scan_result *old,
                             const struct scan_result *new, change_list *out)
{
    unsigned fresh = scan_result_observed(new) & ~scan_result_observed(old);
    EACH(use, new->observed) {
        if (!(fresh & CAPABILITY_BIT(use->capability)))
            continue;
        struct change change = { .action = CHANGE_ADDED,
                                 .kind = "capability",
                                 .name = str_of(capability_name(use->capability)) };
        strv_add(
            arena, &change.widens,
            str_format(arena, "new in its code, at %s:%zu (%s)", use->file, use->line, use->what));
        VEC_ADD(arena, out, change);
        fresh &= ~CAPABILITY_BIT(use->capability);
    }
}

/* What it says of itself and what was asked for it, without what was observed or installed. */
static const struct json *digest_set_of(struct arena *arena, const struct skill *skill)
{
    struct skill bare = { .scan = skill->scan,
                          .with = skill->with,
                          .own_packages_off = skill->own_packages_off };
    struct json_writer w = json_compact(arena);
    bare.scan.observed.len = 0;
    skill_write(&w, NULL, &bare);
    return json_reread(&w);
}

void skill_changes(struct arena *arena, const struct places *places, const struct pin *old,
                   const struct pin *new, change_list *out)
{
    if (!old || new->kind != SUBJECT_SKILL)
        return;
    const struct scan_result *before = &old->skill.scan;
    const struct scan_result *after = &new->skill.scan;
    add_capabilities(arena, before, after, out);
    json_differences differences =
        json_diff(arena, digest_set_of(arena, &old->skill), digest_set_of(arena, &new->skill));
    EACH(d, differences) {
        const char *field =
            d->field + (str_starts(str_of(d->field), "survey.") ? strlen("survey.") : 0);
        struct change change = { .action = CHANGE_CHANGED,
                                 .kind = "skill",
                                 .name = str_of(field),
                                 .before = d->before,
                                 .after = d->after };
        if (strcmp(field, "declared") == 0 && before->declares &&
            (!after->declares || after->declared & ~before->declared))
            strv_add(arena, &change.widens,
                     after->declares ? "it declares more" : "it no longer declares anything");
        VEC_ADD(arena, out, change);
    }
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        code_changes(arena, places,
                     &(struct pin){ .code.frozen = old->skill.packages[kind].frozen },
                     &(struct pin){ .code.frozen = new->skill.packages[kind].frozen }, out);
}
