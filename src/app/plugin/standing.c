/* How far a client is held to a plugin's pin. */
#include "app/clients/coverage.h"
#include "app/plugin/installed.h"
#include "app/plugin/plugin.h"

static struct use judge(struct arena *arena, const struct installed_plugin *plugin,
                        const struct usage *usage)
{
    const struct limits limits = limits_default();
    struct use use = { plugin->client, GUARDING_NONE, .path = plugin->folder };
    const struct part *unknown = plugin_first(&usage->pin->plugin, PART_UNKNOWN);
    struct pin_state state;
    struct error why = { 0 };
    if (unknown) {
        use.how = plugin_caution(arena, usage->pin);
    } else if (!plugin->is_copy) {
        use.how = "it loads the plugin itself, and not the approved copy; run `pinlatch init`";
    } else if (pin_state_read(arena, usage->subject, &state, &why) < 0 ||
               pin_state_require(usage->subject, &state, &why) < 0 ||
               plugin_check_copy(usage->subject, state.accepted, &limits, &why) < 0) {
        use.how = str_dup(arena, str_of(why.text));
    } else {
        use.guarding = GUARDING_ENFORCED;
        use.how = "it loads the approved copy";
    }
    return use;
}

void plugins_cover(struct arena *arena, const struct installed_plugins *found,
                   struct coverage *coverage)
{
    EACH(error, found->errors)
        strv_add_once(arena, &coverage->unread, *error);
    EACH(plugin, found->all) {
        bool is_pinned = false;
        if (!plugin->is_on)
            continue;
        EACH(usage, coverage->all) {
            if (!plugin_is_of(plugin, usage->subject, usage->pin))
                continue;
            VEC_ADD(arena, &usage->uses, judge(arena, plugin, usage));
            is_pinned = true;
        }
        if (is_pinned)
            continue;
        struct usage usage = { .name = plugin->name, .is_plugin = true };
        VEC_ADD(arena, &usage.uses,
                { plugin->client, GUARDING_NONE,
                  plugin->is_copy ? "its pin is gone" : "it loads the plugin itself",
                  .path = plugin->folder });
        VEC_ADD(arena, &coverage->all, usage);
    }
}
