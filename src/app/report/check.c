#include "app/report/check.h"

#include "app/report/review.h"
#include "app/report/terminal.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/reason.h"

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

#define REVIEW_OR_RESTORE                                                                          \
    "The gate refuses what has changed. Review the change, or restore what was approved."

/* The rules of `check` without --static. */
static const struct sarif_rule widened = { "widened", "A subject can do more than its pin approves",
                                           REVIEW_OR_RESTORE };
static const struct sarif_rule changed = { "changed", "A subject differs from its pin",
                                           REVIEW_OR_RESTORE };
static const struct sarif_rule not_accepted = {
    "not-accepted", "A pin has not been accepted on this machine",
    "Nothing starts from it until you accept it, or an allowed signer signs it."
};
static const struct sarif_rule unchecked = {
    "unchecked", "A subject could not be compared with its pin",
    "Mend the cause that the message names, and check again."
};

static void add_result(struct batch_report *report, const struct sarif_rule *rule,
                       const struct subject *subject, const char *message)
{
    VEC_ADD(report->arena, &report->sarif,
            { *rule, "error", str_dup(report->arena, str_of(message)), subject->pin_path, 0 });
}

static void add_changes(struct batch_report *report, const struct subject *subject,
                        const change_list *changes)
{
    EACH(change, *changes) {
        const char *text = str_format(report->arena, "%s: %s", subject->name,
                                      change_summary(report->arena, change));
        add_result(report, change->widens.len ? &widened : &changed, subject, text);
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
        add_result(report, &not_accepted, &review->subject, refusal.text);
    } else {
        add_changes(report, &review->subject, &p->changes);
        add_changes(report, &review->subject, &p->seen_items);
    }
}

void batch_add_approval(struct batch_report *report, const struct review *review, int status)
{
    report->any_finding |= status == STATUS_FINDING;
    if (report->format == FORMAT_JSON)
        review_write(&report->json, review);
    else
        review_print(review);
    if (report->format == FORMAT_JSON && review->remark)
        fprintf(stderr, "%s\n", message_shown(report->arena, review->remark));
}

void batch_add_unchecked(struct batch_report *report, const struct subject *subject,
                         const struct error *failure)
{
    json_open(&report->json, NULL, '{');
    json_put_text(&report->json, "name", subject->name);
    json_put_text(&report->json, "status", batch_add_failure(report, failure));
    json_put_text(&report->json, "error", failure->text);
    json_close(&report->json, '}');
    add_result(report, &unchecked, subject, failure->text);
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
    struct strv reasons = { 0 };
    if (!failure)
        reasons = reasons_listed(report->arena, &review->proposal.pin->settings);
    if (reasons.len)
        json_put_list(&report->json, "reasons", &reasons);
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
        if (pin_is_folder(review->proposal.pin) && findings_first_open(&review->proposal, false))
            screen_print(
                &screen, STYLE_PLAIN, "%s\n",
                message_shown(
                    report->arena,
                    str_format(report->arena,
                               "`install` waives no finding; review it with `pinlatch diff %s`",
                               name)));
        else
            screen_print(&screen, STYLE_PLAIN,
                         "To accept exactly this: pinlatch install %s --review %s\n", name,
                         installation->review.text);
        terminal_print(&screen, stdout);
    } else {
        printf("%s: %s%s%s%s\n", name, status,
               installation->local ? ", as approved for this machine only" : "",
               installation->signer ? ", signed by " : "",
               text_escaped(report->arena, str_of(installation->signer)));
        EACH(reason, reasons)
            printf("  Reason: %s\n", text_escaped(report->arena, str_of(*reason)));
    }
    EACH(need, installation->needs)
        printf("  It needs %s\n", message_shown(report->arena, *need));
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

#define SIGN_TO_PASS " If that is meant, an allowed signer can approve the pin with --sign."
#define REMOVE_OR_OVERRIDE                                                                         \
    "Take it out of the project's files, or have a maintainer read it and override the check."

static const struct sarif_rule rules[] = {
    [RULE_INVALID_PIN] = { "invalid-pin", "A pin cannot be read",
                           "Restore the file from git, or remove the pin and add it again." },
    [RULE_BEYOND_POLICY] = { "beyond-policy", "A pin goes beyond the policy",
                             "The message names the policy's rule. Narrow the pin, or ask the "
                             "policy's owner." },
    [RULE_BAD_SIGNATURE] = { "bad-signature", "A pin or its signature has been altered",
                             "Restore both files from git, or review the pin and sign it again." },
    [RULE_CHANGED_CODE] = { "changed-code", "A skill or a server's code differs from its pin",
                            "It will be refused as it is. Restore the code, or approve it and "
                            "commit the new pin." },
    [RULE_NEW_PIN] = { "new-pin", "A server or a skill is added",
                       "Read its code and what it may reach." SIGN_TO_PASS },
    [RULE_WIDENED] = { "widened", "A pin lets its subject do more than before",
                       "See whether it needs what it has gained." SIGN_TO_PASS },
    [RULE_OLDER_VERSION] = { "older-version", "A pin goes back to an older version",
                             "That can bring back a fault that was mended." SIGN_TO_PASS },
    [RULE_CHANGED_PIN] = { "changed-pin", "A pin changes, and reaches no further",
                           "Read the new words and code before you merge them." },
    [RULE_REMOVED_PIN] = { "removed-pin", "A pin is removed",
                           "See that no client is still set to use it." },
    [RULE_UNPINNED_SKILL] = { "unpinned-skill", "A client would load a skill that has no pin",
                              "Pin the skill and commit its pin, or remove its folder." },
    [RULE_UNWRAPPED_SERVER] = { "unwrapped-server", "A client would use a server without the gate",
                                "Pin the server and have the entry start pinlatch, or remove the "
                                "entry." },
    [RULE_MISSING_PIN] = { "missing-pin", "A client is set to serve a pin that is not there",
                           "Commit the pin, or remove the entry." },
    [RULE_UNREADABLE_CONFIG] = { "unreadable-config", "A client's servers or skills cannot be read",
                                 "Nothing in the file was checked. Mend the fault that the message "
                                 "names." },
    [RULE_WEAKENED_HOOK] = { "weakened-hook", "pinlatch's hook is taken out or turned off",
                             "Without the hook a client loads skills unchecked. Restore the "
                             "settings from git." },
    [RULE_ENV_OVERRIDE] = { "steered-gate", "A client's settings choose how pinlatch runs",
                            "Take the variable out of the project's files, since it can get round "
                            "every pin." },
    [RULE_UNPINNED_HOOK] = { "unpinned-hook", "A client would run a command by itself",
                             REMOVE_OR_OVERRIDE },
    [RULE_UNPINNED_PLUGIN] = { "unpinned-plugin", "A client would load a plugin or a marketplace",
                               REMOVE_OR_OVERRIDE },
    [RULE_UNPINNED_PROMPT] = { "unpinned-prompt", "A client would load a command or an agent",
                               "The model follows its words, and no pin holds them. Read them "
                               "before you merge." },
    [RULE_LOOSE_PERMISSION] = { "loose-permission", "A client would act without asking",
                                REMOVE_OR_OVERRIDE },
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
                       levels[level], message_shown(arena, f->message), rules[f->rule].id);
            }
        }
        printf("Checked %zu pin%s%s%.12s: %zu error%s, %zu warning%s.\n", result->pins,
               plural(result->pins), result->base ? " against " : "",
               result->base ? result->base : "", counts[LEVEL_ERROR], plural(counts[LEVEL_ERROR]),
               counts[LEVEL_WARNING], plural(counts[LEVEL_WARNING]));
        return;
    }
    if (format == FORMAT_SARIF) {
        sarif_results results = { 0 };
        EACH(f, result->findings)
            VEC_ADD(arena, &results,
                    { rules[f->rule], levels[f->level], f->message, f->path, f->line });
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
