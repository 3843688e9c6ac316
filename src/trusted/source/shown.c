#include "trusted/source/shown.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url/address.h"
#include "trusted/infer/go_run.h"
#include "trusted/infer/infer.h"
#include "trusted/launch/subject.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/command.h"

/* A name is a URL's scheme, or a word in the name of a variable or a flag. */
static const struct {
    const char *names;
    uint16_t port;
} usual_ports[] = {
    { "https wss", 443 },       { "http ws", 80 },
    { "mysql mariadb", 3306 },  { "postgres postgresql pg pghost pgport", 5432 },
    { "mongodb mongo", 27017 }, { "redis rediss valkey", 6379 },
    { "bolt neo4j", 7687 },     { "mssql sqlserver", 1433 },
    { "amqp rabbitmq", 5672 },  { "amqps", 5671 },
};

void shown_in_command(struct arena *arena, const struct strv *words, shown_list *out)
{
    for (size_t i = 1; i < words->len; i++) {
        const char *word = words->at[i];
        const char *before = words->at[i - 1];
        const char *joined = word[0] == '-' ? strchr(word, '=') : NULL;
        if (joined)
            VEC_ADD(arena, out, { str_dup(arena, variable_name(word)), joined + 1 });
        else if (word[0] != '-')
            VEC_ADD(arena, out, { before[0] == '-' && !strchr(before, '=') ? before : "", word });
    }
}

bool name_has_any(const char *name, const char *const *parts)
{
    while (*parts && !strcasestr(name, *parts))
        parts++;
    return *parts;
}

/* Paths */

struct path_search {
    struct arena *arena;
    const struct subject *subject;
    struct pin *pin;
};

void shown_grant_path(struct arena *arena, const struct subject *subject, enum grant_kind kind,
                      const char *path, struct pin *pin)
{
    const char *portable = portable_path(arena, &subject->machine, path);
    struct error ignored;
    if (view_is_system(path) || path_below(subject->places->home, path) ||
        subject_check_path(subject->places, path, &ignored) < 0)
        return;
    if (grants_add(arena, &pin->grants, kind, portable, &ignored) < 0)
        return;
}

/* The file in a database's address, such as sqlite:///a/b.db?mode=rw; or NULL. In some libraries a
 * third slash starts an absolute path and in others a relative one, so the disk decides. */
static const char *file_in_address(struct arena *arena, const char *value)
{
    struct str rest = str_from(str_of(value), str_starts(str_of(value), "jdbc:") ? 5 : 0);
    struct str scheme;
    if (!str_next(&rest, ':', &scheme) ||
        !word_in(str_until(scheme, "+"), "sqlite sqlite3 duckdb file"))
        return NULL;
    bool has_slashes = str_starts(rest, "//");
    const char *path =
        percent_decode(arena, str_until(str_from(rest, has_slashes ? 2 : 0), "?#")).ptr;
    if (!path || !*path || strstr(path, ":memory:"))
        return NULL;
    if (!has_slashes || path[0] != '/' || path[1] == '/' || file_exists(path))
        return path;
    const char *folder = path_parent(arena, path_tidy(arena, path));
    bool is_absolute = path[1] != '.' && strcmp(folder, "/") != 0 && file_is_dir(folder);
    return is_absolute ? path : path + 1;
}

/* A folder is where a server works and a file holds its settings, unless `is_data` or `is_settings`
 * say otherwise. Data needs its folder, for journals or because the file is yet to be made. */
static void propose_path(const struct path_search *s, const char *named, bool is_data,
                         bool is_settings)
{
    const struct places *places = s->subject->places;
    const char *in_home = path_below(named, "~");
    const char *path = in_home ? path_join(s->arena, places->home, in_home)
                               : path_from(s->arena, places->cwd, named);
    struct error ignored;
    if (path_resolve_partly(s->arena, path, &path, &ignored) < 0)
        return;
    const char *folder = path_parent(s->arena, path);
    if (is_data && !file_is_dir(path) && file_is_dir(folder) && !infer_is_shared(folder) &&
        !path_below(places->home, folder) && subject_check_path(places, folder, &ignored) == 0)
        path = folder;
    bool is_folder = file_is_dir(path);
    if ((!is_folder && !file_is_regular(path)) ||
        code_holds(&s->pin->code, portable_path(s->arena, &s->subject->machine, path)))
        return;
    bool writes = is_data || (is_folder && !is_settings);
    shown_grant_path(s->arena, s->subject, writes ? GRANT_WRITE : GRANT_READ, path, s->pin);

    if (!in_home && named[0] != '/' && !s->pin->source.cwd && path_below(path, places->cwd) &&
        !path_below(places->home, places->cwd))
        s->pin->source.cwd = portable_path(s->arena, &s->subject->machine, places->cwd);
}

static bool is_spelled_as_path(const char *value)
{
    return word_in(str_until(str_of(value), "/"), "~ . ..") ? strchr(value, '/') != NULL
                                                            : value[0] == '/';
}

/* Returns whether the value is the address of a file. */
static bool propose_address(const struct path_search *s, const char *value)
{
    const char *path = file_in_address(s->arena, value);
    if (path)
        propose_path(s, path, !str_starts(str_of(value), "file:") || source_is_database(path),
                     false);
    return path;
}

void shown_propose_paths(struct arena *arena, const struct subject *subject, struct pin *pin)
{
    struct path_search s = { arena, subject, pin };
    shown_list words = { 0 };
    /* The folders that `go run` is given are its code, though they are pinned part by part. */
    struct strv command = pin->source.command;
    size_t own = pin->code.roots.len ? go_run_read(&command).package : 0;
    shown_in_command(arena, &(struct strv){ .at = command.at + own, .len = command.len - own },
                     &words);
    EACH(word, words) {
        const char *value;
        struct error ignored;
        if (portable_expand(arena, &subject->machine, word->value, &value, &ignored) < 0 ||
            propose_address(&s, value))
            continue;
        /* A relative path is anchored by now, unless it is to follow the open project. */
        if (value[0] == '/' || (word->value[0] == '$' && is_spelled_as_path(value)))
            propose_path(&s, value, source_is_database(value), false);
    }
}

void shown_propose_variable(struct arena *arena, const struct subject *subject,
                            struct shown_value variable, struct pin *pin)
{
    struct path_search s = { arena, subject, pin };
    bool is_settings = name_has_any(variable.name, WORDS("_HOME", "CONFIG", "CERT"));
    bool is_data =
        name_has_any(variable.name, WORDS("MEMORY", "DB", "DATABASE", "SQLITE", "STOR", "LOG_"));
    if (propose_address(&s, variable.value) || !is_spelled_as_path(variable.value))
        return;
    bool is_list = !file_exists(variable.value) &&
                   name_has_any(variable.name, WORDS("DIR", "ROOTS", "FOLDERS", "PATHS"));
    for (struct str rest = str_of(variable.value); rest.len;) {
        const char *path = str_dup(arena, str_until(rest, is_list ? ",:" : ""));
        rest = str_from(rest, strlen(path) + 1);
        if (is_spelled_as_path(path))
            propose_path(&s, path, (is_data && !is_settings) || source_is_database(path),
                         is_settings);
    }
}

/* Hosts */

static uint16_t usual_port(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(usual_ports); i++)
        if (word_in(name, usual_ports[i].names))
            return usual_ports[i].port;
    return 0;
}

/* `text` is HOST or HOST:PORT. An address of all zeros is where a server listens. */
static void propose_host(struct arena *arena, struct str text, uint16_t port, struct pin *pin)
{
    struct authority found;
    struct error ignored;
    if (!str_only(text, ALPHANUMERIC ".-:[]") ||
        authority_parse(text, port, &found) != AUTHORITY_OK || !found.port ||
        word_in(ascii_lowered(arena, found.host), "any 0.0.0.0 ::"))
        return;
    const char *host = address_with_port(arena, str_dup(arena, found.host), found.port);
    if (grants_add(arena, &pin->grants, GRANT_NET, host, &ignored) < 0)
        return;
}

/* The scheme may name a driver too, as postgresql+psycopg does. A cluster has several hosts. */
static void propose_url(struct arena *arena, const char *text, struct pin *pin)
{
    const char *marker = strstr(text, "://");
    const char *start = marker;
    while (start > text && strchr(LOWER_CASE DIGITS "+", start[-1]))
        start--;
    struct str scheme = { start, (size_t)(marker - start) };
    struct str hosts = str_until(str_of(marker + 3), "/?# ");
    if (str_ends(scheme, "+srv") || file_in_address(arena, start))
        return;
    hosts = str_until(after_last(hosts, '@'), ";");
    for (struct str host; str_next(&hosts, ',', &host);)
        propose_host(arena, host, usual_port(str_until(scheme, "+")), pin);
}

/* A name in lower case with _ between its words, and with -h and -p spelled out. */
static const char *plain_name(struct arena *arena, const char *name)
{
    struct buf plain = { .arena = arena };
    if (word_in(str_of(name), "-h -H"))
        return "host";
    if (word_in(str_of(name), "-p -P"))
        return "port";
    for (name += strspn(name, "-"); *name; name++)
        buf_putc(&plain, (char)(*name == '-' || *name == '.' ? '_' : ascii_lower(*name)));
    return buf_str(&plain).ptr;
}

/* Sets `stem` to what comes before one of `endings`, such as "db_" in db_host. */
static bool stem_before(const char *name, const char *const *endings, struct str *stem)
{
    for (; *endings; endings++)
        if (str_ends(str_of(name), *endings)) {
            *stem = (struct str){ name, strlen(name) - strlen(*endings) };
            return true;
        }
    return false;
}

#define HOST_ENDINGS WORDS("host", "hostname", "server", "addr", "address", "endpoint")

static uint16_t port_for(const shown_list *values, struct str stem)
{
    EACH(other, *values) {
        struct str own;
        size_t port;
        if (stem_before(other->name, WORDS("port"), &own) && str_equal(own, stem) &&
            unit_parse(UNIT_COUNT, str_of(other->value), &port) && port <= UINT16_MAX)
            return (uint16_t)port;
    }
    return 0;
}

static uint16_t port_in_name(const char *name)
{
    uint16_t port = 0;
    for (struct str rest = str_of(name), word; !port && str_next(&rest, '_', &word);)
        port = usual_port(word);
    return port;
}

static bool names_a_host(const shown_list *values, struct str stem)
{
    struct str own;
    EACH(other, *values)
        if (stem_before(other->name, HOST_ENDINGS, &own) && str_equal(own, stem))
            return true;
    return false;
}

static void propose_pairs(struct arena *arena, const shown_list *values, struct pin *pin)
{
    EACH(it, *values) {
        struct str stem;
        if (name_has_any(it->name, WORDS("listen", "bind", "callback", "redirect", "allowed")))
            continue;
        uint16_t usual = port_in_name(it->name);
        if (stem_before(it->name, HOST_ENDINGS, &stem)) {
            uint16_t port = port_for(values, stem);
            bool is_domain = strchr(it->value, '.') && host_is_name(str_of(it->value));
            if (!port && !usual && is_domain && strstr(it->name, "host"))
                usual = 443;
            propose_host(arena, str_of(it->value), port ? port : usual, pin);
        } else if (usual > 443 && stem_before(it->name, WORDS("port"), &stem) &&
                   !names_a_host(values, stem)) {
            /* A database's client looks on this machine unless it is told otherwise. */
            propose_host(arena, STR("localhost"), port_for(values, stem), pin);
        }
    }
}

/* Such as "host=db port=5432", or the same with semicolons. */
static void propose_connection_string(struct arena *arena, const char *text, struct pin *pin)
{
    shown_list values = { 0 };
    for (struct str rest = str_of(text); rest.len;) {
        struct str value = str_until(rest, "; ");
        struct str name;
        rest = str_from(rest, value.len + 1);
        if (str_next(&value, '=', &name) && value.len)
            VEC_ADD(arena, &values, { ascii_lowered(arena, name).ptr, str_dup(arena, value) });
    }
    propose_pairs(arena, &values, pin);
}

void shown_propose_hosts(struct arena *arena, const shown_list *values, struct pin *pin)
{
    shown_list plain = { 0 };
    EACH(it, *values) {
        if (strcasestr(it->name, "proxy"))
            continue; /* egress follows the user's own */
        if (strstr(it->value, "://"))
            propose_url(arena, it->value, pin);
        else if (strchr(it->value, '='))
            propose_connection_string(arena, it->value, pin);
        VEC_ADD(arena, &plain, { plain_name(arena, it->name), it->value });
    }
    propose_pairs(arena, &plain, pin);
}
