#include "app/report/lint.h"

#include "base/path.h"
#include "base/text.h"

#define QUOTE_MAX (2 * KIB)

static const char *file_of(struct arena *arena, const char *path, const struct inspection *subject,
                           const struct lint_finding *finding)
{
    return subject->is_folder ? path_join(arena, path, finding->field) : path;
}

size_t lint_report_quarantines(const struct inspection *subject)
{
    size_t count = 0;
    EACH(finding, subject->findings)
        count += finding->level == LINT_QUARANTINE;
    return count;
}

static bool same_sentence(const struct lint_finding *a, const struct lint_finding *b)
{
    return a->line == b->line && strcmp(a->field, b->field) == 0 && str_equal(a->text, b->text);
}

static void show_sentence(struct screen *screen, const struct inspection *subject,
                          const struct lint_finding *first, const struct lint_finding *end)
{
    struct arena *arena = screen->out.arena;
    const char *file = text_escaped(arena, str_of(file_of(arena, subject->path, subject, first)));
    struct str quote = text_clip(first->text, QUOTE_MAX);
    for (const struct lint_finding *finding = first; finding < end; finding++)
        screen_print(screen, finding->level == LINT_QUARANTINE ? STYLE_WARNING : STYLE_BOLD,
                     "%s:%zu: %s: %s%s%s\n", file, finding->line, lint_level_name(finding->level),
                     finding->id, subject->is_folder ? "" : " at ",
                     subject->is_folder ? "" : text_escaped(arena, str_of(finding->field)));
    screen_print(screen, STYLE_FAINT, "  | ");
    screen_quote(screen, STYLE_PLAIN, quote);
    if (quote.len < first->text.len)
        screen_print(screen, STYLE_FAINT, " (and %zu more bytes)", first->text.len - quote.len);
    screen_end_line(screen);
    for (const struct lint_finding *finding = first; finding < end; finding++) {
        screen_print(screen, STYLE_PLAIN, "  why: %s\n", finding->why);
        screen_print(screen, STYLE_PLAIN, "  fix: %s\n", finding->remedy);
    }
}

void lint_report_show(struct screen *screen, const struct inspection *subject)
{
    const lint_findings *findings = &subject->findings;
    size_t quarantines = lint_report_quarantines(subject);
    for (size_t first = 0, end = 0; first < findings->len; first = end) {
        while (end < findings->len && same_sentence(&findings->at[first], &findings->at[end]))
            end++;
        show_sentence(screen, subject, findings->at + first, findings->at + end);
    }
    screen_print(screen, quarantines ? STYLE_WARNING : STYLE_BOLD,
                 "%s: %s; %zu to quarantine, %zu to note\n",
                 text_escaped(screen->out.arena, str_of(subject->path)),
                 quarantines ? "quarantine" : "pass", quarantines, findings->len - quarantines);
}

void lint_report_write(struct json_writer *w, const struct inspection *subject)
{
    json_open(w, NULL, '{');
    json_put_text(w, "path", subject->path);
    json_put_text(w, "verdict", lint_report_quarantines(subject) ? "quarantine" : "pass");
    json_open(w, "findings", '[');
    EACH(finding, subject->findings) {
        json_open(w, NULL, '{');
        json_put_text(w, "id", finding->id);
        json_put_text(w, "rule", finding->rule);
        json_put_text(w, "level", lint_level_name(finding->level));
        json_put_text(w, "field", finding->field);
        json_put_int(w, "line", (int64_t)finding->line);
        json_put_str(w, "text", finding->text);
        json_put_text(w, "why", finding->why);
        json_put_text(w, "remedy", finding->remedy);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

void lint_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct inspection *subject)
{
    EACH(finding, subject->findings)
        VEC_ADD(arena, results,
                { .rule = finding->rule,
                  .rule_text = lint_rules[finding->rule_id].summary,
                  .level = finding->level == LINT_QUARANTINE ? "error" : "note",
                  .message = str_format(arena, "%s at %s: \"%s\": %s; %s", finding->id,
                                        text_escaped(arena, str_of(finding->field)),
                                        text_escaped(arena, text_clip(finding->text, QUOTE_MAX)),
                                        finding->why, finding->remedy),
                  .path = file_of(arena, path, subject, finding),
                  .line = finding->line });
}
