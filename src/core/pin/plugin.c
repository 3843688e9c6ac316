#include "core/pin/plugin.h"

#include "base/hashmap.h"
#include "core/client/table.h"
#include "core/pin/pin.h"
#include "core/pin/portable.h"

static const char *const kind_names[PART_KINDS] = { "skill",  "command", "agent",   "hook",
                                                    "server", "prompt",  "outside", "unknown" };

const char *part_kind_name(enum part_kind kind)
{
    return kind_names[kind];
}

const struct part *plugin_first(const struct plugin *plugin, enum part_kind kind)
{
    EACH(part, plugin->parts)
        if (part->kind == kind)
            return part;
    return NULL;
}

const char *plugin_server_name(struct arena *arena, const char *plugin, const char *key)
{
    const char *name = str_format(arena, "%s.%s", plugin, key);
    struct error ignored;
    if (pin_check_name(name, &ignored) == 0)
        return name;
    return str_format(arena, "%s.%.8s", plugin, sha256_of(str_of(key)).hex);
}

struct pin *plugin_server(const struct plugin *plugin, const char *name)
{
    EACH(server, plugin->servers)
        if (strcmp((*server)->name, name) == 0)
            return *server;
    return NULL;
}

static bool same_part(const struct part *a, const struct part *b)
{
    return a->kind == b->kind && strcmp(a->name, b->name) == 0 && strcmp(a->what, b->what) == 0;
}

bool plugin_same_parts(const struct plugin *a, const struct plugin *b)
{
    bool same = a->parts.len == b->parts.len && strcmp(a->name, b->name) == 0;
    for (size_t i = 0; same && i < a->parts.len; i++)
        same = same_part(&a->parts.at[i], &b->parts.at[i]);
    return same;
}

bool plugin_reaches_everything(const struct pin *pin)
{
    bool has_autorun = scan_result_observed(&pin->skill.scan) & CAPABILITY_BIT(CAPABILITY_AUTORUN);
    bool is_unconfined = pin->settings.no_sandbox || (pin->kind == SUBJECT_PLUGIN && has_autorun) ||
                         plugin_first(&pin->plugin, PART_OUTSIDE) ||
                         plugin_first(&pin->plugin, PART_UNKNOWN);
    EACH(server, pin->plugin.servers)
        is_unconfined |= (*server)->settings.no_sandbox;
    return is_unconfined;
}

bool plugin_reaches_further(const struct plugin *plugin, const struct plugin *than)
{
    EACH(server, plugin->servers) {
        const struct pin *other = plugin_server(than, (*server)->name);
        if (!other || pin_reaches_further(*server, other))
            return true;
    }
    EACH(part, plugin->parts) {
        bool is_covered = part->kind < PART_OUTSIDE;
        for (size_t i = 0; !is_covered && i < than->parts.len; i++)
            is_covered = same_part(part, &than->parts.at[i]);
        if (!is_covered)
            return true;
    }
    return false;
}

void plugin_write_source(struct json_writer *w, const struct pin *pin)
{
    json_open(w, "source", '{');
    if (!pin->source.origin.repository.url)
        json_put_text(w, "plugin", pin->plugin.folder);
    origin_write(w, &pin->source.origin);
    if (pin->plugin.installed)
        json_put_text(w, "installed", pin->plugin.installed);
    json_close(w, '}');
}

void plugin_write(struct json_writer *w, const struct pin *pin)
{
    const struct plugin *plugin = &pin->plugin;
    skill_write(w, "skill", &pin->skill);
    json_open(w, "plugin", '{');
    json_put_text(w, "client", plugin->client);
    json_put_text(w, "name", plugin->name);
    if (plugin->entry)
        json_put(w, "entry", plugin->entry);
    json_put_bool(w, "uses_session", plugin->uses_session);
    json_open(w, "parts", '[');
    EACH(part, plugin->parts) {
        json_open(w, NULL, '{');
        json_put_text(w, "kind", kind_names[part->kind]);
        json_put_text(w, "file", part->file);
        json_put_text(w, "name", part->name);
        json_put_text(w, "what", part->what);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_open(w, "servers", '[');
    EACH(server, plugin->servers)
        pin_write(w, NULL, *server);
    json_close(w, ']');
    json_close(w, '}');
}

static int read_parts(struct arena *arena, const struct json *list, part_list *out,
                      struct error *err)
{
    JSON_EACH(entry, list) {
        struct part part = { 0, json_text(arena, json_get(entry, "file")),
                             json_text(arena, json_get(entry, "name")),
                             json_text(arena, json_get(entry, "what")) };
        struct str kind = json_string(json_get(entry, "kind"));
        while (part.kind < PART_KINDS && !str_is(kind, kind_names[part.kind]))
            part.kind++;
        if (part.kind == PART_KINDS || !part.file || !part.name || !part.what)
            return error_set(err, "a plugin's part lacks a known kind, a file, a name or a text");
        VEC_ADD(arena, out, part);
    }
    return 0;
}

static int read_servers(struct arena *arena, const struct json *list, struct pin *pin,
                        struct error *err)
{
    struct hashmap declared = { .arena = arena };
    EACH(part, pin->plugin.parts)
        if (part->kind == PART_SERVER)
            *hashmap_at(&declared, str_of(plugin_server_name(arena, pin->name, part->name))) = true;
    JSON_EACH(entry, list) {
        struct pin *server;
        if (!str_is(json_string(json_get(entry, "kind")), subject_kind_name(SUBJECT_SERVER)))
            return error_set(err, "one of a plugin's servers is of another kind");
        if (pin_read(arena, entry, &server, err) < 0)
            return error_prefix(err, "one of its servers");
        size_t *is_free = hashmap_at(&declared, str_of(server->name));
        if (!*is_free || server->settings.dev_until)
            return error_set(err,
                             "a plugin's server is not declared, is doubled or is under --dev");
        *is_free = false;
        VEC_ADD(arena, &pin->plugin.servers, server);
    }
    return 0;
}

int plugin_read_members(struct arena *arena, const struct json *document, struct pin *pin,
                        struct error *err)
{
    const struct json *source = json_get(document, "source");
    const struct json *object = json_get(document, "plugin");
    const char *const *members =
        WORDS("client", "name", "entry", "uses_session", "parts", "servers");
    struct plugin *plugin = &pin->plugin;
    if (format_check_members(source, "`source`",
                             WORDS("plugin", "installed", "repository", "commit"), false,
                             err) < 0 ||
        format_check_members(object, "`plugin`", members, false, err) < 0)
        return -1;
    plugin->folder = json_text(arena, json_get(source, "plugin"));
    plugin->installed = json_text(arena, json_get(source, "installed"));
    plugin->client = json_text(arena, json_get(object, "client"));
    plugin->name = json_text(arena, json_get(object, "name"));
    plugin->entry = json_get(object, "entry");
    plugin->uses_session = json_is_true(json_get(object, "uses_session"));
    if (origin_read(arena, source, &pin->source.origin, err) < 0)
        return -1;
    if (pin->source.origin.commit)
        plugin->folder = origin_text(arena, &pin->source.origin);
    else if (portable_check_path(plugin->folder ? plugin->folder : "", err) < 0)
        return error_prefix(err, "source.plugin");
    if (!plugin->client || !client_find(plugin->client) || !plugin->name)
        return error_set(err, "a plugin lacks a name, or a client that this version knows");
    if (pin->code.roots.len != 1 || code_is_frozen(&pin->code) ||
        strcmp(pin_skill_root(pin)->path, PLUGIN_ROOT) != 0)
        return error_set(err, "a plugin's code must be " PLUGIN_ROOT ", and nothing else");
    if (read_parts(arena, json_get(object, "parts"), &plugin->parts, err) < 0 ||
        read_servers(arena, json_get(object, "servers"), pin, err) < 0)
        return -1;
    return skill_read(arena, json_get(document, "skill"), &pin->skill, err);
}
