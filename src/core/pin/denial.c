#include "core/pin/denial.h"

#include "base/path.h"
#include "base/url/address.h"
#include "core/client/table.h"
#include "core/pin/tree.h"

/* Below a home. The clients' rows add their own. */
static const char private_in_home[] =
    /* Keys and logins. */
    ".ssh .gnupg .aws .azure .kube .docker .oci .pki .password-store .terraform.d .pulumi .netrc "
    ".npmrc .pypirc .pgpass .my.cnf .s3cfg .boto .git-credentials .vault-token .databrickscfg "
    ".Xauthority .mcp-auth .m2/settings.xml .gradle/gradle.properties .cargo/credentials.toml "
    ".gem/credentials .cache/huggingface/token .local/share/keyrings .local/share/kwalletd "
    ".config/gcloud .config/gh .config/glab-cli .config/hub .config/github-copilot .config/op "
    ".config/doctl .config/rclone .config/sops .config/containers .config/git/credentials "
    ".config/1Password .config/Bitwarden .config/pinlatch .local/state/pinlatch "
    /* Profiles of browsers, and of programs that hold a session as a browser does. */
    ".mozilla .thunderbird .librewolf .config/mozilla .config/google-chrome .config/chromium "
    ".config/google-chrome-beta .config/google-chrome-unstable .config/BraveSoftware "
    ".config/microsoft-edge .config/vivaldi .config/opera .config/Slack .config/discord "
    ".config/Signal .config/Cursor .var/app snap "
    /* Shells' files, in which people export their tokens. */
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv "
    ".zprofile .zlogin .config/fish .local/share/fish .config/environment.d";

static const char private_in_system[] =
    "/etc/shadow /etc/gshadow /etc/sudoers /etc/sudoers.d /etc/ssh /etc/ssl/private /etc/pinlatch "
    "/etc/kubernetes /etc/rancher /etc/krb5.keytab /etc/environment /etc/NetworkManager /run "
    "/var/run /var/lib/docker /var/lib/kubelet /proc /sys /dev /tmp/.X11-unix";

/* The machine runs what is written in these. */
static const char run_by_system[] = "/etc /usr /bin /sbin /lib /lib64 /boot /opt /var/spool";

/* Docker's daemon, and the debuggers of a browser and of Node, run whatever they are sent. */
static const uint16_t commanding_ports[] = { 2375, 2376, 9222, 9229 };

const struct denial *denial_find(const denial_list *list, const struct denial *denial)
{
    EACH(other, *list)
        if (other->kind == denial->kind && strcmp(other->value, denial->value) == 0)
            return other;
    return NULL;
}

uint16_t denial_local_port(const char *host)
{
    struct authority parts;
    if (authority_parse(str_of(host), 0, &parts) != AUTHORITY_OK)
        return 0;
    return word_in(parts.host, "localhost 127.0.0.1 ::1") ? parts.port : 0;
}

/* One of a row's paths for the user, or NULL. */
static const char *client_file(struct arena *arena, const struct machine *machine,
                               const char *pattern)
{
    struct str below = str_of(pattern + 1);
    struct str fallback = STR("");
    struct str name = STR("");
    if (pattern[0] != '$')
        return pattern[0] == '~' ? path_join(arena, machine->home, pattern + 2) : NULL;
    str_next(&below, '|', &fallback);
    str_next(&fallback, ':', &name);
    const char *base = machine_variable(machine, str_dup(arena, name));
    if (!base || base[0] != '/') {
        if (!fallback.len)
            return NULL;
        base = str_format(arena, "%s%.*s", machine->home, STR_ARG(str_from(fallback, 2)));
    }
    return path_join(arena, base, str_dup(arena, below));
}

/* A client keeps its logins and transcripts beside its config, so the whole folder counts. */
static void add_client_paths(struct arena *arena, const struct machine *machine,
                             const char *const *patterns, struct strv *paths)
{
    for (; patterns && *patterns; patterns++) {
        const char *path = client_file(arena, machine, *patterns);
        if (!path)
            continue;
        const char *folder = path_parent(arena, path);
        strv_add(arena, paths, path_below(machine->home, folder) ? path : folder);
    }
}

struct strv denial_private_paths(struct arena *arena, const struct machine *machine)
{
    struct strv paths = { 0 };
    for (struct str rest = str_of(private_in_home), name; str_next(&rest, ' ', &name);)
        strv_add(arena, &paths, path_join(arena, machine->home, str_dup(arena, name)));
    EACH(client, all_clients) {
        add_client_paths(arena, machine, client->configs, &paths);
        add_client_paths(arena, machine, client->settings, &paths);
    }
    return paths;
}

bool denial_names_a_key(const char *name)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str lower = ascii_lowered(&scratch, str_of(name));
    struct str stem = str_until(str_from(lower, name[0] == '.'), ".");
    if (is_source_file(name))
        return false;
    return is_variables_file(name) || str_ends(lower, "_history") || str_is(lower, "login data") ||
           word_in(lower, ".ssh .gnupg .aws .kube .netrc .npmrc .pypirc .pgpass .envrc key4.db "
                          "logins.json auth.json") ||
           word_in(stem, "credentials git-credentials secret secrets client_secret token password "
                         "passwords cookies kubeconfig service-account service_account id_rsa "
                         "id_dsa id_ecdsa id_ed25519") ||
           word_in(str_of(strrchr(lower.ptr, '.')),
                   ".pem .key .p12 .pfx .jks .keystore .kdbx .keytab .tfstate");
}

static bool ends_in_one(const char *path, const char *const *patterns)
{
    AUTO_ARENA struct arena scratch = { 0 };
    for (; patterns && *patterns; patterns++)
        if (str_ends(str_of(path), str_format(&scratch, "/%s", *patterns)))
            return true;
    return false;
}

static bool holds_a_credential(struct arena *arena, const struct machine *machine, const char *path)
{
    struct strv private = denial_private_paths(arena, machine);
    const char *in_home = path_below(path, machine->home);
    if (!in_home) /* a home may itself lie in one of these */
        for (struct str rest = str_of(private_in_system), name; str_next(&rest, ' ', &name);)
            strv_add(arena, &private, str_dup(arena, name));
    EACH(place, private)
        if (path_below(path, *place) || path_below(*place, path))
            return true;
    EACH(client, all_clients)
        if (ends_in_one(path, client->configs) || ends_in_one(path, client->settings))
            return true;
    for (struct str rest = str_of(path), name; str_next(&rest, '/', &name);)
        if (word_in(name, ".ssh .gnupg .aws .kube"))
            return true;

    /* Such as ~/.muttrc. */
    bool is_startup_file =
        in_home && in_home[0] == '.' && !strchr(in_home, '/') && str_ends(str_of(in_home), "rc");
    return is_startup_file || denial_names_a_key(path_base(path));
}

bool denial_is_named_after(const char *path, const char *file)
{
    const char *ending = str_starts(str_of(path), file) ? path + strlen(file) : "";
    return (*ending == '-' || *ending == '.') && !strchr(ending, '/');
}

bool denial_passes_guard(const char *path)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv guarded = guarded_names(&scratch);
    for (struct str rest = str_of(path), name; str_next(&rest, '/', &name);)
        if (strv_has(&guarded, str_dup(&scratch, name)))
            return true;
    return false;
}

static bool is_run_later(struct arena *arena, const struct machine *machine, const char *path)
{
    const char *in_home = path_below(path, machine->home);
    if (denial_passes_guard(path))
        return true;

    /* Too many programs keep what they run among a home's hidden files for a list to hold. */
    if (in_home)
        return in_home[0] == '.' || path_below(in_home, "bin");
    for (struct str rest = str_of(run_by_system), folder; str_next(&rest, ' ', &folder);)
        if (path_below(path, str_dup(arena, folder)))
            return true;
    return false;
}

static bool host_is_sensitive(const char *text)
{
    struct host_rule rule;
    struct address address;
    struct error ignored;
    if (host_range_parse(str_of(text), &rule, &ignored) < 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(commanding_ports); i++)
        if (host_rule_has_port(&rule, commanding_ports[i]))
            return true;
    struct str host = str_of(rule.host);
    if (!address_parse(host, &address))
        return word_in(host, "metadata metadata.goog instance-data") || str_ends(host, ".internal");
    address_unmap(&address);
    bool is_azures_metadata = address_in_range(&address, STR("168.63.129.16"));
    return is_azures_metadata || (address_is_private(&address) && !address_is_loopback(&address));
}

bool denial_is_sensitive(const struct machine *machine, enum grant_kind kind, const char *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (kind == GRANT_NET)
        return host_is_sensitive(value);
    if (kind != GRANT_READ && kind != GRANT_WRITE)
        return false;
    bool is_a_home =
        word_in(str_of(value), "/home /root") || strcmp(path_parent(&scratch, value), "/home") == 0;
    if (is_a_home || path_below(machine->home, value))
        return true;
    return holds_a_credential(&scratch, machine, value) ||
           (kind == GRANT_WRITE && is_run_later(&scratch, machine, value));
}

const char *denial_danger(enum grant_kind kind)
{
    if (kind == GRANT_NET || kind == GRANT_SECRET)
        return "it is on a private network, or may hand out keys or run commands";
    if (kind == GRANT_WRITE)
        return "it may hold keys, or files that are later run or obeyed outside the sandbox";
    return "it may hold keys, logins or history";
}
