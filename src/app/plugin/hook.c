/* Running a plugin's hook, which the copy's manifest does with `pinlatch run NAME --hook ID`. */
#include <stdlib.h>

#include "app/plugin/manifest.h"
#include "app/plugin/plugin.h"

/* The variables that a client gives a hook. The plugin's data are kept in its private home. */
#define PROLOGUE                                                                                   \
    "export CLAUDE_PLUGIN_ROOT=$1 CLAUDE_PLUGIN_DATA=$HOME CLAUDE_PROJECT_DIR=$2 "                 \
    "GEMINI_PROJECT_DIR=$2; workspacePath=$2; shift 2; "

const char *plugin_hook_id(struct arena *arena, const char *command)
{
    return str_format(arena, "%.16s", sha256_of(str_of(command)).hex);
}

int plugin_hook_command(struct arena *arena, const struct subject *subject,
                        const struct open_skill *plugin, const char *id, struct strv *out,
                        struct error *err)
{
    const char *project = getenv("CLAUDE_PROJECT_DIR");
    const char *root = plugin->root.origin;
    EACH(part, plugin->pin->plugin.parts) {
        if (part->kind != PART_HOOK || strcmp(plugin_hook_id(arena, part->what), id) != 0)
            continue;
        const char *script =
            str_format(arena, PROLOGUE "%s", manifest_with_root(arena, str_of(part->what), root));
        strv_add_all(
            arena, out,
            WORDS("bash", "-c", script, "hook", root, project ? project : subject->places->cwd));
        return 0;
    }
    return error_refuse(err, "%s: its pin has no such hook; if it was updated, restart the client",
                        subject->name);
}
