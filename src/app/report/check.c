#include "app/report/check.h"

#include "app/report/review.h"
#include "app/report/terminal.h"
#include "base/path.h"
#include "base/text.h"

struct batch_report batch_begin(struct arena *arena, enum format format)
{
    struct batch_report report = { arena, format, .json = json_indented(arena) };
    json_open(&report.json, NULL, '{');
    json_open(&report.json, "subjects", '[');
    return report;
}

const char *batch_add_failure(struct batch_report *report, const struct error *failure)
{
    report->any_finding |= failure->refusal;
    report->any_error |= !failure->refusal;
    terminal_error(failure);
    return failure->refusal ? "refused" : "error";
}

static void add_result(struct batch_report *report, const char *rule, const char *rule_text,
                       const struct subject *subject, const char *message)
{
    VEC_ADD(report->arena, &report->sarif,
            { rule, rule_text, "error", str_dup(report->arena, str_of(message)), subject->pin_path,
              0 });
}

static void add_changes(struct batch_report *report, const struct subject *subject,
                        const change_list *changes)
{
    EACH(change, *changes) {
        const char *text = str_format(report->arena, "%s: %s", subject->name,
                                      change_summary(report->arena, change));
        if (change->widens.len)
            add_result(report, "widened", "A subject can do more than its pin approves", subject,
                       text);
        else
            add_result(report, "changed", "A subject differs from its pin", subject, text);
    }
}

void batch_add_checked(struct batch_report *report, const struct review *review)
{
    const struct proposal *p = &review->proposal;
    struct error refusal;
    report->any_finding |= p->differs;
    if (report->format == FORMAT_JSON) {
        review_write(&report->json, review);
    } else if (report->format == FORMAT_TEXT) {
        struct screen screen = terminal_screen(report->arena, stdout);
        review_show_briefly(&screen, p);
        if (p->differs)
            screen_print(&screen, STYLE_PLAIN, "  Next: pinlatch diff %s\n", review->subject.name);
        terminal_print(&screen, stdout);
    } else if (pin_state_require(&review->subject, &p->state, &refusal) < 0) {
        add_result(report, "not-accepted", "A pin has not been accepted on this machine",
                   &review->subject, refusal.text);
    } else {
        add_changes(report, &review->subject, &p->changes);
        add_changes(report, &review->subject, &p->seen_items);
    }
}

void batch_add_unchecked(struct batch_report *report, const struct subject *subject,
                         const struct error *failure)
{
    json_open(&report->json, NULL, '{');
    json_put_text(&report->json, "name", subject->name);
    json_put_text(&report->json, "status", batch_add_failure(report, failure));
    json_put_text(&report->json, "error", failure->text);
    json_close(&report->json, '}');
    add_result(report, "unchecked", "A subject could not be compared with its pin", subject,
               failure->text);
}

void batch_add_installation(struct batch_report *report, const struct review *review,
                            const struct installation *installation, const struct error *failure)
{
    static const char *const statuses[] = { [INSTALL_READY] = "ready",
                                            [INSTALL_DONE] = "installed",
                                            [INSTALL_NOT_ACCEPTED] = "not-accepted" };
    const char *name = review->subject.name;
    const char *status =
        failure ? batch_add_failure(report, failure) : statuses[installation->status];
    report->any_finding |= installation->has_quarantine;

    json_open(&report->json, NULL, '{');
    json_put_text(&report->json, "name", name);
    json_put_text(&report->json, "status", status);
    json_put_text(&report->json, "path", review->subject.pin_path);
    json_put_text(&report->json, "review",
                  *installation->review.text ? installation->review.text : NULL);
    json_put_text(&report->json, "signer", installation->signer);
    json_put_bool(&report->json, "local", installation->local);
    json_put_list(&report->json, "needs", &installation->needs);
    if (failure)
        json_put_text(&report->json, "error", failure->text);
    json_close(&report->json, '}');
    if (failure || report->format != FORMAT_TEXT)
        return;

    if (installation->status == INSTALL_NOT_ACCEPTED) {
        struct screen screen = terminal_screen(report->arena, stdout);
        screen.full = review->request->output.full;
        screen_end_line(&screen);
        review_show(&screen, &review->proposal);
        terminal_print(&screen, stdout);
        printf("To accept exactly this: pinlatch install %s --review %s\n", name,
               installation->review.text);
    } else {
        printf("%s: %s%s%s%s\n", name, status,
               installation->local ? ", as approved for this machine only" : "",
               installation->signer ? ", signed by " : "",
               text_escaped(report->arena, str_of(installation->signer)));
    }
    EACH(need, installation->needs)
        printf("  It needs %s\n", text_escaped(report->arena, str_of(*need)));
    fflush(stdout);
}

enum status batch_end(struct batch_report *report, const char *root)
{
    json_close(&report->json, ']');
    json_close(&report->json, '}');
    if (report->format == FORMAT_SARIF) {
        report->json = json_indented(report->arena);
        sarif_write(&report->json, &report->sarif, root);
    }
    if (report->format == FORMAT_JSON || report->format == FORMAT_SARIF)
        print_json(&report->json);

    /* A server that is down must not hide another that has changed. */
    if (report->any_finding)
        return STATUS_FINDING;
    return report->any_error ? STATUS_ERROR : STATUS_CLEAN;
}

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
    [RULE_WEAKENED_HOOK] = { "weakened-hook", "pinlatch's hook is taken out or turned off" },
    [RULE_ENV_OVERRIDE] = { "steered-gate", "A client's settings choose how pinlatch runs" },
    [RULE_UNPINNED_HOOK] = { "unpinned-hook", "A client would run a command by itself" },
    [RULE_UNPINNED_PLUGIN] = { "unpinned-plugin", "A client would load a plugin or a marketplace" },
    [RULE_UNPINNED_PROMPT] = { "unpinned-prompt", "A client would load a command or an agent" },
    [RULE_LOOSE_PERMISSION] = { "loose-permission", "A client would act without asking" },
};

static const char *const levels[LEVELS] = { "error", "warning", "note" };

static const char *relative_to(const char *path, const char *folder)
{
    const char *below = path_below(path, folder);
    return below && *below ? below : path;
}

void static_print(struct arena *arena, const struct static_result *result, enum format format,
                  const char *cwd)
{
    struct json_writer w = json_indented(arena);
    if (format == FORMAT_TEXT) {
        size_t counts[LEVELS] = { 0 };
        for (enum static_level level = 0; level < LEVELS; level++) {
            EACH(f, result->findings) {
                if (f->level != level)
                    continue;
                counts[level]++;
                printf("%s:%zu: %s: %s [%s]\n",
                       text_escaped(arena, str_of(relative_to(f->path, cwd))), GREATER(f->line, 1),
                       levels[level], text_escaped(arena, str_of(f->message)), rules[f->rule].id);
            }
        }
        printf("Checked %zu pin%s%s%.12s: %zu error%s, %zu warning%s.\n", result->pins,
               result->pins == 1 ? "" : "s", result->base ? " against " : "",
               result->base ? result->base : "", counts[LEVEL_ERROR],
               counts[LEVEL_ERROR] == 1 ? "" : "s", counts[LEVEL_WARNING],
               counts[LEVEL_WARNING] == 1 ? "" : "s");
        return;
    }
    if (format == FORMAT_SARIF) {
        sarif_results results = { 0 };
        EACH(f, result->findings)
            VEC_ADD(arena, &results,
                    { rules[f->rule].id, rules[f->rule].text, levels[f->level],
                      text_escaped(arena, str_of(f->message)), f->path, GREATER(f->line, 1) });
        sarif_write(&w, &results, result->top);
        print_json(&w);
        return;
    }
    json_open(&w, NULL, '{');
    json_put_text(&w, "base", result->base);
    json_put_int(&w, "pins", (int64_t)result->pins);
    json_open(&w, "findings", '[');
    EACH(f, result->findings) {
        json_open(&w, NULL, '{');
        json_put_text(&w, "rule", rules[f->rule].id);
        json_put_text(&w, "level", levels[f->level]);
        json_put_text(&w, "name", f->name);
        json_put_text(&w, "path", relative_to(f->path, result->top));
        json_put_int(&w, "line", (int64_t)GREATER(f->line, 1));
        json_put_text(&w, "message", f->message);
        json_close(&w, '}');
    }
    json_close(&w, ']');
    json_close(&w, '}');
    print_json(&w);
}
