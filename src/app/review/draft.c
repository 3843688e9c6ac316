/* The first form of a new pin, from what `add` was given: a command, a URL or a folder. */
#include "app/review/amend.h"

#include "app/plugin/plugin.h"
#include "app/review/origin.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/infer.h"
#include "trusted/source/command.h"

#define WRAPPER_MAX (64 * KIB)

static int draft_skill(struct arena *arena, const struct subject *subject, const char *typed,
                       struct pin *pin, struct error *err)
{
    const char *portable;
    const char *path;
    if (source_path(arena, subject, typed, &portable, err) < 0 ||
        portable_expand(arena, &subject->machine, portable, &path, err) < 0 ||
        infer_check_root(subject, path, err) < 0)
        return error_prefix(err, "%s: --skill", subject->name);
    if (!file_is_dir(path))
        return error_set(err, "%s: --skill takes the skill's folder, which %s is not",
                         subject->name, typed);
    pin->kind = SUBJECT_SKILL;
    code_add_root(arena, &pin->code, portable);

    const char *named = path_tidy(arena, path_from(arena, subject->places->cwd, typed));
    if (strcmp(named, path) != 0 && file_exists(named))
        pin->source.link = portable_path(arena, &subject->machine, named);
    return 0;
}

int draft_from_request(struct arena *arena, const struct review_request *request,
                       const struct subject *subject, struct pin *pin, struct error *err)
{
    const struct amendments *amendments = &request->amendments;
    const char *name = subject->name;
    bool has_command = request->command.len;

    if (has_command && request->skill_folder) {
        error_set(err, "%s: a %s has no command", name, request->is_plugin ? "plugin" : "skill");
        return error_advise(err, "once it is pinned, `pinlatch run %s SCRIPT` names its script",
                            name);
    }
    if (has_command && amendments->url)
        return error_set(err, "%s: --url is not for a skill or a server with a command", name);
    if (!has_command && !amendments->url && !request->skill_folder) {
        if (request->review_ids.len)
            return 0; /* the kept proposal has the pin */
        return error_set(err, "%s: the server's command is missing; put it after --, or give --url",
                         name);
    }

    if (request->skill_folder && origin_is_named(request->skill_folder)) {
        enum subject_kind kind = request->is_plugin ? SUBJECT_PLUGIN : SUBJECT_SKILL;
        if (origin_draft(arena, subject, request->skill_folder, kind, pin, err) < 0)
            return error_prefix(err, "%s: --%s", name, subject_kind_name(kind));
    } else if (request->skill_folder && (request->is_plugin ? plugin_set_source : draft_skill)(
                                            arena, subject, request->skill_folder, pin, err) < 0) {
        return -1;
    }
    if (amendments_apply(arena, amendments, subject, pin, err) < 0)
        return -1;
    int bridged = source_set_bridged(arena, subject, &request->command, pin, err);
    has_command &= !bridged;
    if (bridged < 0 ||
        (has_command && source_set_command(arena, subject, &request->command, pin, err) < 0))
        return error_prefix(err, "%s", name);
    if (source_check_credentials(arena, pin, err) < 0)
        return request->skill_folder ? -1 : error_prefix(err, "%s", name);
    if (!has_command)
        return 0;
    if (infer_check_command(pin, err) < 0 ||
        amendments_complete(arena, amendments, subject, pin, err) < 0)
        return error_prefix(err, "%s", name);
    return 0;
}

/* Whether `word` names a shell script with a line that runs a container. */
static bool wraps_container(const struct subject *subject, const char *word)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path;
    struct str text;
    struct error ignored;
    if (portable_expand(&scratch, &subject->machine, word, &path, &ignored) < 0 ||
        file_read(&scratch, path_from(&scratch, subject->places->cwd, path), WRAPPER_MAX, &text,
                  &ignored) < 0)
        return false;
    if (!str_ends(str_of(path), ".sh") &&
        !(str_starts(text, "#!") && str_find(str_until(text, "\n"), STR("sh"))))
        return false;
    for (struct str line; str_next(&text, '\n', &line);)
        if (!str_starts(str_trim(line), "#") &&
            (str_find(line, STR("docker run ")) || str_find(line, STR("podman run "))))
            return true;
    return false;
}

const char *draft_remark(const struct subject *subject, const struct pin *pin)
{
    const struct strv *command = &pin->source.command;
    bool is_confined = pin->source.kind == SOURCE_LOCAL && !pin->settings.no_sandbox;
    /* The script is the program, or an interpreter's first argument. */
    for (size_t i = 0; is_confined && i < LESSER(command->len, 2); i++)
        if (wraps_container(subject, command->at[i]))
            return "its script runs a container, which cannot work in the sandbox; make `docker "
                   "run` the command itself, or approve it with --no-sandbox";
    return infer_remark_on_code(pin);
}
