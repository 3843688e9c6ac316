/* A pin, for a person: how its subject is started, what it may reach, and a skill's files. */
#include "app/report/review.h"

#include "app/plugin/plugin.h"
#include "app/review/autorun.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/gate/gate.h"
#include "core/pin/reason.h"
#include "core/source/container.h"
#include "core/source/version.h"
#include "trusted/source/freeze.h"
#include "trusted/source/recipes.h"
#include "trusted/state/denied.h"

#define BLANK_NAMED_MAX 3 /* of tools with a blank schema */

#define PLACES_MAX 4 /* shown for one capability */
#define FILES_MAX 200

const char *pin_counts(struct arena *arena, const struct pin *pin)
{
    struct strv parts = { 0 };
    if (pin->kind == SUBJECT_SKILL)
        return "a skill";
    if (pin->kind == SUBJECT_PLUGIN)
        return plugin_counts(arena, pin);
    for (enum item_kind kind = ITEM_TOOL; kind < ITEM_KINDS; kind++) {
        size_t count = catalog_count(&pin->words.catalog, kind);
        if (count || kind == ITEM_TOOL)
            strv_add(arena, &parts,
                     str_format(arena, "%zu %s%s", count, item_kind_name(kind), plural(count)));
    }
    return strv_join(arena, &parts, ", ");
}

static void show_skill_facts(struct screen *screen, const struct subject *subject,
                             const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct scan_result *scan = &pin->skill.scan;
    if (pin->kind == SUBJECT_SKILL)
        screen_row(screen, STYLE_PLAIN, "skill", pin_skill_root(pin)->path);

    if (pin->source.origin.commit)
        screen_rowf(screen, STYLE_PLAIN, "from", "%s, at commit %s",
                    origin_text(&scratch, &pin->source.origin), pin->source.origin.commit);

    struct strv declared = { 0 };
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (scan->declared & CAPABILITY_BIT(capability))
            strv_add(&scratch, &declared, capability_name(capability));
    EACH(host, scan->egress)
        strv_add(&scratch, &declared, str_format(&scratch, "egress to %s", *host));
    if (scan->declares)
        screen_row(screen, STYLE_PLAIN, "declares",
                   declared.len ? strv_join(&scratch, &declared, ", ") : "that it needs nothing");

    for (enum capability capability = 0; capability < CAPABILITIES; capability++) {
        struct strv places = { 0 };
        size_t count = 0;
        EACH(use, scan->observed) {
            if (use->capability != capability || capability == CAPABILITY_AUTORUN)
                continue;
            if (capability == CAPABILITY_ENV)
                strv_add_once(&scratch, &places, use->what);
            else if (++count <= PLACES_MAX)
                strv_add(&scratch, &places,
                         str_format(&scratch, "%s:%zu (%s)", use->file, use->line, use->what));
        }
        if (count > PLACES_MAX)
            strv_add(&scratch, &places,
                     str_format(&scratch, "and %zu more files", count - PLACES_MAX));
        if (places.len)
            screen_rowf(screen, STYLE_PLAIN, "uses", "%s: %s", capability_name(capability),
                        text_escaped(&scratch, str_of(strv_join(&scratch, &places, ", "))));
    }
    autorun_list autorun = autorun_of(&scratch, subject ? subject->places : NULL, pin);
    EACH(use, autorun)
        screen_rowf(screen, STYLE_WARNING, "uses", "autorun, outside the sandbox: %s",
                    text_escaped(&scratch, str_of(autorun_line(&scratch, use))));
    EACH(id, pin->settings.waived)
        screen_row(screen, STYLE_WARNING, "waived", *id);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct packages *packages = &pin->skill.packages[kind];
        struct strv wanted = skill_wants(&scratch, &pin->skill, kind);
        size_t count = json_count(packages->frozen.packages);
        if (wanted.len || packages_are_frozen(packages))
            screen_rowf(screen, packages->frozen.scripts ? STYLE_WARNING : STYLE_PLAIN,
                        kind == RUNTIME_PYTHON ? "python" : "node", "%s: %zu package%s frozen%s",
                        strv_join(&scratch, &wanted, ", "), count, plural(count),
                        packages->frozen.scripts ? ", with install scripts" : "");
    }
}

static void show_image(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    const struct container *container = pin->source.runner.container;
    const char *digest = pin_version(arena, pin);
    screen_rowf(screen, STYLE_PLAIN, "code", "the image %s, %s",
                pin->source.runner.requirements.at[0].name,
                digest ? digest : "to be fetched and run with no engine");
    EACH(volume, container->volumes)
        if (volume->kind == VOLUME_NAMED)
            screen_rowf(screen, STYLE_WARNING, "volume",
                        "%s is this pin's own; it has nothing of the engine's volume of that name",
                        volume->source);
}

static void show_code(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    const struct frozen *frozen = &pin->code.frozen;
    EACH(root, pin->code.roots)
        screen_row(screen, STYLE_PLAIN, "code", root->path);
    if (pin->source.kind == SOURCE_IMAGE) {
        show_image(screen, arena, pin);
        return;
    }
    if (!source_has_packages(&pin->source)) {
        if (!pin->code.roots.len)
            screen_row(screen, STYLE_WARNING, "code", "not pinned: only its words are");
        return;
    }
    const struct runner *runner = &pin->source.runner;
    const char *name = runner->has_no_package ? "its packages" : runner->requirements.at[0].name;
    size_t count = json_count(frozen->packages);
    if (code_is_frozen(&pin->code) && runner->has_no_package)
        screen_rowf(screen, STYLE_PLAIN, "code", "%zu package%s, started by %s", count,
                    plural(count), frozen->entry);
    else if (code_is_frozen(&pin->code))
        screen_rowf(screen, STYLE_PLAIN, "code", "%s %.*s, %zu package%s in all, started by %s",
                    name, STR_ARG(frozen_version(arena, frozen, pin->source.kind, name)), count,
                    plural(count), frozen->entry);
    else
        screen_rowf(screen, STYLE_PLAIN, "code", "%s, to be installed and frozen", name);
    if (source_repository(&pin->source))
        screen_row(screen, STYLE_WARNING, "build",
                   "its repository's own build runs as it is installed, in a sandbox");
    if (frozen->scripts)
        screen_row(screen, STYLE_WARNING, "scripts",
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
    if (word[0] == '/' && (!file_is_dir(top) || view_is_system(word) || path_below(word, "/dev")))
        return NULL;
    return word;
}

/* A server that cannot see the path in its command often creates it in the sandbox, and reports
 * success. */
static void show_grant_gaps(struct screen *screen, struct arena *arena, const struct pin *pin)
{
    for (size_t i = 1; i < pin->source.command.len; i++) {
        const char *path = path_in(arena, pin->source.command.at[i]);
        if (!path || code_holds(&pin->code, path) ||
            (path[0] == '$' && (grants_cover(&pin->grants, GRANT_READ, CALLER_FOLDER) ||
                                pin->grants.of[GRANT_PROJECT].len)))
            continue;
        if (!grants_cover(&pin->grants, GRANT_READ, path))
            screen_rowf(screen, STYLE_WARNING, "absent",
                        "%s is not granted, so a write there fails or stays in the sandbox", path);
    }

    /* A grant that holds the code lets the subject load its neighbours too: the kernel cannot tell
     * reading a file from running it. */
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++)
        EACH(granted, pin->grants.of[kind])
            EACH(root, pin->code.roots)
                if (path_below(root->path, granted->text)) {
                    screen_rowf(screen, STYLE_WARNING, "unpinned",
                                "any other code that it loads from %s; --code adds that",
                                granted->text);
                    break;
                }
}

static const char *grant_in_words(struct arena *arena, const struct grant *grant)
{
    if (grant->kind == GRANT_EXEC)
        return "may start other programs";
    if (grant->kind == GRANT_SAMPLING)
        return "may send prompts of its own to the client's model";
    if (grant->kind == GRANT_PROJECT && strcmp(grant->text, "read") == 0)
        return "may read the checkout that it is started in";
    if (grant->kind == GRANT_PROJECT)
        return "may change the checkout that it is started in, and commit; not git's hooks or "
               "config";
    if (grant->secret)
        return str_format(arena, "%s: it may use this there, and holds only a placeholder",
                          grant->text);
    if (grant->kind == GRANT_PUBLISH)
        return str_format(arena,
                          "%s: programs and web pages on this machine may reach its listener",
                          grant->text);
    if (grant->host && host_rule_is_range(grant->host))
        return str_format(arena,
                          "%s: any service of this machine on those ports, but pinlatch's own",
                          grant->text);
    if (strcmp(grant->text, CALLER_FOLDER) == 0)
        return CALLER_FOLDER ": the folder that it is run from, unless that is a whole home";
    return grant->text;
}

/* A range of ports says for itself what it reaches. */
bool grant_is_sensitive(struct arena *arena, const struct subject *subject,
                        const struct grant *grant)
{
    const char *value = grant->text;
    struct error ignored;
    if (subject && grant->secret)
        return denied_is_sensitive(subject, GRANT_NET, host_rule_text(arena, grant->host));
    if (!subject || grant->kind > GRANT_NET || (grant->host && host_rule_is_range(grant->host)))
        return false;
    return portable_expand(arena, &subject->machine, value, &value, &ignored) == 0 &&
           denied_is_sensitive(subject, grant->kind, value);
}

void grant_show_meaning(struct screen *screen, const struct subject *subject,
                        const struct grant *grant)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *words = grant_in_words(&scratch, grant);
    if (grant_is_sensitive(&scratch, subject, grant))
        words = str_format(&scratch, "sensitive: %s", denial_danger(grant->kind));
    if (words == grant->text)
        return;
    screen_print(screen, STYLE_PLAIN, "      ");
    screen_quote_line(screen, STYLE_PLAIN, words);
}

const char *date_text(struct arena *arena, int64_t seconds)
{
    struct timestamp stamp =
        time_format(LESSER(GREATER(seconds, 0), INT64_MAX / 1000000) * 1000000);
    return str_format(arena, "%.10s %.5s UTC", stamp.text, stamp.text + strlen("2026-01-31T"));
}

void pin_show_launch(struct screen *screen, const struct subject *subject, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (pin->kind == SUBJECT_PLUGIN)
        plugin_show_parts(screen, pin);
    if (pin_is_folder(pin)) {
        show_skill_facts(screen, subject, pin);
    } else if (pin_is_remote(pin)) {
        screen_row(screen, STYLE_PLAIN, "url", pin->source.url);
        EACH(header, pin->source.headers)
            screen_row(screen, STYLE_PLAIN, "header", *header);
    } else {
        screen_row(screen, STYLE_PLAIN, "command", source_line(&scratch, &pin->source));
        show_code(screen, &scratch, pin);
    }
    if (pin->settings.dev_until)
        screen_row(screen, STYLE_WARNING, "dev",
                   str_format(&scratch, "its words and bytes may change without a review, until %s",
                              date_text(&scratch, pin->settings.dev_until)));
    if (pin->settings.no_sandbox)
        screen_row(screen, STYLE_WARNING, "sandbox", "none: it can reach all that you can");
    EACH_GRANT(grant, pin->grants) {
        bool is_wide = grant->host && host_rule_is_range(grant->host);
        screen_row(screen, is_wide ? STYLE_WARNING : STYLE_PLAIN, grant_kind_name(grant->kind),
                   grant_in_words(&scratch, grant));
        if (grant_is_sensitive(&scratch, subject, grant))
            screen_rowf(screen, STYLE_WARNING, "", "sensitive: %s", denial_danger(grant->kind));
    }
    if (pin->settings.hidden.len && !pin->settings.no_sandbox)
        screen_rowf(screen, STYLE_PLAIN, "hide", "%s (but not what git has)",
                    strv_join(&scratch, &pin->settings.hidden, " "));
    if (subject && recipes_offer_read_only(subject, pin))
        screen_row(screen, STYLE_PLAIN, "request", "any; --request read-only allows only reading");
    if (pin->source.command.len && !pin->settings.no_sandbox)
        show_grant_gaps(screen, &scratch, pin);
    struct strv reasons = reasons_listed(&scratch, &pin->settings);
    EACH(reason, reasons)
        screen_row(screen, STYLE_PLAIN, "reason", text_escaped(&scratch, str_of(*reason)));
    EACH(server, pin->plugin.servers) {
        screen_row(screen, STYLE_BOLD, "server", (*server)->name);
        pin_show_launch(screen, subject, *server);
    }
}

void pin_show_skill(struct screen *screen, const struct places *places, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct digest *digest = &pin_skill_root(pin)->tree;
    struct tree files = { 0 };
    struct error ignored;
    if (pin->kind == SUBJECT_SKILL)
        screen_row(screen, STYLE_PLAIN, "about", pin->skill.scan.description);
    if (store_manifest(&scratch, places, digest, &files, &ignored) < 0)
        return;
    for (size_t i = 0; i < LESSER(files.len, FILES_MAX); i++)
        screen_row(screen, STYLE_PLAIN, "file", text_escaped(&scratch, str_of(files.at[i].path)));
    if (files.len > FILES_MAX)
        screen_rowf(screen, STYLE_PLAIN, "file", "and %zu more", files.len - FILES_MAX);
    EACH(entry, files) {
        struct str text;
        bool is_part = false;
        EACH(part, pin->plugin.parts)
            is_part |= part->kind < PART_HOOK && strcmp(part->file, entry->path) == 0;
        if (!(is_part || word_in(str_of(entry->path), "SKILL.md skill.md GEMINI.md")) ||
            entry->link || store_read(&scratch, places, digest, entry, &text, &ignored) < 0)
            continue;
        change_show(screen, &(struct change){ CHANGE_ADDED, CHANGE_OF_FILE, str_of(entry->path),
                                              .after = json_new_string(&scratch, text) });
    }
}

const char *blank_schema_caution(struct arena *arena, const struct pin *pin)
{
    struct strv names = { 0 };
    EACH(item, pin->words.catalog) {
        /* A bare {} is how people write "no arguments". A failed generator leaves its $schema. */
        if (!has_blank_schema(item) ||
            !json_get(json_get(item->definition, "inputSchema"), "$schema") ||
            settings_withhold(&pin->settings, item->kind, item->name))
            continue;
        bool is_mended = false;
        EACH(allowed, pin->settings.allowed_args)
            is_mended |= settings_allow_argument(&pin->settings, item->name,
                                                 str_of(strrchr(*allowed, '.') + 1));
        if (!is_mended)
            strv_add_once(arena, &names, str_dup(arena, text_clip(item->name, 40)));
    }
    if (!names.len)
        return NULL;
    size_t more = names.len - LESSER(names.len, (size_t)BLANK_NAMED_MAX);
    names.len -= more;
    return str_format(
        arena,
        "calls with arguments will %s for the tools whose schema is blank (%s%s); upgrade the "
        "server, or approve it with --allow-arg TOOL.ARGUMENT for each argument",
        pin->settings.strip_unknown_args ? "lose them" : "be refused",
        strv_join(arena, &names, ", "), more ? str_format(arena, " and %zu more", more) : "");
}
