/* How a pin is started and what it may reach, as a review and `show` have it. */
#include "app/report/review.h"
#include "app/report/skill.h"
#include "base/file.h"
#include "base/path.h"
#include "core/pin/portable.h"
#include "core/pin/source.h"
#include "trusted/sandbox/view.h"

void review_show_row(struct screen *screen, enum style style, const char *label, const char *value)
{
    screen_print(screen, STYLE_FAINT, "  %-9s ", label);
    screen_quote(screen, style, str_of(value));
    screen_end_line(screen);
}

static void show_code(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    const struct frozen *frozen = &pin->code.frozen;
    EACH(root, pin->code.roots)
        review_show_row(screen, STYLE_PLAIN, "code", root->path);
    if (!source_has_packages(&pin->source)) {
        if (!pin->code.roots.len)
            review_show_row(screen, STYLE_WARNING, "code", "not pinned: only its words are");
        return;
    }
    const char *name = pin->source.runner.requirements.at[0].name;
    size_t count = json_count(frozen->packages);
    review_show_row(screen, STYLE_PLAIN, "code",
                    code_is_frozen(&pin->code)
                        ? str_format(arena, "%s %.*s, %zu package%s in all, started by %s", name,
                                     STR_ARG(frozen_version(arena, frozen, pin->source.kind, name)),
                                     count, count == 1 ? "" : "s", frozen->entry)
                        : str_format(arena, "%s, to be installed and frozen", name));
    if (frozen->scripts)
        review_show_row(screen, STYLE_WARNING, "scripts",
                        "packages run code of their own as they are installed");
}

/* The path that a word of the command names, or NULL. /api/v1 is more likely part of a URL. */
static const char *path_in(struct arena *arena, const char *word)
{
    struct error ignored;
    word = word[0] == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
    if (str_starts(str_of(word), "${HOME}/"))
        word = str_format(arena, "~%s", word + strlen("${HOME}"));
    if (!strchr(word, '/') || portable_check_path(word, &ignored) < 0)
        return NULL;
    const char *top = str_dup(arena, (struct str){ word, 1 + strcspn(word + 1, "/") });
    return word[0] != '/' ||
                   (file_is_dir(top) && !view_is_system(word) && !path_below(word, "/dev"))
               ? word
               : NULL;
}

/* A server that is denied such a path often makes one of its own, and reports success. */
static void show_ungranted(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    for (size_t i = 1; i < pin->source.command.len; i++) {
        const char *path = path_in(arena, pin->source.command.at[i]);
        if (!path || code_holds(&pin->code, path) ||
            (path[0] == '$' && grants_cover(&pin->grants, GRANT_READ, CALLER_FOLDER)))
            continue;
        if (!grants_cover(&pin->grants, GRANT_READ, path))
            review_show_row(
                screen, STYLE_WARNING, "absent",
                str_format(arena,
                           "%s is not granted, so a write there fails or stays in the sandbox",
                           path));
    }
}

/* The kernel cannot tell reading a file from running it. */
static void show_loadable(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++)
        EACH(granted, pin->grants.of[kind])
            EACH(root, pin->code.roots)
                if (path_below(root->path, *granted)) {
                    review_show_row(
                        screen, STYLE_WARNING, "unpinned",
                        str_format(arena, "any other code that it loads from %s; --code adds that",
                                   *granted));
                    break;
                }
}

void review_show_launch(struct screen *screen, const struct pin *pin)
{
    static const char *const meanings[GRANT_KINDS] = {
        [GRANT_EXEC] = "may start other programs",
        [GRANT_SAMPLING] = "may send prompts of its own to the client's model",
    };
    AUTO_ARENA struct arena scratch = { 0 };
    if (pin->kind == SUBJECT_SKILL) {
        skill_show_facts(screen, pin);
    } else if (pin->source.url) {
        review_show_row(screen, STYLE_PLAIN, "url", pin->source.url);
        EACH(header, pin->source.headers)
            review_show_row(screen, STYLE_PLAIN, "header", *header);
    } else {
        review_show_row(screen, STYLE_PLAIN, "command", source_line(&scratch, &pin->source));
        show_code(screen, &scratch, pin);
    }
    if (pin->settings.dev_until)
        review_show_row(screen, STYLE_WARNING, "dev",
                        "its words and bytes may change without a review, for now");
    if (pin->settings.no_sandbox)
        review_show_row(screen, STYLE_WARNING, "sandbox", "none: it can reach all that you can");
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        EACH(value, pin->grants.of[kind])
            review_show_row(screen, STYLE_PLAIN, grant_kind_name(kind),
                            strcmp(*value, CALLER_FOLDER) == 0 ? CALLER_FOLDER
                                ": the folder that it is run from, unless that is a whole home"
                            : **value ? *value
                                      : meanings[kind]);
    if (pin->source.command.len && !pin->settings.no_sandbox) {
        show_ungranted(screen, &scratch, pin);
        show_loadable(screen, &scratch, pin);
    }
}
