#include "app/cli/log.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/timeparse.h"

int log_flag_time(const struct invocation *in, enum flag flag, struct timestamp *out,
                  struct error *err)
{
    const char *text = flag_value(in, flag);
    bool takes_time = flag != FLAG_KEEP;
    int64_t moment;
    if (!text)
        return 0;
    if (!time_parse_ago(str_of(text), &moment) &&
        !(takes_time && time_parse(str_of(text), &moment)))
        return error_set(
            err, "--%s takes %sa duration such as 90m or 30d, not `%s`", flag_name(flag),
            takes_time ? "a time such as 2026-01-31 or 2026-01-31T09:00Z, or " : "", text);
    *out = time_format(moment);
    return 0;
}

int log_filter_read(const struct invocation *in, struct log_filter *out, struct error *err)
{
    *out = (struct log_filter){ .subjects = strv_copy(in->arena, &in->operands) };
    EACH(use, in->flags)
        if (use->flag == FLAG_SUBJECT)
            strv_add(in->arena, &out->subjects, use->value);
    if (log_flag_time(in, FLAG_SINCE, &out->since, err) < 0)
        return -1;
    return log_flag_time(in, FLAG_UNTIL, &out->until, err);
}

bool log_filter_passes(const struct log_filter *filter, const struct json *record)
{
    struct str time = record_text(record, "event_time");
    return (!filter->subjects.len ||
            str_among(record_text(record, "subject"), filter->subjects.at)) &&
           str_compare(time, str_of(filter->since.text)) >= 0 &&
           (!filter->until.text[0] || str_compare(time, str_of(filter->until.text)) < 0);
}

void log_print_problems(const struct audit *audit, FILE *stream)
{
    EACH(problem, audit->problems) {
        fprintf(stream, "log/%s", text_escaped(audit->arena, str_of(problem->file)));
        if (problem->record)
            fprintf(stream, ": record %" PRId64, problem->record);
        fprintf(stream, " %s\n", problem->what);
    }
    if (audit->problem_count > AUDIT_PROBLEMS_KEPT)
        fprintf(stream, "and %" PRId64 " more\n", audit->problem_count - AUDIT_PROBLEMS_KEPT);
}

void log_put_problems(struct json_writer *w, const struct audit *audit)
{
    json_put_int(w, "problem_count", audit->problem_count);
    json_open(w, "problems", '[');
    EACH(problem, audit->problems) {
        json_open(w, NULL, '{');
        json_put_text(w, "file", problem->file);
        if (problem->record)
            json_put_int(w, "record", problem->record);
        json_put_text(w, "problem", problem->what);
        json_close(w, '}');
    }
    json_close(w, ']');
}
