#include "core/pin/pin.h"

#include "base/text.h"
#include "base/url/url.h"
#include "core/pin/portable.h"

#define COMMON_MEMBERS "format", "name", "kind", "source", "grants", "settings", "code"

int pin_check_name(const char *name, struct error *err)
{
    struct str text = str_of(name);
    if (!text.len || text.len > 64 || !str_only(text, ALPHANUMERIC "._-") ||
        !str_only(str_head(text, 1), ALPHANUMERIC))
        return error_set(err, "a name is 1 to 64 letters, digits and ._-, and starts with a "
                              "letter or a digit");
    return 0;
}

struct pin *pin_copy(struct arena *arena, const struct pin *pin)
{
    struct pin *copy = ARENA_NEW(arena, struct pin);
    *copy = *pin;
    copy->command = strv_copy(arena, &pin->command);
    copy->headers = strv_copy(arena, &pin->headers);
    copy->grants = grants_copy(arena, &pin->grants);
    copy->settings.withheld = strv_copy(arena, &pin->settings.withheld);
    copy->settings.bare = strv_copy(arena, &pin->settings.bare);
    copy->settings.value_rules = strv_copy(arena, &pin->settings.value_rules);
    copy->settings.waived = strv_copy(arena, &pin->settings.waived);
    copy->skill.with = strv_copy(arena, &pin->skill.with);
    copy->code = (struct code){ .frozen = pin->code.frozen };
    EACH(root, pin->code.roots)
        VEC_ADD(arena, &copy->code.roots, *root);
    copy->words.catalog = (struct catalog){ 0 };
    EACH(item, pin->words.catalog)
        VEC_ADD(arena, &copy->words.catalog, *item);
    return copy;
}

const char *pin_command_line(struct arena *arena, const struct pin *pin)
{
    struct buf line = { .arena = arena };
    if (pin->url)
        buf_puts(&line, pin->url);
    EACH(header, pin->headers) {
        buf_puts(&line, " --header ");
        text_shell_quote(&line, *header);
    }
    if (pin->cwd) {
        buf_puts(&line, "cd ");
        text_shell_quote(&line, pin->cwd);
        buf_puts(&line, " &&");
    }
    EACH(word, pin->command) {
        if (line.len)
            buf_putc(&line, ' ');
        text_shell_quote(&line, *word);
    }
    return buf_str(&line).ptr;
}

void pin_write_source(struct json_writer *w, const struct pin *pin)
{
    json_open(w, "source", '{');
    if (pin->is_skill) {
        json_put_text(w, "skill", pin->code.roots.at[0].path);
    } else if (pin->url) {
        json_put_text(w, "url", pin->url);
        json_put_list(w, "headers", &pin->headers);
    } else {
        json_put_list(w, "command", &pin->command);
    }
    if (pin->cwd)
        json_put_text(w, "cwd", pin->cwd);
    if (pin->link)
        json_put_text(w, "link", pin->link);
    json_close(w, '}');
}

static void write_launch(struct json_writer *w, const struct pin *pin)
{
    pin_write_source(w, pin);
    grants_write(w, "grants", &pin->grants);
}

void pin_write(struct json_writer *w, const char *key, const struct pin *pin)
{
    json_open(w, key, '{');
    json_put_int(w, "format", PIN_FORMAT);
    json_put_text(w, "name", pin->name);
    json_put_text(w, "kind", pin_kind(pin));
    write_launch(w, pin);
    settings_write(w, "settings", &pin->settings);
    if (pin->is_skill) {
        skill_write(w, "skill", &pin->skill);
    } else {
        json_put_str(w, "server_version", pin->words.version);
        catalog_write(w, "items", &pin->words.catalog);
        json_put(w, "captures", pin->words.captures);
        if (pin->words.published)
            json_put(w, "published", pin->words.published);
    }
    code_write(w, "code", &pin->code);
    json_close(w, '}');
}

struct str pin_text(struct arena *arena, const struct pin *pin)
{
    struct json_writer w = json_indented(arena);
    pin_write(&w, NULL, pin);
    return json_line(&w);
}

static int read_remote(struct arena *arena, const struct json *source, struct pin *pin,
                       struct error *err)
{
    struct url url;
    pin->url = json_text(arena, json_get(source, "url"));
    if (format_check_members(source, "`source`", WORDS("url", "headers"), false, err) < 0 ||
        json_get_list(arena, source, "headers", &pin->headers, err) < 0)
        return -1;
    if (url_parse_pinned(arena, pin->url, &url, err) < 0)
        return error_prefix(err, "source.url");
    EACH(header, pin->headers)
        if (header_check(*header, err) < 0)
            return error_set(err, "source.headers holds one that cannot be sent");
    return 0;
}

int pin_read_source(struct arena *arena, const struct json *source, struct pin *pin,
                    struct error *err)
{
    if (json_get(source, "url"))
        return read_remote(arena, source, pin, err);
    if (format_check_members(source, "`source`", WORDS("command", "cwd"), false, err) < 0 ||
        json_get_list(arena, source, "command", &pin->command, err) < 0)
        return -1;
    pin->cwd = json_text(arena, json_get(source, "cwd"));
    if (json_get(source, "cwd") && portable_check_path(pin->cwd ? pin->cwd : "", err) < 0)
        return error_prefix(err, "source.cwd");
    return pin->command.len ? 0 : error_set(err, "`command` is empty");
}

int pin_check_remote(const struct pin *pin, struct error *err)
{
    bool is_local =
        pin->code.roots.len || pin->cwd || code_is_frozen(&pin->code) || pin->settings.no_sandbox;
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        is_local |= pin->grants.of[kind].len && kind != GRANT_SAMPLING && kind != GRANT_METHOD;
    return is_local ? error_set(err, "a remote server has no code or sandbox here, and its only "
                                     "grants are --sampling and --method")
                    : 0;
}

static int read_words(struct arena *arena, const struct json *document, struct observation *out,
                      struct error *err)
{
    out->version = json_string(json_get(document, "server_version"));
    out->captures = json_get(document, "captures");
    out->published = json_get(document, "published");
    if (catalog_read(arena, json_get(document, "items"), &out->catalog, err) < 0)
        return -1;
    EACH(item, out->catalog)
        if (item->doubled || item->digest.state != DIGEST_KNOWN)
            return error_set(err, "an item is doubled or has no digest");
    return 0;
}

static int read_server(struct arena *arena, const struct json *document, struct pin *pin,
                       struct error *err)
{
    if (format_check_members(
            document, "it",
            WORDS(COMMON_MEMBERS, "server_version", "items", "captures", "published"), false,
            err) < 0 ||
        pin_read_source(arena, json_get(document, "source"), pin, err) < 0)
        return -1;
    if (pin->url && pin_check_remote(pin, err) < 0)
        return -1;
    return read_words(arena, document, &pin->words, err);
}

static int read_skill(struct arena *arena, const struct json *document, struct pin *pin,
                      struct error *err)
{
    const struct json *source = json_get(document, "source");
    if (format_check_members(document, "it", WORDS(COMMON_MEMBERS, "skill"), false, err) < 0 ||
        format_check_members(source, "`source`", WORDS("skill", "link"), false, err) < 0)
        return -1;
    pin->link = json_text(arena, json_get(source, "link"));
    if (json_get(source, "link") && portable_check_path(pin->link ? pin->link : "", err) < 0)
        return error_prefix(err, "source.link");
    if (pin->code.roots.len != 1 || code_is_frozen(&pin->code) ||
        !str_is(json_string(json_get(source, "skill")), pin->code.roots.at[0].path))
        return error_set(err, "a skill's code must be its folder, and nothing else");
    return skill_read(arena, json_get(document, "skill"), &pin->skill, err);
}

int pin_read(struct arena *arena, const struct json *document, struct pin **out, struct error *err)
{
    struct pin *pin = ARENA_NEW(arena, struct pin);
    struct str kind = json_string(json_get(document, "kind"));
    pin->name = json_text(arena, json_get(document, "name"));
    pin->is_skill = str_is(kind, "skill");
    if (format_check(document, PIN_FORMAT, err) < 0 || pin_check_name(pin->name, err) < 0)
        return -1;
    if (!str_is(kind, pin_kind(pin)))
        return error_set(err, "it is of a kind that this version does not know");
    if (grants_read(arena, json_get(document, "grants"), &pin->grants, err) < 0 ||
        settings_read(arena, json_get(document, "settings"), &pin->settings, err) < 0 ||
        code_read(arena, json_get(document, "code"), &pin->code, err) < 0 ||
        (pin->is_skill ? read_skill : read_server)(arena, document, pin, err) < 0)
        return -1;
    *out = pin;
    return 0;
}

bool pin_same_code(const struct pin *a, const struct pin *b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer x = json_compact(&scratch);
    struct json_writer y = json_compact(&scratch);
    code_write(&x, NULL, &a->code);
    code_write(&y, NULL, &b->code);
    return str_equal(json_written(&x), json_written(&y));
}

bool pin_same_launch(const struct pin *a, const struct pin *b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer x = json_compact(&scratch);
    struct json_writer y = json_compact(&scratch);
    write_launch(&x, a);
    write_launch(&y, b);
    return a->settings.no_sandbox == b->settings.no_sandbox && pin_same_code(a, b) &&
           str_equal(json_written(&x), json_written(&y));
}

static bool same_source(const struct pin *a, const struct pin *b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return strcmp(pin_command_line(&scratch, a), pin_command_line(&scratch, b)) == 0;
}

bool pin_reaches_further(const struct pin *pin, const struct pin *than)
{
    const struct settings *these = &pin->settings;
    const struct settings *those = &than->settings;
    if ((these->no_sandbox && !those->no_sandbox) || these->recheck > those->recheck ||
        (these->dev_until && !those->dev_until) ||
        (those->stop_on_any_change && !these->stop_on_any_change))
        return true;
    if ((pin->url || than->url) && !same_source(pin, than))
        return true;
    EACH(item, pin->words.catalog)
        if (settings_withhold(those, item->kind, item->name) ||
            (settings_bare(those, item->kind, item->name) &&
             !settings_bare(these, item->kind, item->name) && !item->quarantined))
            return true;
    EACH(rule, those->value_rules)
        if (!strv_has(&these->value_rules, *rule))
            return true;
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        EACH(value, pin->grants.of[kind])
            if (!grants_cover(&than->grants, kind, *value))
                return true;
    return false;
}

struct strv pin_variables(struct arena *arena, const struct pin *pin)
{
    const struct strv *lists[] = { &pin->command, &pin->headers, &pin->grants.of[GRANT_ENV] };
    struct strv names = { 0 };
    portable_variables(arena, pin->url ? pin->url : "", &names);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH(word, *lists[i])
            portable_variables(arena, *word, &names);
    return names;
}
