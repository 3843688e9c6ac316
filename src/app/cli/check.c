#include "app/check/static.h"
#include "app/report/review.h"
#include "app/report/sarif.h"
#include "app/report/terminal.h"
#include "app/review/reviewing.h"

struct checking {
    struct invocation *in;
    struct json_writer json;
    sarif_results sarif;
    bool any_finding, any_error;
};

static void add_result(struct checking *c, const char *rule, const char *rule_text,
                       const char *path, const char *message)
{
    VEC_ADD(c->in->arena, &c->sarif, { rule, rule_text, "error", message, path, 0 });
}

static void add_changes(struct checking *c, const struct subject *subject,
                        const change_list *changes)
{
    struct arena *arena = c->in->arena;
    EACH(change, *changes)
        add_result(c, change->widens.len ? "widened" : "changed",
                   change->widens.len ? "A subject can do more than its pin approves"
                                      : "A subject differs from its pin",
                   subject->pin_path,
                   str_format(arena, "%s: %s", subject->name, review_summary(arena, change)));
}

static void report_proposal(struct checking *c, const struct subject *subject,
                            const struct proposal *p)
{
    struct screen screen = terminal_screen(c->in->arena, stdout);
    struct error refusal;
    c->any_finding |= p->differs;
    if (c->in->format == FORMAT_JSON) {
        review_write(&c->json, p, review_status(p));
    } else if (c->in->format == FORMAT_TEXT) {
        review_show_briefly(&screen, p);
        if (p->differs)
            screen_print(&screen, STYLE_PLAIN, "  Next: pinlatch diff %s\n", subject->name);
        terminal_print(&screen, stdout);
    } else if (pin_state_require(subject, &p->state, &refusal) < 0) {
        add_result(c, "not-accepted", "A pin has not been accepted on this machine",
                   subject->pin_path, str_dup(c->in->arena, str_of(refusal.text)));
    } else {
        add_changes(c, subject, &p->changes);
        add_changes(c, subject, &p->seen_items);
    }
}

static void report_failure(struct checking *c, const struct subject *subject,
                           const struct error *err)
{
    c->any_finding |= err->refusal;
    c->any_error |= !err->refusal;
    terminal_error(err);
    json_open(&c->json, NULL, '{');
    json_put_text(&c->json, "name", subject->name);
    json_put_text(&c->json, "status", err->refusal ? "refused" : "error");
    json_put_text(&c->json, "error", err->text);
    json_close(&c->json, '}');
    add_result(c, "unchecked", "A subject could not be compared with its pin", subject->pin_path,
               str_dup(c->in->arena, str_of(err->text)));
}

static void check_one(struct checking *c, const struct subject *subject)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    struct error err;
    if (reviewing_begin(&r, c->in, subject, &err) < 0 || reviewing_refuse_forbidden(&r, &err) < 0 ||
        reviewing_look(&r, &err) < 0)
        report_failure(c, subject, &err);
    else
        report_proposal(c, subject, &r.proposal);
}

static int run(struct invocation *in, struct error *err)
{
    struct checking c = { .in = in, .json = json_indented(in->arena) };
    subject_list subjects = { 0 };
    if (flag_value(in, FLAG_STATIC))
        return check_static(in, err);
    if (flag_value(in, FLAG_BASE))
        return error_set(err, "--base goes with --static");
    if (reviewing_choose_subjects(in, &subjects, err) < 0)
        return -1;
    json_open(&c.json, NULL, '{');
    json_open(&c.json, "subjects", '[');
    EACH(subject, subjects)
        check_one(&c, subject);
    json_close(&c.json, ']');
    json_close(&c.json, '}');

    if (in->format == FORMAT_SARIF) {
        c.json = json_indented(in->arena);
        sarif_write(&c.json, &c.sarif, in->places.cwd);
    }
    if (in->format != FORMAT_TEXT)
        print_json(&c.json);
    else if (!subjects.len)
        puts("There are no pins here to check.");
    /* A server that is down must not hide one that has changed. */
    return c.any_finding ? STATUS_FINDING : c.any_error ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command check_command = {
    .name = "check",
    .usage = "[NAME…]\n       pinlatch check --static [--base REF] [NAME…]",
    .summary = "compare what is there now with the pins",
    .description =
        "Starts each server, or those named, and compares it with its pin. Exits 1 if any\n"
        "differs or is not accepted, and otherwise 2 if any could not be checked.\n"
        "With --static it starts nothing and needs no acceptance. It reads the project, and exits "
        "1\n"
        "for code that differs from its pin, a pin beyond the policy, a skill that is not pinned\n"
        "or a server that is not wrapped; with --base, also for a pin that is new or has widened.",
    .example = "pinlatch check --format sarif",
    .most = SIZE_MAX,
    .has_sarif = true,
    .flags = FLAGS(FLAG_STATIC, FLAG_BASE, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
