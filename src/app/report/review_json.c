/* A proposal as JSON. docs/commands.md has the keys, which only ever grow. */
#include "app/report/findings.h"
#include "app/report/lines.h"
#include "app/report/review.h"
#include "base/json/diff.h"

static void write_fields(struct json_writer *w, const struct change *change)
{
    json_differences fields = { 0 };
    if (change->action == CHANGE_CHANGED)
        fields = json_diff(w->out.arena, change->before, change->after);
    else if (change->before || change->after)
        VEC_ADD(w->out.arena, &fields, { "", change->before, change->after });
    json_open(w, "fields", '[');
    EACH(d, fields) {
        json_open(w, NULL, '{');
        json_put_text(w, "field", d->field);
        if (d->before)
            json_put(w, "before", d->before);
        if (d->after)
            json_put(w, "after", d->after);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static void write_change(struct json_writer *w, const struct change *change, bool proposed)
{
    json_open(w, NULL, '{');
    json_put_text(w, "kind", change->kind);
    json_put_str(w, "name", change->name);
    json_put_text(w, "change", change_action_name(change->action));
    json_put_list(w, "widens", &change->widens);
    json_put_bool(w, "proposed", proposed);
    if (change->pinned)
        digest_write(w, "pinned_digest", &change->pinned->digest);
    if (change->observed) {
        digest_write(w, "observed_digest", &change->observed->digest);
        json_put_bool(w, "in_session", change->observed->offer == OFFER_IN_SESSION);
    }
    if (change->note)
        json_put_text(w, "note", change->note);
    if (change_is_file(change))
        lines_write(w, "lines", json_string(change->before), json_string(change->after));
    else
        write_fields(w, change);
    json_close(w, '}');
}

static const char *status_of(const struct review *r)
{
    const struct proposal *p = &r->proposal;
    if (r->outcome == REVIEW_BLOCKED)
        return "refused";
    if (!p->differs)
        return "unchanged";
    if (r->outcome == REVIEW_APPROVED)
        return "approved";
    if (!p->state.file)
        return "new";
    return p->state.acceptance == ACCEPTED ? "changed" : "not-accepted";
}

void review_write(struct json_writer *w, const struct review *r)
{
    const struct proposal *p = &r->proposal;
    json_open(w, NULL, '{');
    json_put_text(w, "name", p->subject->name);
    json_put_text(w, "status", status_of(r));
    json_put_text(w, "review", p->differs ? p->id.text : NULL);
    json_put_text(w, "path", p->subject->pin_path);
    json_put_bool(w, "local", p->local);
    json_open(w, "changes", '[');
    for (int widening = 1; widening >= 0; widening--)
        EACH(change, p->changes)
            if (!!change->widens.len == widening)
                write_change(w, change, true);
    EACH(change, p->seen_items)
        write_change(w, change, false);
    json_close(w, ']');
    if (p->pin->kind == SUBJECT_SKILL)
        scan_result_write(w, "skill", &p->pin->skill.scan);
    grants_write(w, "grants", &p->pin->grants);
    findings_write(w, "findings", p);
    json_put_list(w, "problems", &p->problems);
    json_put_list(w, "denied_hosts", &p->denied);
    if (p->unobserved)
        json_put_text(w, "unobserved", p->unobserved);
    json_close(w, '}');
}
