#include "app/review/skill.h"

#include "app/review/code.h"
#include "base/json/diff.h"
#include "base/url/host.h"
#include "trusted/monitor/reader.h"
#include "trusted/source/freeze.h"

/* The first of each capability in each file is enough for a review, and keeps a pin short. A
 * variable is named each time, since a reviewer has to grant it by name. */
static void thin_out(struct arena *arena, struct survey *survey)
{
    struct strv seen = { 0 };
    size_t kept = 0;
    EACH(sighting, survey->observed) {
        const char *key = str_format(arena, "%d %s", sighting->capability,
                                     sighting->capability == CAPABILITY_ENV ? sighting->what : "");
        if (kept && strcmp(survey->observed.at[kept - 1].file, sighting->file) != 0)
            seen = (struct strv){ 0 };
        if (seen.len < 64 + CAPABILITIES * (sighting->capability != CAPABILITY_ENV) &&
            !strv_has(&seen, key)) {
            strv_add(arena, &seen, key);
            survey->observed.at[kept++] = *sighting;
        }
    }
    survey->observed.len = kept;
}

static int survey_again(struct arena *arena, const struct launch *launch, struct pin *pin,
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
    if (reader_survey(&reader, arena, store_tree(arena, places, &root->tree), &files,
                      &pin->skill.survey, err) < 0)
        return -1;
    thin_out(arena, &pin->skill.survey);
    return 0;
}

static unsigned needs_of(const struct survey *survey)
{
    return survey->declares ? survey->declared : survey_observed(survey);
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
static int propose_grants(struct arena *arena, struct skill_gathering how, const struct survey *old,
                          struct pin *pin, struct error *err)
{
    const struct survey *survey = &pin->skill.survey;
    unsigned needs = needs_of(survey) & ~needs_of(old);
    if (pin->settings.no_sandbox)
        return 0;
    if (how.propose_exec && needs & CAPABILITY_BIT(CAPABILITY_EXEC) &&
        grants_add(arena, &pin->grants, GRANT_EXEC, "", err) < 0)
        return -1;
    if (how.propose_folder && needs & CAPABILITY_BIT(CAPABILITY_FILESYSTEM) &&
        grants_add(arena, &pin->grants, GRANT_WRITE, CALLER_FOLDER, err) < 0)
        return -1;
    EACH(host, survey->egress)
        if (how.propose_hosts && is_public_host(*host) && !strv_has(&old->egress, *host) &&
            grants_add(arena, &pin->grants, GRANT_NET, *host, err) < 0)
            return -1;
    return 0;
}

static int gather_library(struct arena *arena, const struct launch *launch,
                          struct skill_gathering how, struct pin *pin, enum library_kind kind,
                          struct error *err)
{
    struct library *library = &pin->skill.libraries[kind];
    struct library next = { .wanted = skill_wants(arena, &pin->skill, kind),
                            .frozen.scripts = how.scripts || library->frozen.scripts };
    if (!next.wanted.len) {
        *library = (struct library){ 0 };
        return 0;
    }
    bool current = strv_equal(&next.wanted, &library->wanted) &&
                   next.frozen.scripts == library->frozen.scripts;
    if (how.fetch && (how.update || !current)) {
        if (freeze_library(arena, launch, kind, pin->settings.no_sandbox, &next, err) < 0)
            return -1;
        *library = next;
    } else if (library_is_frozen(library) && store_verify(launch->subject->places, &launch->limits,
                                                          &library->frozen.tree, err) < 0) {
        return how.repair
                   ? freeze_library(arena, launch, kind, pin->settings.no_sandbox, library, err)
                   : error_suffix(err, "`pinlatch approve %s` stores it again", pin->name);
    }
    return 0;
}

int skill_gather(struct arena *arena, const struct launch *launch, struct skill_gathering how,
                 struct proposal *p, struct error *err)
{
    struct pin *pin = p->pin;
    const struct pin *start = p->start;
    struct survey old = start ? start->skill.survey : (struct survey){ 0 };
    /* Unchanged bytes are not scanned again, or a better scanner would be a false alarm. A pin that
     * is not accepted may lie about them. */
    bool changed = !start || !pin_same_code(start, pin) || p->state.acceptance != ACCEPTED;
    if (changed && (survey_again(arena, launch, pin, err) < 0 ||
                    propose_grants(arena, how, &old, pin, err) < 0))
        return -1;
    how.fetch &= changed || how.repair || how.update;
    for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++) {
        if (gather_library(arena, launch, how, pin, kind, err) == 0)
            continue;
        struct strv asked = skill_wants(arena, &(struct skill){ .with = pin->skill.with }, kind);
        if (asked.len || library_is_frozen(&pin->skill.libraries[kind]))
            return -1;
        strv_add(arena, &p->problems,
                 str_format(arena,
                            "its packages: %s; `pinlatch approve %s` tries again, and "
                            "--no-packages goes without",
                            err->text, pin->name));
    }
    return 0;
}

int skill_secure(struct arena *arena, const struct launch *launch, const struct pin *pin,
                 struct error *err)
{
    struct pin *copy = pin_copy(arena, pin);
    if (survey_again(arena, launch, copy, err) < 0)
        return -1;
    if (survey_observed(&copy->skill.survey) & ~survey_observed(&pin->skill.survey) ||
        survey_undeclared(&copy->skill.survey) != survey_undeclared(&pin->skill.survey))
        return error_refuse(
            err,
            "its code does more than that review showed; `pinlatch approve %s` reviews it afresh",
            pin->name);
    for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++) {
        struct library *library = &copy->skill.libraries[kind];
        if (library_is_frozen(library) &&
            store_verify(launch->subject->places, &launch->limits, &library->frozen.tree, err) <
                0 &&
            freeze_library(arena, launch, kind, pin->settings.no_sandbox, library, err) < 0)
            return -1;
        if (!hash_equal(&library->frozen.tree.value, &pin->skill.libraries[kind].frozen.tree.value))
            return error_refuse(err,
                                "its packages here are not what the pin names; `pinlatch approve "
                                "%s` reviews what is here",
                                pin->name);
    }
    return 0;
}

static void add_capabilities(struct arena *arena, const struct survey *old,
                             const struct survey *new, change_list *out)
{
    unsigned fresh = survey_observed(new) & ~survey_observed(old);
    EACH(sighting, new->observed) {
        if (!(fresh & CAPABILITY_BIT(sighting->capability)))
            continue;
        struct change change = { .action = CHANGE_ADDED,
                                 .kind = "capability",
                                 .name = str_of(capability_name(sighting->capability)) };
        strv_add(arena, &change.widens,
                 str_format(arena, "new in its code, at %s:%zu (%s)", sighting->file,
                            sighting->line, sighting->what));
        VEC_ADD(arena, out, change);
        fresh &= ~CAPABILITY_BIT(sighting->capability);
    }
}

/* What it says of itself and what was asked for it, without what was observed or installed. */
static const struct json *statement_of(struct arena *arena, const struct skill *skill)
{
    struct skill bare = { .survey = skill->survey,
                          .with = skill->with,
                          .own_packages_off = skill->own_packages_off };
    struct json_writer w = json_compact(arena);
    bare.survey.observed.len = 0;
    skill_write(&w, NULL, &bare);
    return json_reread(&w);
}

void skill_changes(struct arena *arena, const struct places *places, const struct pin *old,
                   const struct pin *new, change_list *out)
{
    if (!old || !new->is_skill)
        return;
    const struct survey *before = &old->skill.survey;
    const struct survey *after = &new->skill.survey;
    add_capabilities(arena, before, after, out);
    json_differences differences =
        json_diff(arena, statement_of(arena, &old->skill), statement_of(arena, &new->skill));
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
    for (enum library_kind kind = 0; kind < LIBRARY_KINDS; kind++)
        code_changes(arena, places,
                     &(struct pin){ .code.frozen = old->skill.libraries[kind].frozen },
                     &(struct pin){ .code.frozen = new->skill.libraries[kind].frozen }, out);
}
