/* From what a subject tried, through the state, to the grants that are offered. */
#include "unit.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/offer.h"
#include "trusted/state/denied.h"

static struct places places;
static struct subject subject;
static struct pin *pin;

static const char *at_home(const char *name)
{
    return path_join(arena, places.home, name);
}

/* A name that ends with a slash is a folder's. */
static void make(const char *const *names)
{
    for (; *names; names++) {
        assert_ok(dir_make(path_parent(arena, at_home(*names)), 0700, &err));
        if (!str_ends(str_of(*names), "/"))
            put_file(at_home(*names), "");
    }
}

static void set_up(void)
{
    places = (struct places){ .cwd = scratch("home/shop"),
                              .home = scratch("home"),
                              .state = scratch("state"),
                              .user_pins = scratch("home/.config/pinlatch/pins") };
    make(WORDS("shop/.git/"));
    assert_ok(subject_place(arena, &places, "clock", &subject, &err));
    pin = pin_copy(arena, &(struct pin){ .name = "clock" });
}

static void deny(enum grant_kind kind, const char *const *values)
{
    for (; *values; values++)
        denied_keep(&subject, &(struct denial){
                                  kind, .value = kind > GRANT_WRITE ? *values : at_home(*values) });
}

static void deny_files(enum grant_kind kind, const char *const *names)
{
    make(names);
    deny(kind, names);
}

static offer_list gather(void)
{
    denial_list denials = denied_read(arena, &subject);
    return offers_gather(arena, &subject, pin, &denials);
}

/* Each as "GRANT TEXT COUNT", with ! if it is sensitive and ? if it cannot be granted now. */
static const char *offered(void)
{
    offer_list offers = gather();
    struct strv lines = { 0 };
    EACH(offer, offers)
        strv_add(arena, &lines,
                 str_format(arena, "%s %s %zu%s%s", grant_kind_name(offer->grant), offer->text,
                            offer->denial.count, offer->denial.sensitive ? "!" : "",
                            offer->obstacle ? "?" : ""));
    return strv_join(arena, &lines, "; ");
}

static bool is_sensitive(enum grant_kind kind, const char *name)
{
    return denied_is_sensitive(&subject, kind,
                               kind == GRANT_NET ? name : path_from(arena, places.home, name));
}

#define assert_all(truth, kind, ...)                                                               \
    for (const char *const *name = WORDS(__VA_ARGS__); *name; name++)                              \
    assert_string_equal(is_sensitive(kind, *name) == (truth) ? *name : "misjudged", *name)

TEST(keys_homes_and_what_holds_them_are_sensitive)
{
    set_up();
    make(WORDS("keys/server.pem", "shop/.env"));
    assert_all(true, GRANT_READ, ".ssh/config", ".aws", ".config", ".config/chromium/Default/x",
               ".zshrc", ".zsh_history", ".claude.json", ".claude/projects", ".codex/auth.json",
               "shop/.mcp.json", "shop/.env", "keys", ".", "..", "/", "/home/ann", "/etc",
               "/run/docker.sock", scratch("state/log"), "notes/../.gnupg");
    assert_all(false, GRANT_READ, "notes", "shop", "shop/token.py", "shop/.env.example",
               "shop/.github/ci.yml", ".config/clock/settings.json", ".gitconfig", "/etc/hosts");
    assert_all(true, GRANT_WRITE, ".config/systemd/user", "bin/ls", "shop/.git/hooks/pre-commit",
               "shop/CLAUDE.md", ".gitconfig", "/usr/local/bin");
    assert_all(false, GRANT_WRITE, "notes", "shop/src/a.js");
}

TEST(private_addresses_are_sensitive_and_loopback_is_not)
{
    set_up();
    assert_all(true, GRANT_NET, "169.254.169.254:80", "10.0.0.5:5432", "[fd00::1]:80",
               "[::ffff:192.168.0.1]:80", "metadata.google.internal:80", "localhost:2375",
               "localhost:9200-9300");
    assert_all(false, GRANT_NET, "localhost:5173", "127.0.0.1:5432", "[::1]:80", "example.com:443",
               "192.0.2.1:443");
}

TEST(a_link_disguises_nothing_from_either_end)
{
    set_up();
    make(WORDS("dotfiles/ssh/config", ".aws/config", "dotfiles-old/readme"));
    assert_int_equal(symlink(at_home("dotfiles/ssh"), at_home(".ssh")), 0);
    assert_int_equal(symlink(at_home(".aws"), at_home("shop/docs")), 0);
    assert_all(true, GRANT_READ, "dotfiles", "dotfiles/ssh/config", "shop/docs");
    assert_all(false, GRANT_READ, "dotfiles-old");
    deny(GRANT_READ, WORDS("shop/docs/config"));
    assert_string_equal(offered(), "read ~/.aws/config 1!");
}

TEST(files_become_their_folder_but_never_a_home_or_a_folder_with_a_key)
{
    set_up();
    make(WORDS("work/id_rsa"));
    deny_files(GRANT_READ, WORDS("notes/a", "notes/b", "notes/old/c", "one/a", "a", "b", "c",
                                 "work/a", "work/b"));
    deny(GRANT_READ, WORDS("notes/a"));
    assert_string_equal(offered(), "read ~/a 1; read ~/b 1; read ~/c 1; read ~/notes 4; "
                                   "read ~/one/a 1; read ~/work/a 1; read ~/work/b 1");
}

TEST(a_folder_is_sensitive_if_a_key_was_tried_deep_in_it)
{
    set_up();
    deny_files(GRANT_READ, WORDS("work/", "work/a/b/c"));
    assert_string_equal(offered(), "read ~/work 2");
    deny_files(GRANT_READ, WORDS("work/a/id_rsa"));
    assert_string_equal(offered(), "read ~/work/a/b/c 1; read ~/work 1!; read ~/work/a/id_rsa 1!");
}

TEST(a_write_needs_a_folder_that_exists_and_covers_reads)
{
    set_up();
    deny_files(GRANT_READ, WORDS("notes/a"));
    deny_files(GRANT_WRITE, WORDS("data/x.db"));
    deny(GRANT_WRITE, WORDS("notes/new/b", "plugins/x/y"));
    assert_string_equal(offered(), "write ~/data 1; write ~/notes 2; write ~/plugins 1?");
}

TEST(the_checkout_is_the_project_and_a_guarded_name_stays_apart)
{
    set_up();
    deny_files(GRANT_READ, WORDS("shop/a", "shop/src/b"));
    assert_string_equal(offered(), "project read 2");
    make(WORDS("shop/.github/", "shop/.git/hooks/"));
    deny(GRANT_WRITE, WORDS("shop/.git/index.lock", "shop/.github/ci.yml", "shop/.git/hooks/x"));
    const char *guarded = "write ${workspace}/.git/hooks 1!; write ${workspace}/.github 1!";
    assert_string_equal(offered(), str_format(arena, "project write 3; %s", guarded));
    assert_ok(grants_add(arena, &pin->grants, GRANT_PROJECT, "write", &err));
    assert_string_equal(offered(), guarded);
    assert_ok(grants_add(arena, &pin->grants, GRANT_WRITE, "${workspace}/.github", &err));
    assert_string_equal(offered(), "write ${workspace}/.git/hooks 1!");
}

TEST(a_host_is_offered_once_and_never_as_a_pattern)
{
    set_up();
    deny(GRANT_NET, WORDS("localhost:3000", "127.0.0.1:3000", "[::1]:3000", "A.example", "any:443",
                          "*.example:443", "localhost:*", "../x", "a.example:443"));
    deny(GRANT_EXEC, WORDS("", ""));
    assert_string_equal(offered(), "net a.example:443 2; net localhost:3000 3; exec  2");
    deny(GRANT_NET, WORDS("localhost:3001", "localhost:3005"));
    assert_contains(offered(), "; net localhost:3000-3005 5; exec");
}

TEST(a_host_that_the_first_release_kept_is_read)
{
    set_up();
    assert_ok(dir_make(path_join(arena, subject.state, "denied"), 0700, &err));
    put_file(path_join(arena, subject.state, "denied/a.example:443"), "");
    put_file(path_join(arena, subject.state, "denied/any:443"), "");
    assert_string_equal(offered(), "net a.example:443 1");
    denied_forget(&subject, gather().at->mends.at);
    assert_string_equal(offered(), "");
}

TEST(a_flood_of_paths_is_bounded_and_pushes_out_no_host)
{
    set_up();
    deny(GRANT_NET, WORDS("a.example:443"));
    for (int i = 0; i < 200; i++)
        deny(GRANT_WRITE, WORDS(str_format(arena, "shop/%d", i)));
    assert_string_equal(offered(), "project write 128; net a.example:443 1");
}

TEST(flags_are_quoted_and_leave_out_what_is_sensitive_or_cannot_be_shown)
{
    set_up();
    deny_files(GRANT_READ, WORDS("a/it's $(x) ${Y}", "b/\033[2J\n", ".ssh/id_rsa"));
    offer_list offers = gather();
    assert_string_equal(offers_flags(arena, &offers),
                        str_format(arena, "--read '%s/a/it'\\''s $(x) $${Y}' --read %s/b",
                                   places.home, places.home));
}
