#include "app/report/scan.h"

#include "base/path.h"
#include "base/text.h"

static const char *const meanings[CAPABILITIES] = {
    [CAPABILITY_NETWORK] = "A skill's code uses the network",
    [CAPABILITY_EXEC] = "A skill's code starts other programs",
    [CAPABILITY_FILESYSTEM] = "A skill's code reads or writes files",
    [CAPABILITY_ENV] = "A skill's code reads environment variables",
    [CAPABILITY_DYNAMIC] = "A skill's code runs code that it computes or decodes",
    [CAPABILITY_AUTORUN] = "A client runs or allows something on loading a skill",
    [CAPABILITY_UNSCANNED] = "A skill has code that could not be read",
};

static const char *names_of(struct arena *arena, unsigned capabilities)
{
    struct strv names = { 0 };
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (capabilities & CAPABILITY_BIT(capability))
            strv_add(arena, &names, capability_name(capability));
    return names.len ? strv_join(arena, &names, ", ") : "no capability";
}

/* A line starts with a file's path, from the folder that the user named, and is not wrapped, so
 * that an editor can follow it. */
void scan_report_show(struct screen *screen, const struct inspection *skill)
{
    const struct scan_result *scan = &skill->scan;
    const char *path = skill->path;
    struct arena *arena = screen->out.arena;
    unsigned undeclared = scan_result_undeclared(scan);
    EACH(use, scan->observed) {
        bool exceeds = undeclared & CAPABILITY_BIT(use->capability);
        screen_print(screen, exceeds ? STYLE_WARNING : STYLE_PLAIN, "%s:%zu: %s: %s%s: %s\n",
                     text_escaped(arena, str_of(path_join(arena, path, use->file))), use->line,
                     exceeds ? "error" : "note", exceeds ? "undeclared " : "",
                     capability_name(use->capability), text_escaped(arena, str_of(use->what)));
    }
    screen_print(screen, STYLE_BOLD, "%s: shows %s; ", text_escaped(arena, str_of(path)),
                 names_of(arena, scan_result_observed(scan)));
    if (!scan->declares)
        screen_print(screen, STYLE_BOLD, "has no declaration\n");
    else if (!undeclared)
        screen_print(screen, STYLE_BOLD, "declares %s\n", names_of(arena, scan->declared));
    else
        screen_print(screen, STYLE_WARNING, "does not declare %s\n", names_of(arena, undeclared));
}

void scan_report_write(struct json_writer *w, const struct inspection *skill)
{
    const struct scan_result *scan = &skill->scan;
    json_open(w, NULL, '{');
    json_put_text(w, "path", skill->path);
    json_put_text(w, "name", scan->name);
    if (scan->declares)
        capabilities_write(w, "declared", scan->declared);
    else
        json_put_text(w, "declared", NULL);
    capabilities_write(w, "undeclared", scan_result_undeclared(scan));
    json_open(w, "observed", '[');
    EACH(use, scan->observed) {
        json_open(w, NULL, '{');
        json_put_text(w, "capability", capability_name(use->capability));
        json_put_text(w, "file", use->file);
        json_put_int(w, "line", (int64_t)use->line);
        json_put_text(w, "what", use->what);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "python_packages", &scan->python_packages);
    json_put_list(w, "node_packages", &scan->node_packages);
    json_close(w, '}');
}

void scan_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct inspection *skill)
{
    unsigned undeclared = scan_result_undeclared(&skill->scan);
    EACH(use, skill->scan.observed) {
        bool exceeds = undeclared & CAPABILITY_BIT(use->capability);
        const char *name = capability_name(use->capability);
        VEC_ADD(arena, results,
                { .rule = name,
                  .rule_text = meanings[use->capability],
                  .level = exceeds ? "error" : "note",
                  .message =
                      str_format(arena, "%s%s: %s", exceeds ? "undeclared " : "", name, use->what),
                  .path = path_join(arena, path, use->file),
                  .line = use->line });
    }
}
