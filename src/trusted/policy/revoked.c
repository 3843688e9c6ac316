/* A pin holds hundreds of packages and a policy may revoke many thousands. So the pin's side is
 * indexed, and each entry costs one look-up. */
#include "trusted/policy/revoked.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/file.h"
#include "base/hashmap.h"
#include "base/text.h"
#include "core/source/version.h"
#include "trusted/policy/policy.h"
#include "trusted/state/releases.h"

/* So that an error has room for all its parts. */
#define REASON_SHOWN 400
#define NAME_SHOWN 120

/* Reading */

static bool take_prefix(struct str *text, const char *prefix)
{
    bool has_it = str_starts(*text, prefix);
    *text = str_from(*text, has_it ? strlen(prefix) : 0);
    return has_it;
}

static int parse_digest(struct str text, struct revocation *out, struct error *err)
{
    struct hash unused;
    take_prefix(&text, "sha256:");
    if (!hash_parse(text, &unused))
        return error_set(err, "a digest is the 64 hexadecimal digits of a SHA-256");
    out->digest = text.ptr;
    return 0;
}

static int parse_name(struct arena *arena, struct str name, struct revocation *out,
                      struct error *err)
{
    bool is_scoped = out->registry == PACKAGE_NPM && str_starts(name, "@");
    struct str scope = str_until(str_from(name, is_scoped), "/");
    struct str rest = str_from(name, is_scoped + scope.len + 1);
    bool has_slash = is_scoped + scope.len < name.len;
    bool has_star = str_find(scope, STR("*"));
    bool is_whole = has_slash ? rest.len && out->registry == PACKAGE_NPM && (is_scoped || has_star)
                              : !is_scoped || has_star;
    if (!scope.len || !is_whole || !str_only(scope, ALPHANUMERIC "._-*") ||
        !str_only(rest, ALPHANUMERIC "._-*"))
        return error_set(err, "that is no package's name, in which only * is special");
    out->name = str_dup(arena, name);
    if (out->registry == PACKAGE_PYPI)
        out->name = requirement_package(arena, SOURCE_PYPI, out->name);
    return 0;
}

/* For npm, `<2` is `<2.0.0`. */
static struct str pad_bound(struct arena *arena, struct str version)
{
    size_t dots = 0;
    for (size_t i = 0; i < version.len; i++)
        dots += version.ptr[i] == '.';
    if (dots > 1 || !str_only(version, DIGITS "."))
        return version;
    return str_of(str_format(arena, "%.*s%s", STR_ARG(version), dots ? ".0" : ".0.0"));
}

/* `text` is all that follows the name. */
static int parse_versions(struct arena *arena, struct str text, struct revocation *out,
                          struct error *err)
{
    bool has_sign = take_prefix(&text, "@") || take_prefix(&text, "==");
    if (!text.len && !has_sign && str_ends(str_of(out->name), "*"))
        text = STR("*");
    if (!text.len)
        return error_set(err, "it names no version; for all of them, end it with @*");
    if (take_prefix(&text, "<"))
        out->versions = take_prefix(&text, "=") ? REVOKED_UP_TO : REVOKED_BELOW;
    else if (str_find(text, STR("*")))
        out->versions = REVOKED_LIKE;

    if (out->versions == REVOKED_LIKE) {
        take_prefix(&text, "v");
        if (str_only(str_head(text, 1), DIGITS "*") && str_only(text, ALPHANUMERIC ".+!-*"))
            out->version = str_dup(arena, text);
    } else {
        if (out->versions == REVOKED_BELOW && out->registry == PACKAGE_NPM)
            text = pad_bound(arena, text);
        out->version = version_normalised(arena, out->registry, text);
    }
    if (!out->version)
        return error_set(err, "its version is not like 1.2.3, 1.2.*, * or <1.2.3");
    return 0;
}

/* Old npm packages have capitals in their names, and a slip of case must never revoke nothing. So
 * all matching is without regard to case. */
static int parse_match(struct arena *arena, struct str text, struct revocation *out,
                       struct error *err)
{
    text = ascii_lowered(arena, text);
    if (take_prefix(&text, "digest:") || take_prefix(&text, "sha256:"))
        return parse_digest(text, out, err);
    if (take_prefix(&text, "pypi:"))
        out->registry = PACKAGE_PYPI;
    else if (!take_prefix(&text, "npm:"))
        return error_set(err, "a match is npm:NAME@VERSION, pypi:NAME@VERSION or digest:HEX");
    bool is_scoped = str_starts(text, "@");
    struct str name = str_head(text, is_scoped + str_until(str_from(text, is_scoped), "@<=>").len);
    if (parse_name(arena, name, out, err) < 0)
        return -1;
    return parse_versions(arena, str_from(text, name.len), out, err);
}

static int parse_entry(struct arena *arena, const struct json *entry, struct revocation *out,
                       struct error *err)
{
    const struct json *match = json_get(entry, "match");
    const struct json *reason = json_get(entry, "reason");
    if (format_check_members(entry, "an entry of `revoked`", WORDS("match", "reason"), true, err) <
        0)
        return -1;
    out->match = json_text(arena, match);
    out->reason = json_text(arena, reason);
    if (!out->match)
        return json_mistake(match, err, "an entry of `revoked` needs a `match`, as one string");
    if (!str_trim(str_of(out->reason)).len)
        return json_mistake(reason, err, "an entry of `revoked` needs a `reason`, as one string");
    if (parse_match(arena, str_trim(str_of(out->match)), out, err) == 0)
        return 0;
    json_blame(match, err);
    return error_prefix(err, "`revoked` has `%.*s`", STR_ARG(str_of(out->match)));
}

int revocations_read(struct arena *arena, const struct json *list, revocation_list *out,
                     struct error *err)
{
    if (list && list->type != JSON_ARRAY)
        return json_mistake(list, err, "`revoked` is not a list");
    JSON_EACH(entry, list) {
        struct revocation revocation = { 0 };
        if (parse_entry(arena, entry, &revocation, err) < 0)
            return json_blame(entry, err);
        VEC_ADD(arena, out, revocation);
    }
    return 0;
}

/* What a pin holds */

struct holdings {
    struct arena *arena;
    package_list packages;  /* sorted by name */
    struct hashmap digests; /* each gives a place in `owners`, from 1 */
    struct strv owners;     /* what has the digest, for a person */
};

static const char *clipped(struct arena *arena, const char *text, size_t max)
{
    struct str start = text_clip(str_of(text), max);
    return str_format(arena, "%s%s", str_dup(arena, start), text[start.len] ? "…" : "");
}

static void add_digest(struct holdings *h, struct str hex, const char *owner)
{
    if (!hex.len)
        return;
    strv_add(h->arena, &h->owners, owner);
    *hashmap_at(&h->digests, hex) = h->owners.len;
}

static void add_frozen(struct holdings *h, const struct frozen *frozen)
{
    add_digest(h, str_of(frozen->tree.value.hex), "its installed code");
    add_digest(h, str_of(frozen->revision.tree.value.hex), "its repository's code");
}

static void add_pin(struct holdings *h, const struct pin *pin)
{
    EACH(root, pin->code.roots)
        add_digest(h, str_of(root->tree.value.hex), "its code");
    add_frozen(h, &pin->code.frozen);
    for (enum runtime runtime = 0; runtime < RUNTIMES; runtime++)
        add_frozen(h, &pin->skill.packages[runtime].frozen);
    /* A definition's name is not given, since a model is told this and may not have been shown it.
     */
    EACH(item, pin->words.catalog)
        add_digest(h, str_of(item->digest.value.hex), "one of its definitions");
    EACH(server, pin->plugin.servers)
        add_pin(h, *server);
}

/* A pin has only the digest of an image's index. Its manifests were recorded as it was fetched. */
static void add_package(struct holdings *h, const struct places *places,
                        const struct package *package)
{
    const char *owner = package_text(h->arena, package);
    struct strv digests = package->integrity;
    if (package->kind == PACKAGE_IMAGE) {
        owner = "its image";
        if (places)
            digests = release_find(h->arena, places, package).manifests;
        strv_add(h->arena, &digests, package->version);
    }
    EACH(digest, digests)
        if (str_starts(str_of(*digest), "sha256:"))
            add_digest(h, after_last(str_of(*digest), ':'), owner);
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

/* Matching */

/* For PyPI, 1.2 is also 1.2.0, and so is like 1.2.*. */
static bool is_like(struct arena *arena, const struct revocation *rule, const char *version)
{
    size_t numbers = strspn(version, DIGITS "!.");
    numbers -= version[numbers - 1] == '.';
    for (int zeros = 0; zeros <= (rule->registry == PACKAGE_PYPI ? 2 : 0); zeros++) {
        const char *padded = str_format(arena, "%.*s%.*s%s", (int)numbers, version, 2 * zeros,
                                        ".0.0", version + numbers);
        if (fnmatch(rule->version, padded, FNM_NOESCAPE) == 0)
            return true;
    }
    return false;
}

static bool revokes_version(const struct revocation *rule, const char *written)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *version =
        version_normalised(&scratch, rule->registry, ascii_lowered(&scratch, str_of(written)));
    if (!version)
        return true;
    if (rule->versions == REVOKED_LIKE)
        return is_like(&scratch, rule, version);
    int order = version_order(rule->registry, version, rule->version);
    if (rule->versions != REVOKED_EXACTLY)
        return order < 0 || (order == 0 && rule->versions == REVOKED_UP_TO);
    /* As in PEP 440, a version with no +LOCAL part stands for all that have one. */
    const char *local = rule->registry == PACKAGE_PYPI ? strchr(rule->version, '+') : NULL;
    return order == 0 && (!local || str_ends(str_of(version), local));
}

/* The first package whose name does not sort before `start`. */
static size_t first_from(const package_list *packages, struct str start)
{
    size_t low = 0;
    for (size_t high = packages->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strncasecmp(packages->at[middle].name, start.ptr, start.len) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What the rule revokes of all that is held, for a person; or NULL. */
static const char *find_revoked(const struct holdings *h, const struct revocation *rule)
{
    if (rule->digest) {
        size_t place = hashmap_get(&h->digests, str_of(rule->digest));
        return place ? h->owners.at[place - 1] : NULL;
    }
    struct str start = { rule->name, strcspn(rule->name, "*") };
    for (size_t i = first_from(&h->packages, start); i < h->packages.len; i++) {
        const struct package *package = &h->packages.at[i];
        if (strncasecmp(package->name, start.ptr, start.len) != 0)
            break;
        if (package->kind == rule->registry &&
            fnmatch(rule->name, package->name, FNM_NOESCAPE | FNM_CASEFOLD) == 0 &&
            revokes_version(rule, package->version))
            return str_format(h->arena, "%s%s", package->is_asked ? "" : "its dependency ",
                              package_text(h->arena, package));
    }
    return NULL;
}

int policy_check_revoked(const struct policy *policy, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!policy->files[POLICY_SYSTEM].revoked.len && !policy->files[POLICY_USER].revoked.len)
        return 0;
    struct holdings h = { &scratch, pin_packages(&scratch, pin), .digests.arena = &scratch };
    VEC_SORT(&h.packages, by_name);
    add_pin(&h, pin);
    EACH(package, h.packages)
        add_package(&h, policy->places, package);

    for (size_t i = 0; i < POLICY_FILES; i++) {
        EACH(rule, policy->files[i].revoked) {
            const char *found = find_revoked(&h, rule);
            if (!found)
                continue;
            error_refuse(err, "the policy has revoked %s: \"%s\" (`%s` in %s)",
                         clipped(&scratch, found, NAME_SHOWN),
                         clipped(&scratch, rule->reason, REASON_SHOWN),
                         clipped(&scratch, rule->match, NAME_SHOWN), policy->files[i].path);
            return error_because(err, ERR_REVOKED);
        }
    }
    return 0;
}

int revoked_advise(const struct subject *subject, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    subject = subject->plugin ? subject->plugin : subject;
    if (!subject->pin_path || !file_exists(subject->pin_path))
        return -1;
    if (pin_packages(&scratch, pin).len)
        error_advise(err, "`pinlatch approve %s --update` tries the newest release", subject->name);
    return error_advise(err, "`pinlatch remove %s` takes it out", subject->name);
}

int revoked_check_code(const struct subject *subject, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pin code = *pin;
    struct policy policy;
    code.words.catalog.len = 0;
    if (policy_read(&scratch, subject->places, &policy, err) < 0)
        return -1;
    return policy_check_revoked(&policy, &code, err) < 0 ? revoked_advise(subject, pin, err) : 0;
}

/* NULL if PEP 440 cannot say it. */
static const char *constraint_of(struct arena *arena, const struct revocation *rule)
{
    static const char *const allowed[] = { [REVOKED_EXACTLY] = "!=",
                                           [REVOKED_BELOW] = ">=",
                                           [REVOKED_UP_TO] = ">",
                                           [REVOKED_LIKE] = "!=" };
    struct str version = str_of(rule->version);
    if (rule->digest || rule->registry != PACKAGE_PYPI ||
        !byte_is(*rule->name, BYTE_ALPHANUMERIC) || strchr(rule->name, '*') ||
        str_ends(str_of(rule->name), "-") || strchr(rule->version, '+'))
        return NULL;
    if (str_is(version, "*"))
        return str_format(arena, "%s<0", rule->name);
    if (rule->versions == REVOKED_LIKE) {
        struct str numbers = str_head(version, version.len - 2);
        if (!str_ends(version, ".*") || !str_only(numbers, DIGITS ".") ||
            !version_normalised(arena, PACKAGE_PYPI, numbers))
            return NULL;
    }
    return str_format(arena, "%s%s%s", rule->name, allowed[rule->versions], rule->version);
}

struct strv revoked_constraints(struct arena *arena, const struct policy *policy)
{
    struct strv lines = { 0 };
    for (size_t i = 0; i < POLICY_FILES; i++) {
        EACH(rule, policy->files[i].revoked) {
            const char *line = constraint_of(arena, rule);
            if (line)
                strv_add(arena, &lines, line);
        }
    }
    return lines;
}
