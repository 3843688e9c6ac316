#include "app/check/static.h"

#include <stdio.h>

#include "app/clients/discover.h"
#include "app/report/sarif.h"
#include "app/review/review.h"
#include "base/path.h"
#include "base/text.h"

static const struct {
    const char *id, *text;
} rules[] = {
    [RULE_INVALID_PIN] = { "invalid-pin", "A pin cannot be read" },
    [RULE_BEYOND_POLICY] = { "beyond-policy", "A pin goes beyond the policy" },
    [RULE_BAD_SIGNATURE] = { "bad-signature", "A pin or its signature has been altered" },
    [RULE_CHANGED_CODE] = { "changed-code", "A skill or a server's code differs from its pin" },
    [RULE_NEW_PIN] = { "new-pin", "A server or a skill is added" },
    [RULE_WIDENED] = { "widened", "A pin lets its subject do more than before" },
    [RULE_CHANGED_PIN] = { "changed-pin", "A pin changes, and reaches no further" },
    [RULE_REMOVED_PIN] = { "removed-pin", "A pin is removed" },
    [RULE_UNPINNED_SKILL] = { "unpinned-skill", "A client would load a skill that has no pin" },
    [RULE_UNWRAPPED_SERVER] = { "unwrapped-server",
                                "A client would use a server without the gate" },
    [RULE_MISSING_PIN] = { "missing-pin", "A client is set to serve a pin that is not there" },
    [RULE_UNREADABLE_CONFIG] = { "unreadable-config",
                                 "A client's servers or skills cannot be read" },
    [RULE_WEAKENED_HOOK] = { "weakened-hook", "Claude Code's hook is taken out or turned off" },
    [RULE_STEERED_GATE] = { "steered-gate", "A client's settings choose how pinlatch runs" },
};

static const char *const levels[LEVELS] = { "error", "warning", "note" };

static const char *relative_to(const char *path, const char *folder)
{
    const char *below = path_below(path, folder);
    return below && *below ? below : path;
}

static void print_text(const struct static_check *c, size_t pins)
{
    size_t counts[LEVELS] = { 0 };
    for (enum static_level level = 0; level < LEVELS; level++) {
        EACH(f, c->findings) {
            if (f->level != level)
                continue;
            counts[level]++;
            printf("%s:%zu: %s: %s [%s]\n",
                   text_escaped(c->arena, str_of(relative_to(f->path, c->in->places.cwd))),
                   GREATER(f->line, 1), levels[level], text_escaped(c->arena, str_of(f->message)),
                   rules[f->rule].id);
        }
    }
    printf("Checked %zu pin%s%s%.12s: %zu error%s, %zu warning%s.\n", pins, pins == 1 ? "" : "s",
           c->branch.base ? " against " : "", c->branch.base ? c->branch.base : "",
           counts[LEVEL_ERROR], counts[LEVEL_ERROR] == 1 ? "" : "s", counts[LEVEL_WARNING],
           counts[LEVEL_WARNING] == 1 ? "" : "s");
}

static void write_json(struct json_writer *w, const struct static_check *c, const char *top,
                       size_t pins)
{
    json_open(w, NULL, '{');
    json_put_text(w, "base", c->branch.base);
    json_put_int(w, "pins", (int64_t)pins);
    json_open(w, "findings", '[');
    EACH(f, c->findings) {
        json_open(w, NULL, '{');
        json_put_text(w, "rule", rules[f->rule].id);
        json_put_text(w, "level", levels[f->level]);
        json_put_text(w, "name", f->name);
        json_put_text(w, "path", relative_to(f->path, top));
        json_put_int(w, "line", (int64_t)GREATER(f->line, 1));
        json_put_text(w, "message", f->message);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

static void write_sarif(struct json_writer *w, const struct static_check *c, const char *top)
{
    sarif_results results = { 0 };
    EACH(f, c->findings)
        VEC_ADD(c->arena, &results,
                { rules[f->rule].id, rules[f->rule].text, levels[f->level],
                  text_escaped(c->arena, str_of(f->message)), f->path, GREATER(f->line, 1) });
    sarif_write(w, &results, top);
}

static void report(const struct static_check *c, size_t pins)
{
    struct json_writer w = json_indented(c->arena);
    const char *top = c->branch.top ? c->branch.top : c->root;
    if (c->in->format == FORMAT_TEXT) {
        print_text(c, pins);
        return;
    }
    if (c->in->format == FORMAT_JSON)
        write_json(&w, c, top, pins);
    else
        write_sarif(&w, c, top);
    print_json(&w);
}

/* The user's own pins are no part of a project. */
static int project_subjects(const struct static_check *c, const struct strv *folders,
                            subject_list *out, struct error *err)
{
    if (c->in->operands.len || c->in->places.only_pins)
        return review_find_subjects(c->arena, &c->in->places, &c->in->operands, out, err);
    EACH(folder, *folders) {
        struct places *places = ARENA_NEW(c->arena, struct places);
        subject_list found;
        *places = c->in->places;
        places->only_pins = path_join(c->arena, *folder, ".pinlatch");
        if (subjects_list(c->arena, places, &found, err) < 0)
            return -1;
        EACH(subject, found)
            VEC_ADD(c->arena, out, *subject);
    }
    return 0;
}

int check_static(struct invocation *in, struct error *err)
{
    struct static_check c = { in->arena, in, .root = discover_root(in->arena, &in->places) };
    subject_list subjects = { 0 };
    c.root = c.root ? c.root : in->places.cwd;
    if (policy_read(in->arena, &in->places, &c.policy, err) < 0 ||
        branch_read(in->arena, c.root, flag_value(in, FLAG_BASE), &c.branch, err) < 0)
        return -1;
    struct strv folders = static_project_folders(&c);
    if (project_subjects(&c, &folders, &subjects, err) < 0)
        return -1;
    EACH(subject, subjects)
        if (static_check_pin(&c, subject, err) < 0)
            return error_prefix(err, "%s", subject->name);
    if (!in->operands.len) {
        if (static_check_removed(&c, err) < 0)
            return -1;
        EACH(folder, folders)
            if (static_check_clients(&c, *folder, err) < 0)
                return -1;
    }
    report(&c, subjects.len);
    EACH(finding, c.findings)
        if (finding->level == LEVEL_ERROR)
            return STATUS_FINDING;
    return STATUS_CLEAN;
}
