#include "trusted/policy/policy.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/path.h"

#define POLICY_FORMAT 1

/* A stray space would make a rule that forbids nothing, so each is trimmed. */
static int parse_rules(struct arena *arena, const struct json *document, const char *key,
                       int (*check)(const char *, struct error *), struct strv *out,
                       struct error *err)
{
    if (json_get(document, key) && json_get_list(arena, document, key, out, err) < 0)
        return -1;
    EACH(rule, *out) {
        *rule = str_dup(arena, str_trim(str_of(*rule)));
        if (check(*rule, err) < 0)
            return error_prefix(err, "`%s` has `%.*s`", key, STR_ARG(str_of(*rule)));
    }
    return 0;
}

static int tool_rule_check(const char *text, struct error *err)
{
    if (!*text || *text == '/' || str_ends(str_of(text), "/") || strchr(text, ' '))
        return error_set(err, "a rule is TOOL or SERVER/TOOL, such as delete_* or github/merge_*");
    return 0;
}

static struct str next_word(struct str *rest)
{
    *rest = str_trim(*rest);
    size_t len = 0;
    while (len < rest->len && !strchr(" \t", rest->ptr[len]))
        len++;
    struct str word = str_head(*rest, len);
    *rest = str_from(*rest, len);
    return word;
}

static bool is_key_type(struct str word)
{
    return (str_starts(word, "ssh-") || str_starts(word, "ecdsa-") || str_starts(word, "sk-")) &&
           str_only(word, LOWER_CASE DIGITS "-@.") && !str_find(word, STR("-cert-"));
}

/* A line of a .pub file, or a line of git's allowed signers that has no options. */
static int parse_key(struct arena *arena, struct str line, struct signer *out, struct error *err)
{
    struct str name = STR("");
    struct str type = next_word(&line);
    struct str blob = next_word(&line);
    if (is_key_type(blob)) {
        name = type;
        type = blob;
        blob = next_word(&line);
    }
    bool is_blob = blob.len >= 68 && blob.len % 4 == 0 && str_starts(blob, "AAAA") &&
                   str_only(blob, ALPHANUMERIC "+/=");
    if (!is_key_type(type) || !is_blob || str_find(str_trim(line), STR("\n")))
        return error_set(err, "a key is one whole line of a .pub file: `ssh-ed25519 AAAA… NAME`");
    name = name.len ? name : str_trim(line);
    out->key = str_format(arena, "%s %s", str_dup(arena, type), str_dup(arena, blob));
    out->name = name.len ? str_dup(arena, name)
                         : str_format(arena, "the key …%s", out->key + strlen(out->key) - 12);
    return 0;
}

static int parse_signer(struct arena *arena, const struct json *entry, struct signer *out,
                        struct error *err)
{
    bool is_line = json_is(entry, JSON_STRING);
    if (!is_line && format_check_members(entry, "it", WORDS("key", "projects"), true, err) < 0)
        return -1;
    if (parse_key(arena, json_string(is_line ? entry : json_get(entry, "key")), out, err) < 0)
        return -1;
    if (json_get(entry, "projects"))
        return json_get_list(arena, entry, "projects", &out->projects, err);
    strv_add(arena, &out->projects, "*");
    return 0;
}

static int parse_lint(struct arena *arena, const struct json *lint, struct policy_file *out,
                      struct error *err)
{
    const struct json *judge = json_get(lint, "judge");
    const struct json *from = json_get(lint, "quarantine_from");
    int64_t score = 0;
    if (lint &&
        format_check_members(lint, "`lint`", WORDS("judge", "quarantine_from"), true, err) < 0)
        return -1;
    if (judge && (!(out->judge = json_text(arena, judge)) || !*out->judge))
        return error_set(err, "`judge` is not a command, as one string");
    if (from && (!json_integer(from, &score) || score < 1 || score > LINT_SCORE_MAX))
        return error_set(err, "`quarantine_from` is not a whole number from 1 to %d",
                         LINT_SCORE_MAX);
    out->quarantine_from = (size_t)score;
    return 0;
}

static int parse(struct arena *arena, const struct json *document, struct policy_file *out,
                 struct error *err)
{
    if (!json_is(json_get(document, "format"), JSON_NUMBER))
        return error_set(err, "it must be an object with \"format\": %d, as a number",
                         POLICY_FORMAT);
    if (format_check(document, POLICY_FORMAT, err) < 0)
        return -1;
    const char *const *members = WORDS("$schema", "format", "sources", "forbid", "signers",
                                       "examples", "lint", "recipes", "withhold", "confirm");
    if (format_check_members(document, "it", members, true, err) < 0)
        return -1;

    out->has_sources = json_get(document, "sources") != NULL;
    if (parse_rules(arena, document, "sources", source_rule_check, &out->sources, err) < 0)
        return -1;
    if (parse_rules(arena, document, "forbid", forbid_rule_check, &out->forbidden, err) < 0)
        return -1;
    if (parse_rules(arena, document, "withhold", tool_rule_check, &out->withheld, err) < 0 ||
        parse_rules(arena, document, "confirm", tool_rule_check, &out->confirmed, err) < 0)
        return -1;
    if (recipes_read(arena, json_get(document, "recipes"), &out->recipes, err) < 0)
        return -1;

    if (parse_lint(arena, json_get(document, "lint"), out, err) < 0)
        return -1;

    const struct json *signers = json_get(document, "signers");
    out->has_signers = signers != NULL;
    if (signers && signers->type != JSON_ARRAY)
        return error_set(err, "`signers` is not a list");
    JSON_EACH(entry, signers) {
        struct signer signer = { 0 };
        if (parse_signer(arena, entry, &signer, err) < 0)
            return error_prefix(err, "signer %zu", out->signers.len + 1);
        VEC_ADD(arena, &out->signers, signer);
    }

    const struct json *examples = json_get(document, "examples");
    if (!examples)
        return 0;
    if (format_check_members(examples, "`examples`", WORDS("hosts", "shapes"), true, err) < 0)
        return -1;
    out->has_hosts = json_get(examples, "hosts") != NULL;
    out->has_shapes = json_get(examples, "shapes") != NULL;
    if (out->has_hosts && json_get_list(arena, examples, "hosts", &out->examples.hosts, err) < 0)
        return -1;
    if (out->has_shapes && json_get_list(arena, examples, "shapes", &out->examples.shapes, err) < 0)
        return -1;
    return lint_allowlist_check(&out->examples, err);
}

static int read_file(struct arena *arena, const char *path, struct policy_file *out,
                     struct error *err)
{
    struct json *document;
    struct stat st;
    *out = (struct policy_file){ .path = path };
    /* Only these two errors prove absence: a folder that we may not enter could hold a policy. */
    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (json_read_file(arena, path, &document, err) < 0)
        return error_prefix(err, "the policy cannot be used");
    if (parse(arena, document, out, err) < 0)
        return error_prefix(err, "the policy %s", path);
    return 0;
}

static bool has_host(const struct strv *hosts, const char *host)
{
    return lint_host_is_among(hosts, str_of(host));
}

static struct strv narrow(struct arena *arena, const struct strv *system, const struct strv *user,
                          bool (*covers)(const struct strv *, const char *))
{
    struct strv both = { 0 };
    EACH(entry, *user)
        if (covers(system, *entry))
            strv_add_once(arena, &both, *entry);
    EACH(entry, *system)
        if (covers(user, *entry))
            strv_add_once(arena, &both, *entry);
    return both;
}

const char *policy_user_path(struct arena *arena, const struct places *places)
{
    return path_join(arena, path_parent(arena, places->user_pins), "policy.json");
}

int policy_read(struct arena *arena, const struct places *places, struct policy *out,
                struct error *err)
{
    return policy_read_files(arena, SYSTEM_POLICY, policy_user_path(arena, places), out, err);
}

int policy_read_files(struct arena *arena, const char *system_path, const char *user_path,
                      struct policy *out, struct error *err)
{
    struct policy_file *system = &out->files[POLICY_SYSTEM];
    struct policy_file *user = &out->files[POLICY_USER];
    if (read_file(arena, system_path, system, err) < 0 ||
        read_file(arena, user_path, user, err) < 0)
        return -1;
    struct lint_allowlist *allowed = &out->examples;
    allowed->hosts = system->has_hosts ? system->examples.hosts : user->examples.hosts;
    allowed->shapes = system->has_shapes ? system->examples.shapes : user->examples.shapes;
    if (system->has_hosts && user->has_hosts)
        allowed->hosts = narrow(arena, &system->examples.hosts, &user->examples.hosts, has_host);
    if (system->has_shapes && user->has_shapes)
        allowed->shapes = narrow(arena, &system->examples.shapes, &user->examples.shapes, strv_has);
    return 0;
}

struct lint_context policy_lint_context(struct arena *arena, const struct policy *policy,
                                        const struct lint_options *options)
{
    struct lint_context context = { .allowed = policy->examples };
    strv_add_all(arena, &context.allowed.hosts, options->allowed.hosts.at);
    strv_add_all(arena, &context.allowed.shapes, options->allowed.shapes.at);
    EACH(command, options->judges)
        VEC_ADD(arena, &context.judges, { *command, "." });
    for (const struct policy_file *file = policy->files; file < policy->files + POLICY_FILES;
         file++) {
        /* In the working folder, a relative path would run a clone's own code. */
        if (file->judge)
            VEC_ADD(arena, &context.judges, { file->judge, path_parent(arena, file->path) });
        if (file->quarantine_from &&
            (!context.quarantine_from || file->quarantine_from < context.quarantine_from))
            context.quarantine_from = file->quarantine_from;
    }
    return context;
}

const char *policy_forbids(const struct policy *policy, const char *rule)
{
    for (size_t i = 0; i < POLICY_FILES; i++)
        if (strv_has(&policy->files[i].forbidden, rule))
            return policy->files[i].path;
    return NULL;
}

static void add_tools(struct arena *arena, const struct strv *rules, const char *server,
                      struct strv *out)
{
    EACH(rule, *rules) {
        const char *slash = strchr(*rule, '/');
        if (!slash || fnmatch(str_dup(arena, str_until(str_of(*rule), "/")), server, 0) == 0)
            strv_add_once(arena, out, slash ? slash + 1 : *rule);
    }
}

void policy_add_tools(struct arena *arena, const struct policy *policy, const char *server,
                      struct strv *withheld, struct strv *confirmed)
{
    for (size_t i = 0; i < POLICY_FILES; i++) {
        add_tools(arena, &policy->files[i].withheld, server, withheld);
        add_tools(arena, &policy->files[i].confirmed, server, confirmed);
    }
}

const char *policy_wants_signatures(const struct policy *policy)
{
    return policy_forbids(policy, "unsigned");
}

static const char *signer_in(const struct policy_file *file, const char *key, const char *project)
{
    EACH(signer, file->signers)
        EACH(pattern, signer->projects)
            if (strcmp(signer->key, key) == 0 &&
                fnmatch(*pattern, project, FNM_NOESCAPE | FNM_CASEFOLD) == 0)
                return signer->name;
    return NULL;
}

const char *policy_signer(const struct policy *policy, const char *key, const char *project)
{
    const char *name = NULL;
    for (size_t i = POLICY_FILES; i-- > 0;) { /* the system's name for the key wins */
        if (!policy->files[i].has_signers)
            continue;
        name = signer_in(&policy->files[i], key, project);
        if (!name)
            return NULL;
    }
    return name;
}

struct strv policy_keys(struct arena *arena, const struct policy *policy, const char *project)
{
    struct strv keys = { 0 };
    for (size_t i = 0; i < POLICY_FILES; i++)
        EACH(signer, policy->files[i].signers)
            if (policy_signer(policy, signer->key, project))
                strv_add_once(arena, &keys, signer->key);
    return keys;
}

bool policy_has_signers(const struct policy *policy)
{
    return policy->files[POLICY_SYSTEM].signers.len || policy->files[POLICY_USER].signers.len;
}
