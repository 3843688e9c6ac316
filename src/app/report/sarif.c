#include "app/report/check.h"

#include "base/path.h"

static void put_message(struct json_writer *w, const char *key, const char *text)
{
    json_open(w, key, '{');
    json_put_text(w, "text", text);
    json_close(w, '}');
}

void sarif_write(struct json_writer *w, const sarif_results *results, const char *base)
{
    json_open(w, NULL, '{');
    json_put_text(w, "version", "2.1.0");
    json_open(w, "runs", '[');
    json_open(w, NULL, '{');

    struct strv described = { 0 };
    json_open(w, "tool", '{');
    json_open(w, "driver", '{');
    json_put_text(w, "name", "pinlatch");
    json_put_text(w, "version", PINLATCH_VERSION);
    json_open(w, "rules", '[');
    EACH(result, *results) {
        if (strv_has(&described, result->rule))
            continue;
        strv_add(w->out.arena, &described, result->rule);
        json_open(w, NULL, '{');
        json_put_text(w, "id", result->rule);
        put_message(w, "shortDescription", result->rule_text);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
    json_close(w, '}');

    json_open(w, "results", '[');
    EACH(result, *results) {
        json_open(w, NULL, '{');
        json_put_text(w, "ruleId", result->rule);
        json_put_text(w, "level", result->level);
        put_message(w, "message", result->message);

        const char *relative = path_below(result->path, base);
        json_open(w, "locations", '[');
        json_open(w, NULL, '{');
        json_open(w, "physicalLocation", '{');
        json_open(w, "artifactLocation", '{');
        json_put_text(w, "uri", path_uri(w->out.arena, relative ? relative : result->path));
        json_close(w, '}');
        if (result->line) {
            json_open(w, "region", '{');
            json_put_int(w, "startLine", (int64_t)result->line);
            json_close(w, '}');
        }
        json_close(w, '}');
        json_close(w, '}');
        json_close(w, ']');

        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
    json_close(w, ']');
    json_close(w, '}');
}
