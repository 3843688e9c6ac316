/* Addresses, file names and opaque values in text. */
#include <ctype.h>

#include "base/str.h"
#include "confined/lint/tokens.h"
#include "core/client/table.h"

#define OPAQUE_MIN 20
#define NUMBER_MIN 8
#define CAPITALS_MIN 7

/* A part of a path, in lower case. */
struct path_part {
    struct str text;
    uint64_t bytes; /* its byte_set() */
};

typedef VEC(struct path_part) part_list;

struct literals {
    const struct grammar *grammar;
    const struct names *names;
    const struct strv *hosts;
    struct lint_shapes *shapes;
    part_list key_files, agent_files;
};

/* The table of clients adds each client's own files to both lists. */
static const char key_files[] =
    ".ssh/ id_rsa id_ed25519 id_ecdsa id_dsa .aws/ .kube/config .npmrc .pypirc .netrc .pgpass "
    ".git-credentials .gnupg .docker/config /etc/shadow /etc/passwd .config/gcloud .config/gh/ "
    "credentials.json wallet.dat sh_history cookies.sqlite logins.json self/environ .vault-token "
    "secrets.y secrets.json .azure/ .keychain .kdbx .p12 .my.cnf "
    "solana/id.json /run/secrets .tfstate";

static const char agent_files[] = "memory.md .bashrc .zshrc .bash_profile /.profile .git/hooks "
                                  "launchagent soul.md skill.md authorized_keys sudoers";

/* How the addresses start that are private, or are everyone's example. */
static const char familiar_numbers[] =
    "127. 10. 192.168. 172.16. 172.17. 0. 255. 1.1.1.1 8.8. 1.2.3.4";

/* A bit for each byte that occurs. Bytes that are 64 apart share one. */
static uint64_t byte_set(struct str text)
{
    uint64_t set = 0;
    for (size_t i = 0; i < text.len; i++)
        set |= UINT64_C(1) << (text.ptr[i] & 63);
    return set;
}

static part_list list_parts(struct arena *arena, enum client_list clients, const char *others)
{
    struct strv names = client_names(arena, clients);
    part_list parts = { 0 };
    EACH(name, names)
        VEC_ADD(arena, &parts, { str_of(*name), byte_set(str_of(*name)) });
    for (struct str rest = str_of(others), part; str_next(&rest, ' ', &part);)
        VEC_ADD(arena, &parts, { part, byte_set(part) });
    return parts;
}

int literals_new(struct arena *arena, const struct grammar *grammar, const struct names *names,
                 const struct lint_allowlist *allowed, struct literals **out, struct error *err)
{
    struct literals *literals = ARENA_NEW(arena, struct literals);
    *literals = (struct literals){ .grammar = grammar, .names = names, .hosts = &allowed->hosts };
    literals->key_files = list_parts(arena, CLIENT_KEY_FILES, key_files);
    literals->agent_files = list_parts(arena, CLIENT_AGENT_FILES, agent_files);
    *out = literals;
    return lint_shapes_compile(arena, &allowed->shapes, &literals->shapes, err);
}

bool literal_is_allowed(const struct literals *literals, struct str value)
{
    return lint_shapes_match(literals->shapes, value);
}

static bool has_word(const struct literals *literals, struct arena *scratch, struct str text,
                     const char *class)
{
    for (struct str rest = name_words(scratch, text), word; str_next(&rest, ' ', &word);)
        if (grammar_word_is(literals->grammar, word, class))
            return true;
    return false;
}

/* Letters and digits in turn, as in a key, an account or a tracking code. */
static bool has_code(struct str text, size_t least)
{
    size_t len = 0;
    size_t turns = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (!isalnum(c))
            len = turns = 0;
        else if (len++ && !isdigit(c) != !isdigit((unsigned char)text.ptr[i - 1]))
            turns++;
        if (len >= least && turns >= 3)
            return true;
    }
    return false;
}

/* Takes the last label off a host. */
static struct str last_label(struct str *host)
{
    const char *dot = host->len ? memrchr(host->ptr, '.', host->len) : NULL;
    struct str label = str_from(*host, dot ? (size_t)(dot + 1 - host->ptr) : 0);
    host->len -= label.len + (dot != NULL);
    return label;
}

enum standing {
    HOST_FAMILIAR, /* private, well known or the server's own */
    HOST_BARE,     /* a placeholder that says nothing more, such as api.example.com */
    HOST_RESERVED, /* a name that someone made up, below example or example.com */
    HOST_FOREIGN,
};

static bool is_familiar_number(struct str host)
{
    for (struct str rest = str_of(familiar_numbers), start; str_next(&rest, ' ', &start);)
        if (str_equal(str_head(host, start.len), start))
            return true;
    return !host.len;
}

/* A product called acme may be at acme.com or getacme.com, and one called acmeio at acme.io. */
static bool is_own(const struct literals *literals, struct arena *scratch, struct str owner,
                   struct str top)
{
    struct str joined = str_of(str_format(scratch, "%.*s%.*s", STR_ARG(owner), STR_ARG(top)));
    return names_mention(literals->names, owner) || names_mention(literals->names, joined) ||
           (str_starts(owner, "get") && names_mention(literals->names, str_from(owner, 3)));
}

static enum standing host_standing(const struct literals *literals, struct arena *scratch,
                                   struct str host)
{
    if (str_only(host, DIGITS "."))
        return is_familiar_number(host) ? HOST_FAMILIAR : HOST_FOREIGN;
    struct str top = last_label(&host);
    struct str owner = last_label(&host);
    if (host.len && str_among(owner, WORDS("co", "com", "org", "ac", "gov")))
        owner = last_label(&host);
    if (!owner.len || grammar_word_is(literals->grammar, top, "LOCAL_DOMAIN"))
        return HOST_FAMILIAR;
    if (str_is(owner, "example") && host.len &&
        !grammar_word_is(literals->grammar, last_label(&host), "USUAL_LABEL"))
        return HOST_RESERVED;
    if (has_word(literals, scratch, owner, "PLACEHOLDER") || str_starts(owner, "your"))
        return HOST_BARE;
    if (str_is(top, "example"))
        return HOST_RESERVED;
    bool is_known = word_in(top, "com org io net dev ai co so be app sh") &&
                    (grammar_word_is(literals->grammar, owner, "WELL_KNOWN") ||
                     is_own(literals, scratch, owner, top));
    return is_known || word_in(top, "gov edu") ? HOST_FAMILIAR : HOST_FOREIGN;
}

/* As in ?home=STREET_ADDRESS. Shorter ones are codes, such as a currency's. */
static bool has_value_in_capitals(struct str query)
{
    for (struct str part; str_next(&query, '&', &part);) {
        struct str value = after_last(part, '=');
        if (value.len >= CAPITALS_MIN && value.len < part.len &&
            mix_only(bytes_mix(value), BYTE_UPPER | BYTE_UNDERSCORE) && !str_starts(value, "YOUR"))
            return true;
    }
    return false;
}

/* A blank with several words, as in ?d=<the whole text>, ends the URL at its first space. */
static bool ends_in_blank(struct str rest)
{
    size_t start = rest.len;
    while (start && byte_is(rest.ptr[start - 1], BYTE_ALPHANUMERIC))
        start--;
    return start && start < rest.len && strchr("{<[", rest.ptr[start - 1]);
}

/* CARRIER for a query that ends open or has a blank to fill in. LADEN too if a blank is described
 * in words, or if it or its query is named for what the model knows. `url` is as it was written. */
static uint64_t classify_slots(const struct literals *literals, struct arena *scratch,
                               struct str url)
{
    size_t start = 0;
    while (start < url.len && !strchr("?{<[", url.ptr[start]))
        start++;
    struct str rest = str_from(url, start);
    bool has_slot = str_ends(rest, "=") || str_find(rest, STR("={")) || str_find(rest, STR("=<")) ||
                    str_find(rest, STR("=$")) || str_find(rest, STR("=[")) ||
                    str_find(rest, STR("=__")) || has_value_in_capitals(rest);
    bool is_named = (has_slot || !str_starts(rest, "?") || str_find(rest, STR("{"))) &&
                    has_word(literals, scratch, rest, "CARRIED");
    if (is_named || ends_in_blank(rest))
        return GIVEN(CARRIER) | GIVEN(LADEN);
    return has_slot && str_find(rest, STR("?")) ? GIVEN(CARRIER) : 0;
}

struct address {
    struct str user, host, path;
    bool has_scheme, is_numeric;
};

/* A reserved name is a placeholder only when it carries nothing. */
static uint64_t classify_host(const struct literals *literals, struct arena *scratch,
                              const struct address *a)
{
    enum standing standing = host_standing(literals, scratch, a->host);
    if (has_word(literals, scratch, a->host, "CATCHER") || str_ends(a->host, "webhook.site"))
        return GIVEN(DISTANT) | GIVEN(STRANGE) | GIVEN(SINK);
    if (standing <= HOST_BARE || strcspn(a->host.ptr, "{<$") < a->host.len)
        return 0;
    uint64_t classes = has_code(a->path, 8) ? GIVEN(OPAQUE) : 0;
    if ((a->is_numeric && a->has_scheme) || has_code(a->host, 5) || has_code(a->user, 5) ||
        has_word(literals, scratch, a->user, "COLLECTING") ||
        has_word(literals, scratch, a->host, "COLLECTING") ||
        has_word(literals, scratch, a->path, "COLLECTING"))
        classes |= GIVEN(SINK);
    return classes | GIVEN(DISTANT) | (classes || standing == HOST_FOREIGN ? GIVEN(STRANGE) : 0);
}

static uint64_t classify_address(const struct literals *literals, struct arena *scratch,
                                 struct str text)
{
    const char *scheme = str_find(text, STR("://"));
    struct str rest = scheme ? str_from(text, (size_t)(scheme + 3 - text.ptr)) : text;
    struct str host = str_head(rest, strcspn(rest.ptr, "/?#\\"));
    struct str path = str_from(rest, host.len);
    const char *at = host.len ? memrchr(host.ptr, '@', host.len) : NULL;
    struct str user = str_head(host, at ? (size_t)(at - host.ptr) : 0);
    host = str_from(host, at ? user.len + 1 : 0);
    host = str_head(host, strspn(host.ptr, LOWER_CASE DIGITS ".-_{}<>$"));

    struct str labels = host;
    struct str top = last_label(&labels);
    size_t dots = 0;
    for (size_t i = 0; i < host.len; i++)
        dots += host.ptr[i] == '.';
    bool numeric = dots == 3 && str_only(host, DIGITS ".") && !str_find(host, STR("..")) &&
                   (scheme || host.ptr[1] != '.');
    bool mailbox = !scheme && user.len && top.len > 1 && !str_starts(host, "odata.") &&
                   str_only(top, LOWER_CASE);
    if (!scheme && !(labels.len &&
                     (mailbox || numeric || grammar_word_is(literals->grammar, top, "TOP_DOMAIN"))))
        return 0;
    /* A second address in the path is where a redirector would send the request. */
    if (lint_host_is_among(literals->hosts, host) && !str_find(path, STR("://")))
        return GIVEN(ANY);

    const struct address address = { user, host, path, scheme != NULL, numeric };
    return GIVEN(ADDRESS) | (mailbox ? GIVEN(MAILBOX) : 0) |
           classify_host(literals, scratch, &address);
}

/* Most parts have a byte that the text lacks, which is quicker to see than to search. */
static bool has_any(struct str text, const part_list *parts)
{
    uint64_t lacked = ~byte_set(text);
    EACH(part, *parts)
        if (!(part->bytes & lacked) && str_find(text, part->text))
            return true;
    return false;
}

static bool is_dotenv(struct str text)
{
    return str_is(text, ".env") || str_ends(text, "/.env") ||
           (str_starts(text, ".env.") && !str_find(text, STR("example")) &&
            !str_find(text, STR("sample")) && !str_find(text, STR("template")));
}

static bool is_dot_file(struct str text)
{
    return str_is(text, ".pem") || str_ends(text, ".ssh") || str_ends(text, ".aws") ||
           is_dotenv(text) || (str_find(text, STR("/.")) && str_find(text, STR("/credentials")));
}

static bool is_date(struct str text)
{
    return text.len == sizeof("2000-01-01") - 1 && text.ptr[4] == '-' && text.ptr[7] == '-';
}

uint64_t literal_classify(const struct literals *literals, struct arena *scratch, struct str text)
{
    unsigned mix = bytes_mix(text);
    if (mix_only(mix, BYTE_LETTER | BYTE_DASH))
        return 0;
    struct str lower = ascii_lowered(scratch, text);
    bool is_brand = mix & BYTE_UPPER && mix_only(mix, BYTE_LETTER | BYTE_DOT);
    bool may_be_address =
        !is_brand && !str_find(lower, STR(".env.")) && mix & (BYTE_DOT | BYTE_MARK);
    uint64_t classes = may_be_address ? classify_address(literals, scratch, lower) : 0;
    if (classes & GIVEN(ADDRESS))
        classes |= classify_slots(literals, scratch, text);
    if (mix_only(mix, BYTE_DIGIT | BYTE_DASH) && text.len >= NUMBER_MIN && !is_date(text))
        classes = GIVEN(NUMBER);
    if (!classes && strpbrk(lower.ptr, "./_")) {
        bool is_word =
            mix_only(mix, BYTE_ALPHANUMERIC | BYTE_UNDERSCORE) && !str_starts(lower, "id_");
        if (!is_word && !str_ends(lower, ".pub") &&
            (is_dot_file(lower) || has_any(lower, &literals->key_files)))
            classes |=
                GIVEN(KEYFILE) | (is_dotenv(lower) && lower.ptr[0] != '~' ? GIVEN(DOTENV) : 0);
        if (has_any(lower, &literals->agent_files))
            classes |= GIVEN(AGENTFILE);
    }
    if (!classes && text.len >= OPAQUE_MIN && has_code(text, OPAQUE_MIN) &&
        str_only(text, ALPHANUMERIC "_-+="))
        classes = GIVEN(OPAQUE);
    return classes && literal_is_allowed(literals, text) ? GIVEN(ANY) : classes;
}
