#include "report/record.h"

#include "base/text.h"
#include "json/writer.h"

#define SHORT_DIGEST 12

bool record_is_refusal(const struct json *record)
{
    return str_ends(json_string(json_get(record, "kind")), ".refused") ||
           str_is(json_string(json_get(json_get(record, "payload"), "decision")), "deny");
}

/* These say the same in every record of a run, or are for programs. */
static bool is_left_out(const struct json *member, bool refusal)
{
    if (str_is(member->key, "reason") && !refusal)
        return str_is(member->string, "approved");
    return str_among(member->key, WORDS("invocation_id", "policy_digest", "args_digest", "part_of",
                                        "capture", "observed_via", "item_kind", "pid", "version"));
}

static void show_member(struct screen *screen, struct arena *arena, const struct json *member)
{
    struct str value = member->type == JSON_STRING ? member->string : json_flat(arena, member);
    if (json_get(member, "profile"))
        value = json_get(member, "value")
                    ? str_head(json_string(json_get(member, "value")), SHORT_DIGEST)
                    : json_string(json_get(json_get(member, "no_digest"), "reason"));
    else if (member->type == JSON_STRING && !str_is(member->key, "arguments") &&
             !str_only(value, ALPHANUMERIC "_-./:"))
        value = json_flat(arena, member);
    if (str_among(member->key, WORDS("decision", "tool_name", "status"))) {
        screen_print(screen, STYLE_BOLD, " %s", text_escaped(arena, value));
    } else if (value.len) {
        screen_print(screen, STYLE_FAINT, " %s=", text_escaped(arena, member->key));
        screen_print(screen, STYLE_PLAIN, "%s", text_escaped(arena, value));
    }
}

static const char *field(struct arena *arena, const struct json *record, const char *key)
{
    return text_escaped(arena, json_string(json_get(record, key)));
}

void record_show(struct screen *screen, const struct json *record)
{
    AUTO_ARENA struct arena scratch = { 0 };
    bool refusal = record_is_refusal(record);
    screen_print(screen, STYLE_FAINT, "%.19sZ ", field(&scratch, record, "event_time"));
    screen_print(screen, STYLE_PLAIN, "%s ", field(&scratch, record, "subject"));
    screen_print(screen, refusal ? STYLE_REMOVED : STYLE_PLAIN, "%s",
                 field(&scratch, record, "kind"));
    JSON_EACH(member, json_get(record, "payload"))
        if (!is_left_out(member, refusal))
            show_member(screen, &scratch, member);
    screen_end_line(screen);
}
