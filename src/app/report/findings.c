#include "app/report/findings.h"

#include "base/text.h"

static void show_remedy(struct screen *screen, struct arena *arena, const struct finding *finding)
{
    struct buf text = { .arena = arena };
    buf_puts(&text, "--waive ");
    text_shell_quote(&text, finding->lint.id);
    if (finding->item.definition) {
        const char *label = item_label(arena, finding->item.kind, finding->item.name);
        if (!finding->in_signature) {
            buf_puts(&text, ", --bare ");
            text_shell_quote(&text, label);
        }
        buf_puts(&text, " or --withhold ");
        text_shell_quote(&text, label);
    }
    screen_print(screen, STYLE_FAINT, "      to settle it: ");
    screen_quote(screen, STYLE_PLAIN, str_of(text_escaped(arena, buf_str(&text))));
    screen_end_line(screen);
}

static void show_finding(struct screen *screen, enum style style, char mark,
                         const struct finding *finding)
{
    AUTO_ARENA struct arena scratch = { 0 };
    screen_print(screen, style, "  %c ", mark);
    screen_quote(screen, STYLE_PLAIN,
                 str_of(text_escaped(&scratch, str_of(finding_text(&scratch, finding)))));
    screen_end_line(screen);
    screen_print(screen, STYLE_FAINT, "      %s\n", finding->lint.why);
}

static void show_waived(struct screen *screen, const struct proposal *p)
{
    bool first = true;
    EACH(finding, p->findings) {
        if (!finding->is_newly_waived)
            continue;
        if (first) {
            screen_end_line(screen);
            screen_print(screen, STYLE_WARNING, "Waived by this approval\n");
            first = false;
        }
        show_finding(screen, STYLE_WARNING, '!', finding);
    }
}

static void show_level(struct screen *screen, const struct proposal *p, enum lint_level level,
                       const char *heading)
{
    AUTO_ARENA struct arena scratch = { 0 };
    enum style style = level == LINT_QUARANTINE ? STYLE_WARNING : STYLE_BOLD;
    EACH(finding, p->findings) {
        if (!finding->is_open || (!finding->is_new && (p->differs || level == LINT_NOTE)) ||
            finding->lint.level != level)
            continue;
        if (heading) {
            screen_end_line(screen);
            screen_print(screen, style, "%s\n", heading);
            heading = NULL;
        }
        show_finding(screen, style, level == LINT_QUARANTINE ? '!' : '*', finding);
        if (level == LINT_QUARANTINE)
            show_remedy(screen, &scratch, finding);
    }
}

void findings_show(struct screen *screen, const struct proposal *p, bool notes)
{
    show_level(screen, p, LINT_QUARANTINE,
               p->pin->kind == SUBJECT_SKILL ? "Cannot be approved as it is"
                                             : "Quarantined: left out until you settle it");
    show_waived(screen, p);
    if (notes)
        show_level(screen, p, LINT_NOTE, "Notes");
}

static void write_list(struct json_writer *w, const char *key, const struct proposal *p,
                       bool waived)
{
    json_open(w, key, '[');
    EACH(finding, p->findings) {
        if (!(waived ? finding->is_newly_waived : finding->is_open))
            continue;
        json_open(w, NULL, '{');
        json_put_text(w, "id", finding->lint.id);
        json_put_text(w, "rule", finding->lint.rule);
        json_put_text(w, "level", finding->lint.level == LINT_QUARANTINE ? "quarantine" : "note");
        json_put_bool(w, "new", finding->is_new);
        if (finding->item.definition) {
            json_put_text(w, "item",
                          item_label(w->out.arena, finding->item.kind, finding->item.name));
            json_put_text(w, "field", finding->lint.field);
        } else {
            json_put_text(w, "file", finding->lint.field);
            json_put_int(w, "line", (int64_t)finding->lint.line);
        }
        if (finding->capability)
            json_put_text(w, "capability", finding->capability);
        json_put_str(w, "text", finding->lint.text);
        json_close(w, '}');
    }
    json_close(w, ']');
}

void findings_write(struct json_writer *w, const char *key, const struct proposal *p)
{
    write_list(w, key, p, false);
    write_list(w, "waived", p, true);
}
