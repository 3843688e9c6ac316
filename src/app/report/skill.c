#include "app/report/skill.h"

#include "app/report/lines.h"
#include "app/report/review.h"
#include "base/text.h"

#define PLACES_MAX 4
#define FILES_MAX 200

static const char *declaration(struct arena *arena, const struct scan_result *scan)
{
    struct strv parts = { 0 };
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (scan->declared & CAPABILITY_BIT(capability))
            strv_add(arena, &parts, capability_name(capability));
    EACH(host, scan->egress)
        strv_add(arena, &parts, str_format(arena, "egress to %s", *host));
    return parts.len ? strv_join(arena, &parts, ", ") : "that it needs nothing";
}

static void show_observed(struct screen *screen, struct arena *arena,
                          const struct scan_result *scan, enum capability capability)
{
    struct strv places = { 0 };
    size_t count = 0;
    EACH(use, scan->observed) {
        if (use->capability != capability)
            continue;
        if (capability == CAPABILITY_ENV)
            strv_add_once(arena, &places, use->what);
        else if (++count <= PLACES_MAX)
            strv_add(arena, &places,
                     str_format(arena, "%s:%zu (%s)", use->file, use->line, use->what));
    }
    if (count > PLACES_MAX)
        strv_add(arena, &places, str_format(arena, "and %zu more files", count - PLACES_MAX));
    if (places.len)
        review_show_row(
            screen, STYLE_PLAIN, "uses",
            text_escaped(arena, str_of(str_format(arena, "%s: %s", capability_name(capability),
                                                  strv_join(arena, &places, ", ")))));
}

void skill_show_facts(struct screen *screen, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct scan_result *scan = &pin->skill.scan;
    review_show_row(screen, STYLE_PLAIN, "skill", pin_skill_root(pin)->path);
    if (scan->declares)
        review_show_row(screen, STYLE_PLAIN, "declares", declaration(&scratch, scan));
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        show_observed(screen, &scratch, scan, capability);
    EACH(id, pin->settings.waived)
        review_show_row(screen, STYLE_WARNING, "waived", *id);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct packages *packages = &pin->skill.packages[kind];
        struct strv wanted = skill_wants(&scratch, &pin->skill, kind);
        size_t count = json_count(packages->frozen.packages);
        if (wanted.len || packages_are_frozen(packages))
            review_show_row(screen, packages->frozen.scripts ? STYLE_WARNING : STYLE_PLAIN,
                            kind == RUNTIME_PYTHON ? "python" : "node",
                            str_format(&scratch, "%s: %zu package%s frozen%s",
                                       strv_join(&scratch, &wanted, ", "), count,
                                       count == 1 ? "" : "s",
                                       packages->frozen.scripts ? ", with install scripts" : ""));
    }
}

void skill_show_contents(struct screen *screen, const struct places *places, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct digest *digest = &pin_skill_root(pin)->tree;
    struct tree files = { 0 };
    struct error ignored;
    review_show_row(screen, STYLE_PLAIN, "about", pin->skill.scan.description);
    if (store_manifest(&scratch, places, digest, &files, &ignored) < 0)
        return;
    for (size_t i = 0; i < LESSER(files.len, FILES_MAX); i++)
        review_show_row(screen, STYLE_PLAIN, "file",
                        text_escaped(&scratch, str_of(files.at[i].path)));
    if (files.len > FILES_MAX)
        review_show_row(screen, STYLE_PLAIN, "file",
                        str_format(&scratch, "and %zu more", files.len - FILES_MAX));
    EACH(entry, files) {
        struct str text;
        if (!str_among(str_of(entry->path), WORDS("SKILL.md", "skill.md")) || entry->link ||
            store_read(&scratch, places, digest, entry, &text, &ignored) < 0)
            continue;
        screen_print(screen, STYLE_ADDED, "  + file %s\n", entry->path);
        lines_show(screen, STR(""), text);
    }
}
