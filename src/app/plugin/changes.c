/* How a plugin's parts and servers differ between two pins. Its files are compared as a skill's. */
#include "app/plugin/plugin.h"

static const struct pin nothing;

static struct str identity(struct arena *arena, const struct part *part, bool with_text)
{
    return str_of(str_format(arena, "%d %zu %s %s", part->kind, strlen(part->name), part->name,
                             with_text ? part->what : ""));
}

/* The parts of `these` that `those` lack. A skill, a command or an agent is its file's change, and
 * what is outside the sandbox is a change of `autorun`. */
static part_list surplus(struct arena *arena, const part_list *these, const part_list *those)
{
    struct hashmap counts = { .arena = arena };
    part_list out = { 0 };
    EACH(part, *those)
        ++*hashmap_at(&counts, identity(arena, part, true));
    EACH(part, *these) {
        size_t *count = hashmap_at(&counts, identity(arena, part, true));
        if (*count)
            --*count;
        else if (part->kind >= PART_HOOK && part->kind < PART_OUTSIDE)
            VEC_ADD(arena, &out, *part);
    }
    return out;
}

static const struct json *text_of(struct arena *arena, const struct part *part)
{
    return part && part->kind != PART_SERVER ? json_new_string(arena, str_of(part->what)) : NULL;
}

static void add_part(struct arena *arena, const struct pin *pin, const struct part *before,
                     const struct part *after, change_list *out)
{
    static const char *const widenings[PART_KINDS] = {
        [PART_HOOK] = "the client runs it unasked, in the sandbox",
        [PART_SERVER] = "the client starts it",
    };
    const struct part *part = after ? after : before;
    struct change change = { after ? CHANGE_ADDED : CHANGE_REMOVED, CHANGE_OF_PART,
                             str_of(part->name), text_of(arena, before),
                             .after = text_of(arena, after) };
    if (before && after)
        change.action = CHANGE_CHANGED;
    if (part->kind == PART_HOOK || part->kind == PART_SERVER)
        change.kind = part->kind == PART_HOOK ? CHANGE_OF_HOOK : CHANGE_OF_SERVER;
    bool is_loose = part->kind == PART_HOOK && pin->settings.no_sandbox;
    if (after && widenings[part->kind])
        strv_add(arena, &change.widens,
                 is_loose ? "the client runs it unasked, with no sandbox" : widenings[part->kind]);
    VEC_ADD(arena, out, change);
}

static void add_parts(struct arena *arena, const struct pin *old, const struct pin *new,
                      change_list *out)
{
    part_list gone = surplus(arena, &old->plugin.parts, &new->plugin.parts);
    part_list added = surplus(arena, &new->plugin.parts, &old->plugin.parts);
    struct hashmap places = { .arena = arena }; /* in `gone`, from 1 */
    EACH(part, gone)
        *hashmap_at(&places, identity(arena, part, false)) = (size_t)(part - gone.at) + 1;
    EACH(part, added) {
        size_t *place = hashmap_at(&places, identity(arena, part, false));
        add_part(arena, new, *place ? &gone.at[*place - 1] : NULL, part, out);
        if (*place)
            gone.at[*place - 1].name = NULL;
        *place = 0;
    }
    EACH(part, gone)
        if (part->name)
            add_part(arena, new, part, NULL, out);
}

/* A copy of a server's pin without the plugin's files, whose changes are listed for the plugin. */
static const struct pin *without_files(struct arena *arena, const struct pin *server)
{
    if (!server)
        return NULL;
    struct pin *pin = pin_copy(arena, server);
    pin->code.roots.len = 0;
    EACH(root, server->code.roots)
        if (strcmp(root->path, PLUGIN_ROOT) != 0)
            VEC_ADD(arena, &pin->code.roots, *root);
    return pin;
}

static void add_server(struct arena *arena, const struct subject *subject, const struct pin *old,
                       const struct pin *new, change_list *out)
{
    change_list changes =
        pin_changes(arena, subject, without_files(arena, old), without_files(arena, new));
    EACH(change, changes) {
        if (change->kind == CHANGE_OF_ITEM)
            change->note = str_format(arena, "of %s%s%s", new->name, change->note ? ", " : "",
                                      str_of(change->note).ptr);
        else
            change->name = str_of(str_format(arena, "%s%sof %s", str_dup(arena, change->name),
                                             change->name.len ? " " : "", new->name));
        VEC_ADD(arena, out, *change);
    }
}

void plugin_changes(struct arena *arena, const struct subject *subject, const struct pin *old,
                    const struct pin *new, change_list *out)
{
    if (old)
        add_parts(arena, old, new, out);
    if (old && !json_equal(old->plugin.entry, new->plugin.entry))
        VEC_ADD(arena, out,
                { CHANGE_CHANGED, CHANGE_OF_PART, STR("its marketplace's entry"), old->plugin.entry,
                  .after = new->plugin.entry });
    old = old ? old : &nothing;
    EACH(server, new->plugin.servers)
        add_server(arena, subject, plugin_server(&old->plugin, (*server)->name), *server, out);
    EACH(server, old->plugin.servers)
        if (!plugin_server(&new->plugin, (*server)->name) && plugin_withheld_server(new))
            VEC_ADD(arena, out,
                    { CHANGE_REMOVED, CHANGE_OF_SERVER, .name = str_of((*server)->name) });
}
