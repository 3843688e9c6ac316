/* A diagnosis, for a person and as JSON. */
#include "app/doctor/doctor.h"
#include "base/text.h"

#define ADVICE_WIDTH 78

static const struct {
    const char *name, *verdict;
    enum style style;
} healths[] = {
    [HEALTH_HOLDS] = { "holds", "Every protection holds.", STYLE_ADDED },
    [HEALTH_UNPROVEN] = { "unproven", "No verdict: not every protection could be tried.",
                          STYLE_WARNING },
    [HEALTH_MISSING] = { "missing", "Not every protection holds.", STYLE_REMOVED },
};

static void show_tool(struct screen *screen, const struct needed_tool *tool)
{
    screen_print(screen, STYLE_BOLD, "%-10s", tool->name);
    if (!tool->path) {
        screen_print(screen, STYLE_PLAIN, "not found (%s)\n", tool->without);
        return;
    }
    screen_quote(screen, STYLE_PLAIN, str_of(tool->version ? tool->version : "unknown version"));
    screen_print(screen, STYLE_PLAIN, " at ");
    screen_quote(screen, STYLE_PLAIN, str_of(tool->path));
    screen_end_line(screen);
}

static void show_remedy(struct screen *screen, const struct remedy *remedy)
{
    screen_print(screen, STYLE_PLAIN, "  -");
    for (struct str rest = str_of(remedy->advice), word; str_next(&rest, ' ', &word);) {
        if (screen->column + word.len >= ADVICE_WIDTH) {
            screen_end_line(screen);
            screen_print(screen, STYLE_PLAIN, "   ");
        }
        screen_print(screen, STYLE_PLAIN, " %.*s", STR_ARG(word));
    }
    screen_end_line(screen);
    /* Never wrapped, so that they can be copied. */
    EACH(command, remedy->commands) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct buf escaped = { .arena = &scratch };
        text_escape(&escaped, str_of(*command));
        screen_print(screen, STYLE_BOLD, "      %s\n", buf_str(&escaped).ptr);
    }
}

static void show_heading(struct screen *screen, enum style style, const char *heading)
{
    screen_end_line(screen);
    screen_print(screen, style, "%s\n", heading);
}

void diagnosis_show(struct screen *screen, const struct diagnosis *diagnosis)
{
    screen_print(screen, STYLE_BOLD, "%-10s", "sandbox");
    screen_print(screen, STYLE_PLAIN, "%s", diagnosis->host.summary);
    screen_quote(screen, STYLE_PLAIN, str_of(diagnosis->host.obstacle));
    screen_end_line(screen);
    screen_print(screen, STYLE_BOLD, "%-10s", "Landlock");
    if (diagnosis->host.landlock_abi)
        screen_print(screen, STYLE_PLAIN, "ABI %d\n", diagnosis->host.landlock_abi);
    else
        screen_print(screen, STYLE_PLAIN, "not available\n");
    show_tool(screen, &diagnosis->bubblewrap);
    show_tool(screen, &diagnosis->npm);
    show_tool(screen, &diagnosis->uv);
    screen_end_line(screen);
    EACH(protection, diagnosis->protections) {
        screen_print(screen, healths[protection->health].style, "%-10s",
                     healths[protection->health].name);
        screen_print(screen, STYLE_PLAIN, "%s\n", protection->promise);
        if (!protection->detail)
            continue;
        screen_print(screen, STYLE_PLAIN, "%-12s", "");
        screen_quote(screen, STYLE_FAINT, str_of(protection->detail));
        screen_end_line(screen);
    }
    show_heading(screen, healths[diagnosis->health].style, healths[diagnosis->health].verdict);
    if (diagnosis->host.refused.len)
        show_heading(screen, STYLE_BOLD, "On this machine pinlatch will refuse:");
    EACH(what, diagnosis->host.refused)
        screen_print(screen, STYLE_PLAIN, "  - %s\n", *what);
    if (diagnosis->host.remedies.len)
        show_heading(screen, STYLE_BOLD, "To mend that:");
    EACH(remedy, diagnosis->host.remedies)
        show_remedy(screen, remedy);
}

static void write_tool(struct json_writer *w, const struct needed_tool *tool)
{
    json_open(w, tool->name, '{');
    json_put_text(w, "path", tool->path);
    json_put_text(w, "version", tool->version);
    json_close(w, '}');
}

void diagnosis_write(struct json_writer *w, const struct diagnosis *diagnosis)
{
    json_open(w, NULL, '{');
    json_put_text(w, "status", healths[diagnosis->health].name);
    json_put_text(w, "sandbox", sandbox_name(diagnosis->host.backend));
    json_put_text(w, "obstacle", diagnosis->host.obstacle);
    json_put_int(w, "landlock_abi", diagnosis->host.landlock_abi);
    json_open(w, "tools", '{');
    write_tool(w, &diagnosis->bubblewrap);
    write_tool(w, &diagnosis->npm);
    write_tool(w, &diagnosis->uv);
    json_close(w, '}');
    json_open(w, "protections", '[');
    EACH(protection, diagnosis->protections) {
        json_open(w, NULL, '{');
        json_put_text(w, "id", protection->id);
        json_put_text(w, "promise", protection->promise);
        json_put_text(w, "status", healths[protection->health].name);
        json_put_text(w, "detail", protection->detail);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "refused", &diagnosis->host.refused);
    json_open(w, "remedies", '[');
    EACH(remedy, diagnosis->host.remedies) {
        json_open(w, NULL, '{');
        json_put_text(w, "id", remedy->id);
        json_put_text(w, "advice", remedy->advice);
        json_put_list(w, "commands", &remedy->commands);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}
