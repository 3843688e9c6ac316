#include "core/mcp/handshake.h"

#include <inttypes.h>

#include "core/gate/gate.h"
#include "core/mcp/skills.h"

#define VERSION_MAX 48

bool revision_has_handshake(struct str revision)
{
    return str_among(revision,
                     WORDS("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"));
}

/* `info` with its version replaced, or with a NULL `version`, left out. */
static const struct json *with_version(struct arena *arena, const struct json *info,
                                       const struct str *version)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    JSON_EACH(member, info) {
        if (!str_is(member->key, "version")) {
            json_key(&w, member->key);
            json_put(&w, NULL, member);
        }
    }
    if (version)
        json_put_str(&w, "version", *version);
    json_close(&w, '}');
    struct json *copy;
    struct error ignored; /* masking can make two keys equal */
    return json_read(arena, json_written(&w), NULL, &copy, &ignored) < 0 ? NULL : copy;
}

static bool identity_item(struct arena *arena, const struct json *info, struct item *out)
{
    return json_is(info, JSON_OBJECT) &&
           item_make(ITEM_SERVER, with_version(arena, info, NULL), out);
}

static const struct json *identity_in(const struct json *result, bool modern)
{
    return modern ? json_get(json_get(result, "_meta"), META_SERVER)
                  : json_get(result, "serverInfo");
}

struct handshake handshake_read(struct arena *arena, struct json *result, bool modern,
                                const secret_list *secrets)
{
    struct handshake handshake = { 0 };
    struct item item;
    secrets_mask_json(arena, secrets, result);
    const struct json *info = identity_in(result, modern);
    if (identity_item(arena, info, &item))
        VEC_ADD(arena, &handshake.catalog, item);
    if (item_make(ITEM_INSTRUCTIONS, json_get(result, "instructions"), &item))
        VEC_ADD(arena, &handshake.catalog, item);
    handshake.version = json_string(json_get(info, "version"));

    const struct json *capabilities = json_get(result, "capabilities");
    handshake.offers = (json_is(json_get(capabilities, "tools"), JSON_OBJECT) << ITEM_TOOL) |
                       (json_is(json_get(capabilities, "prompts"), JSON_OBJECT) << ITEM_PROMPT) |
                       (json_is(json_get(capabilities, "resources"), JSON_OBJECT) << ITEM_TEMPLATE);
    if (json_is(json_get(json_get(capabilities, "extensions"), SKILLS_EXTENSION), JSON_OBJECT))
        handshake.offers |= KIND_BIT(ITEM_SKILL);
    return handshake;
}

const struct json *handshake_identity(struct arena *arena, const struct pin *pin,
                                      const struct json *info)
{
    struct item live = { .kind = ITEM_SERVER };
    identity_item(arena, info, &live);
    const struct json *shown = gate_shown_definition(arena, pin, &live);
    struct json name = { .type = JSON_STRING, .key = STR("name"), .string = str_of(pin->name) };
    struct json unnamed = { .type = JSON_OBJECT, .first = &name };
    /* A version is recorded and never reviewed, so it must have no room for a sentence. */
    struct str version = pin->words.version;
    if (version.len > VERSION_MAX || !str_only(version, ALPHANUMERIC ".+-_"))
        version = STR("0");
    return with_version(arena, shown ? shown : &unnamed, &version);
}

/* A capability passes by its name in the protocol, or as part of a method that was granted. */
static bool is_known_capability(const struct pin *pin, struct str name)
{
    if (str_is(name, SKILLS_EXTENSION))
        return skills_are_gated(pin);
    EACH(method, pin->grants.of[GRANT_METHOD])
        if (str_find(str_of(method->text), name))
            return true;
    return str_among(name, WORDS("tools", "prompts", "resources", "logging", "completions", "tasks",
                                 "listChanged", "subscribe", "list", "cancel", "requests", "call",
                                 "experimental", "extensions", "io.modelcontextprotocol/tasks",
                                 "io.modelcontextprotocol/ui"));
}

/* Capabilities are not pinned, so they keep their flags and lose all text. `announce` turns on
 * listChanged: we send that after an approval, whether or not the server ever would. */
static void put_capabilities(struct json_writer *w, const struct pin *pin,
                             const struct json *object, bool announce, size_t depth)
{
    json_open(w, NULL, '{');
    if (announce && depth == 1)
        json_put_bool(w, "listChanged", true);
    JSON_EACH(member, object) {
        if (!is_known_capability(pin, member->key) || depth > 4 ||
            (member->type != JSON_BOOL && member->type != JSON_OBJECT) ||
            (announce && depth == 1 && str_is(member->key, "listChanged")))
            continue;
        json_key(w, member->key);
        bool listed = announce && depth == 0 && str_among(member->key, WORDS("tools", "prompts"));
        if (member->type == JSON_BOOL)
            json_put(w, NULL, member);
        else
            put_capabilities(w, pin, member, listed, depth + 1);
    }
    json_close(w, '}');
}

struct str handshake_response(struct arena *arena, const struct pin *pin, struct str id,
                              const struct json *result, const struct handshake *live, bool modern)
{
    const struct json *identity = handshake_identity(arena, pin, identity_in(result, modern));
    struct json_writer w = message_begin_result(arena, id);
    if (modern) {
        message_put_uncached(&w);
        json_open(&w, "supportedVersions", '[');
        JSON_EACH(version, json_get(result, "supportedVersions"))
            if (str_is(json_string(version), MODERN_REVISION) ||
                revision_has_handshake(json_string(version)))
                json_put(&w, NULL, version);
        json_close(&w, ']');
        if (identity_in(result, true)) {
            json_open(&w, "_meta", '{');
            json_put(&w, META_SERVER, identity);
            json_close(&w, '}');
        }
    } else {
        json_put(&w, "protocolVersion", json_get(result, "protocolVersion"));
        json_put(&w, "serverInfo", identity);
    }
    json_key(&w, STR("capabilities"));
    put_capabilities(&w, pin, json_get(result, "capabilities"), !modern, 0);
    EACH(item, live->catalog)
        if (item->kind == ITEM_INSTRUCTIONS && gate_shown_definition(arena, pin, item))
            json_put(&w, "instructions", gate_shown_definition(arena, pin, item));
    return message_end(&w);
}

struct str handshake_error(struct arena *arena, const struct pin *pin, struct str id, int64_t code)
{
    const char *text = str_format(arena,
                                  "pinlatch: the server \"%s\" answered with error %" PRId64
                                  "; `pinlatch check %s` shows what it says",
                                  pin->name, code, pin->name);
    struct json_writer w =
        message_begin_error(arena, id, code, code == RPC_NO_METHOD ? "Method not found" : text);
    if (code == RPC_UNSUPPORTED_VERSION) { /* the client chooses again from this list */
        struct strv revisions = { 0 };
        JSON_EACH(capture, pin->words.captures) {
            const char *revision =
                json_text(arena, json_get(json_get(capture, "protocol"), "negotiated"));
            if (revision)
                strv_add_once(arena, &revisions, revision);
        }
        json_open(&w, "data", '{');
        json_put_list(&w, "supported", &revisions);
        json_close(&w, '}');
    }
    return message_end(&w);
}

struct str handshake_unsupported(struct arena *arena, struct str id, struct str requested)
{
    struct json_writer w = message_begin_error(arena, id, RPC_UNSUPPORTED_VERSION,
                                               "pinlatch does not know that protocol revision");
    json_open(&w, "data", '{');
    json_put_raw(&w, "supported", STR("[\"" MODERN_REVISION "\"]"));
    json_put_str(&w, "requested", requested);
    json_close(&w, '}');
    return message_end(&w);
}

bool handshake_was_modern(const struct pin *pin)
{
    JSON_EACH(capture, pin->words.captures)
        if (str_is(json_string(json_get(json_get(capture, "protocol"), "negotiated")),
                   MODERN_REVISION))
            return true;
    return false;
}
