#include "unit.h"

#include "base/file.h"
#include "trusted/source/shown.h"

static struct strv words_of(const char *line)
{
    struct strv words = { 0 };
    for (struct str rest = str_of(line), word; str_next(&rest, '|', &word);)
        strv_add(arena, &words, str_dup(arena, word));
    return words;
}

static const char *labels(const struct pin *pin)
{
    struct strv all = { 0 };
    EACH_GRANT(grant, pin->grants)
        strv_add(arena, &all, grant_label(arena, grant->kind, grant->text));
    return strv_join(arena, &all, " ");
}

/* Words are separated by |. A variable is written as a flag is, with its name after --. */
static const char *hosts(const char *line)
{
    struct strv words = words_of(str_format(arena, "server|%s", line));
    shown_list values = { 0 };
    struct pin pin = { 0 };
    shown_in_command(arena, &words, &values);
    shown_propose_hosts(arena, &values, &pin);
    return labels(&pin);
}

TEST(a_host_and_its_port_are_found_in_any_spelling)
{
    assert_string_equal(hosts("--DB_HOST=db|--DB_PORT=5|--CACHE_PORT=6"), "net:db:5");
    assert_string_equal(hosts("--PGHOST=localhost|--PGPORT=5433"), "net:localhost:5433");
    assert_string_equal(hosts("--port|7|--host|10.0.0.5"), "net:10.0.0.5:7");
    assert_string_equal(hosts("-h|db|-P|3307"), "net:db:3307");
    assert_string_equal(hosts("--MYSQL_HOST=db"), "net:db:3306");
    assert_string_equal(hosts("--REDIS_PORT=6380"), "net:localhost:6380");
    assert_string_equal(hosts("--SENTRY_HOST=sentry.example"), "net:sentry.example:443");
    assert_string_equal(hosts("--addr=[::1]:9"), "net:[::1]:9");
    assert_string_equal(hosts("host=db port=5 dbname=x"), "net:db:5");
    assert_string_equal(hosts("postgresql+psycopg://u:p@db/x"), "net:db:5432");
    assert_string_equal(hosts("mongodb://a:1,b/x"), "net:a:1 net:b:27017");
    assert_string_equal(hosts("jdbc:sqlserver://db;databaseName=x"), "net:db:1433");
}

TEST(a_listener_a_proxy_or_a_pattern_is_no_host_to_propose)
{
    for (const char *const *line =
             WORDS("--host|0.0.0.0|--port|80", "--LISTEN_HOST=localhost|--LISTEN_PORT=80",
                   "--port|3000", "--HTTPS_PROXY=http://proxy:3128", "--host=any|--port=443",
                   "--host=*.example|--port=443", "--host=localhost|--port=1-9", "--host=db",
                   "--server=main.js", "sqlite://data.db");
         *line; line++)
        assert_string_equal(hosts(*line), "");
}

/* `value` is a word of the command, or with a `name` a variable's. HOME in it is the home. */
static const char *paths(const char *name, const char *value)
{
    struct places places = { .cwd = scratch("home/shop"),
                             .home = scratch("home"),
                             .state = scratch("state"),
                             .user_pins = scratch("home/pins") };
    struct subject subject;
    struct pin pin = { 0 };
    for (const char *const *folder = WORDS("home/shop/.git", "home/shop/tables", "home/data");
         *folder; folder++)
        assert_ok(dir_make(scratch(*folder), 0700, &err));
    put_file(scratch("home/data/a.json"), "");
    assert_ok(subject_place(arena, &places, "db", &subject, &err));
    const char *home = strstr(value, "HOME");
    if (home)
        value = str_format(arena, "%.*s%s%s", (int)(home - value), value, places.home, home + 4);
    pin.source.command = words_of(str_format(arena, "server|%s", value));
    if (name)
        shown_propose_variable(arena, &subject, (struct shown_value){ name, value }, &pin);
    else
        shown_propose_paths(arena, &subject, &pin);
    return str_format(arena, "%s%s%s", labels(&pin), pin.source.cwd ? " in " : "",
                      str_of(pin.source.cwd).ptr);
}

TEST(a_path_is_found_in_any_spelling)
{
    for (const char *const *word =
             WORDS("sqlite://HOME/data/a.db", "--dsn=sqlite:///HOME/data/a", "duckdb:HOME/data/a",
                   "jdbc:sqlite:HOME/data/a", "file:HOME/data/a.db?mode=rwc", "--root=HOME/data",
                   "${PINLATCH_UNSET:-HOME/data}", "sqlite+aiosqlite://HOME/data/a");
         *word; word++)
        assert_string_equal(paths(NULL, *word), "write:~/data");
    assert_string_equal(paths(NULL, "file://HOME/data/a.json"), "read:~/data/a.json");
    assert_string_equal(paths(NULL, "sqlite:///tables/a.db"),
                        "write:${workspace}/tables in ${workspace}");
    assert_string_equal(paths("URL", "sqlite:///./tables/a.db"),
                        "write:${workspace}/tables in ${workspace}");
    assert_string_equal(paths("NOTES", "~/data"), "write:~/data");
    assert_string_equal(paths("CONFIG", "HOME/data"), "read:~/data");
    assert_string_equal(paths("DIRS", "~/data,./tables"),
                        "write:${workspace}/tables write:~/data in ${workspace}");
}

TEST(a_home_or_memory_is_no_path_to_propose)
{
    for (const char *const *word = WORDS("sqlite://HOME/a.db", "sqlite:///:memory:", "HOME",
                                         "file:/usr/lib", "https://a.example/data", "/api/v1");
         *word; word++) {
        assert_string_equal(paths(NULL, *word), "");
        assert_string_equal(paths("DB", *word), "");
    }
}
