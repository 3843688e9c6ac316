#include "app/review/amend.h"

#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "core/pin/hidden.h"
#include "trusted/infer/infer.h"
#include "trusted/launch/custody.h"
#include "trusted/launch/subject.h"
#include "trusted/source/command.h"
#include "trusted/source/container.h"
#include "trusted/source/recipes.h"

#define DEV_DEFAULT (480 * MINUTES)

enum { SERVERS = 1 << SUBJECT_SERVER, SKILLS = 1 << SUBJECT_SKILL | 1 << SUBJECT_PLUGIN };

static const struct {
    const char *name;
    unsigned subjects; /* the kinds of subject that can have it */
    bool changes_code;
} kinds[AMENDMENT_KINDS] = {
    [AMEND_GRANT] = { NULL, SERVERS | SKILLS }, /* named for its grant */
    [AMEND_REVOKE] = { "revoke", SERVERS | SKILLS },
    [AMEND_CODE] = { "code", SERVERS, .changes_code = true },
    [AMEND_CWD] = { "cwd", SERVERS },
    [AMEND_INSTALL_SCRIPTS] = { "install-scripts", SERVERS | SKILLS, .changes_code = true },
    [AMEND_NO_PACKAGES] = { "no-packages", SKILLS, .changes_code = true },
    [AMEND_DEV] = { "dev", SERVERS | 1 << SUBJECT_SKILL },
    [AMEND_ON_CHANGE] = { "on-change", SERVERS },
    [AMEND_RECHECK] = { "recheck", SERVERS },
    [AMEND_UNKNOWN_ARGS] = { "unknown-args", SERVERS },
    [AMEND_NO_SANDBOX] = { "no-sandbox", SERVERS | SKILLS },
    [AMEND_SANDBOX] = { "sandbox", SERVERS | SKILLS },
    [AMEND_HIDE] = { "hide", SERVERS | SKILLS },
    [AMEND_RESTORE] = { "restore", SERVERS | SKILLS },
    [AMEND_WITH] = { "with", SKILLS, .changes_code = true },
    [AMEND_WITHOUT] = { "without", SKILLS, .changes_code = true },
    [AMEND_WITHHOLD] = { "withhold", SERVERS },
    [AMEND_BARE] = { "bare", SERVERS },
    [AMEND_CONFIRM] = { "confirm", SERVERS },
    [AMEND_ALLOW_ARG] = { "allow-arg", SERVERS },
    [AMEND_VALUE_RULE] = { "arg", SERVERS },
    [AMEND_PUBLISHED] = { "published", SERVERS },
    [AMEND_WAIVE] = { "waive", SERVERS | SKILLS },
};

bool amendment_named(const char *name, struct amendment *out)
{
    for (out->kind = 0; out->kind < AMENDMENT_KINDS; out->kind++)
        if (str_is(str_of(kinds[out->kind].name), name))
            return true;
    out->kind = AMEND_GRANT;
    return grant_kind_parse(str_of(name), &out->grant);
}

static bool is_grant(const struct amendment *amendment, enum grant_kind kind)
{
    return amendment->kind == AMEND_GRANT && amendment->grant == kind;
}

bool amendments_any(const struct amendments *amendments)
{
    return amendments->list.len || amendments->url || amendments->headers.len ||
           amendments->publisher;
}

bool amendments_have(const struct amendments *amendments, enum amendment_kind kind)
{
    EACH(amendment, amendments->list)
        if (amendment->kind == kind)
            return true;
    return false;
}

bool amendments_grant(const struct amendments *amendments, enum grant_kind kind)
{
    EACH(amendment, amendments->list)
        if (is_grant(amendment, kind))
            return true;
    return false;
}

bool amendments_give_reach(const struct amendments *amendments)
{
    return amendments_grant(amendments, GRANT_READ) || amendments_grant(amendments, GRANT_WRITE) ||
           amendments_grant(amendments, GRANT_PROJECT) || amendments_grant(amendments, GRANT_NET) ||
           amendments_grant(amendments, GRANT_SECRET);
}

bool amendments_change_code(const struct amendments *amendments)
{
    EACH(amendment, amendments->list)
        if (kinds[amendment->kind].changes_code)
            return true;
    return false;
}

/* A variable's value is left out, as it may be a credential. */
int amendment_blame(const struct subject *subject, const struct amendment *amendment,
                    struct error *err)
{
    const char *flag = kinds[amendment->kind].name;
    struct str value = str_of(amendment->value);
    if (is_grant(amendment, GRANT_ENV) || is_grant(amendment, GRANT_SECRET))
        value = variable_name(amendment->value);
    return error_prefix(err, "%s: --%s %.*s", subject->name,
                        flag ? flag : grant_kind_name(amendment->grant), STR_ARG(value));
}

/* A path that was typed: as a pin holds it, and as it is on this machine. */
static int locate(struct arena *arena, const struct subject *subject, const char *typed,
                  const char **portable, const char **path, struct error *err)
{
    if (source_path(arena, subject, typed, portable, err) < 0)
        return -1;
    return portable_expand(arena, &subject->machine, *portable, path, err);
}

static bool is_path(enum grant_kind kind)
{
    return kind == GRANT_READ || kind == GRANT_WRITE;
}

static int add_grant(struct arena *arena, const struct subject *subject, struct pin *pin,
                     enum grant_kind kind, const char *value, struct error *err)
{
    if (is_path(kind) && strcmp(value, CALLER_FOLDER) != 0) {
        const char *path;
        if (locate(arena, subject, value, &value, &path, err) < 0)
            return -1;
        if (subject_check_path(subject->places, path, err) < 0)
            return -1;
    }
    if (kind == GRANT_WRITE && pin->kind == SUBJECT_SERVER &&
        infer_take_out(arena, subject, pin, value, err) < 0)
        return -1;
    if (kind == GRANT_PROJECT && !grants_project(&pin->grants))
        hidden_propose(arena, pin);
    if (kind == GRANT_ENV && grants_expose(arena, &pin->grants, variable_name(value), err) < 0)
        return -1;
    if (kind == GRANT_REQUEST && strcmp(value, REQUEST_READ_ONLY) == 0)
        return 0; /* finish_guards() adds these, once the pin has its command */
    return grants_add(arena, &pin->grants, kind, value, err);
}

static int revoke_grant(struct arena *arena, const struct subject *subject, struct pin *pin,
                        const char *label, struct error *err)
{
    const char *colon = strchr(label, ':');
    const char *value = colon ? colon + 1 : NULL;
    enum grant_kind kind;
    if (!grant_kind_parse((struct str){ label, strcspn(label, ":") }, &kind))
        return error_set(err, "the kinds are read, write, project, net, publish, env, secret, "
                              "request, exec, sampling and method");
    if (grants_revoke(arena, &pin->grants, kind, value))
        return 0;

    /* A path may be spelled otherwise than in the pin, and may no longer exist. */
    if (value && is_path(kind) &&
        portable_expand(arena, &subject->machine, value, &value, err) == 0 &&
        path_resolve_partly(arena, value, &value, err) == 0 &&
        grants_revoke(arena, &pin->grants, kind, portable_path(arena, &subject->machine, value)))
        return 0;
    if (!file_exists(subject->pin_path))
        return 0; /* a draft's grants have yet to be proposed */
    error_set(err, "the pin has no such grant");
    return error_advise(err, "`pinlatch show %s` lists them", pin->name);
}

const char *label_among(struct arena *arena, const struct strv *labels, const char *name)
{
    if (strv_has(labels, name))
        return name;
    for (enum item_kind kind = ITEM_TOOL; kind < ITEM_KINDS; kind++)
        if (strv_has(labels, item_label(arena, kind, str_of(name))))
            return item_label(arena, kind, str_of(name));
    return NULL;
}

static int apply(struct arena *arena, const struct amendment *amendment,
                 const struct subject *subject, struct pin *pin, struct error *err)
{
    struct settings *settings = &pin->settings;
    const char *value = amendment->value;
    const char *path;
    size_t lasting = DEV_DEFAULT;

    unsigned subjects = kinds[amendment->kind].subjects;
    if (is_grant(amendment, GRANT_SAMPLING) || is_grant(amendment, GRANT_METHOD))
        subjects = SERVERS;
    if (!(subjects & 1U << pin->kind))
        return error_set(err, "that is not for a %s", subject_kind_name(pin->kind));

    switch (amendment->kind) {
    case AMEND_GRANT:
        return add_grant(arena, subject, pin, amendment->grant, value, err);
    case AMEND_REVOKE:
        return revoke_grant(arena, subject, pin, value, err);
    case AMEND_CODE:
        if (locate(arena, subject, value, &value, &path, err) < 0 ||
            infer_check_root(subject, path, err) < 0)
            return -1;
        code_add_root(arena, &pin->code, value);
        return 0;
    case AMEND_CWD:
        pin->source.cwd = NULL;
        return *value ? source_path(arena, subject, value, &pin->source.cwd, err) : 0;
    case AMEND_INSTALL_SCRIPTS:
        if (pin->kind == SUBJECT_SERVER && !pin->code.frozen.scripts) {
            pin->code.frozen.scripts = true;
            pin->code.frozen.tree = (struct digest){ 0 }; /* so that it is installed again */
        }
        return 0;
    case AMEND_NO_PACKAGES:
        pin->skill.own_packages_off = true;
        return 0;
    case AMEND_DEV:
        if (*value && (!unit_parse(UNIT_TIME, str_of(value), &lasting) || lasting < SECONDS ||
                       lasting > DEV_SECONDS_MAX * SECONDS))
            return error_set(err, "it lasts from 1s to 7d");
        settings->dev_until = time(NULL) + (int64_t)lasting / SECONDS;
        return 0;
    case AMEND_ON_CHANGE:
        return settings_set(settings, "on_change", str_of(value), err);
    case AMEND_RECHECK:
        return settings_set(settings, "recheck", str_of(value), err);
    case AMEND_UNKNOWN_ARGS:
        return settings_set(settings, "unknown_args", str_of(value), err);
    case AMEND_NO_SANDBOX:
    case AMEND_SANDBOX:
        settings->no_sandbox = amendment->kind == AMEND_NO_SANDBOX;
        if (settings->no_sandbox)
            source_drop_added(arena, &pin->source);
        container_follow_setting(pin);
        return 0;
    case AMEND_HIDE:
        return hidden_add(arena, pin, hidden_spelling(arena, &subject->machine, value), err);
    case AMEND_RESTORE: {
        const char *withheld = label_among(arena, &settings->withheld, value);
        const char *bare = label_among(arena, &settings->bare, value);
        if (!withheld && !bare && !strv_remove(&settings->allowed_args, value) &&
            !strv_remove(&settings->confirmed, value) &&
            !strv_remove(&settings->hidden, hidden_spelling(arena, &subject->machine, value)))
            return error_set(
                err,
                "it is not withheld, or bare, or an argument of --allow-arg, --confirm or --hide");
        if (withheld)
            strv_remove(&settings->withheld, withheld);
        if (bare)
            strv_remove(&settings->bare, bare);
        return 0;
    }
    default:
        return 0; /* it belongs to a later stage */
    }
}

/* Egress listens in the sandbox on each port that a grant names singly, so the subject cannot. */
static int check_published(struct arena *arena, const struct grants *grants, struct error *err)
{
    EACH(net, grants->of[GRANT_NET]) {
        const char *port = str_format(arena, "%u", net->host->port);
        if (!host_rule_is_range(net->host) && grants_cover(grants, GRANT_PUBLISH, port))
            return error_set(err, "--publish %s: it cannot listen on the port of its grant net:%s",
                             port, net->text);
    }
    return 0;
}

/* Once the pin has its command and its hosts. A variable that was typed stays a variable, whatever
 * a recipe has proposed. A rule for a host that is not granted would be a typing error that leaves
 * the real host open. */
static int finish_guards(struct arena *arena, const struct amendments *amendments,
                         const struct subject *subject, struct pin *pin, struct error *err)
{
    EACH(amendment, amendments->list) {
        struct request_rule rule;
        int status = 0;
        if (is_grant(amendment, GRANT_ENV) && !amendments_grant(amendments, GRANT_SECRET) &&
            grants_secret(&pin->grants, variable_name(amendment->value)))
            status = add_grant(arena, subject, pin, GRANT_ENV, amendment->value, err);
        else if (!is_grant(amendment, GRANT_REQUEST))
            continue;
        else if (strcmp(amendment->value, REQUEST_READ_ONLY) == 0)
            status = recipes_add_read_only(arena, subject, pin, err);
        else if (request_rule_parse(arena, amendment->value, &rule, err) == 0 &&
                 !grants_reach_host(&pin->grants, &rule.host))
            status = error_set(err, "a rule limits a host, and this one is not granted; grant it "
                                    "with --net or --secret");
        if (status < 0)
            return error_prefix(err, "--%s %.*s", grant_kind_name(amendment->grant),
                                STR_ARG(variable_name(amendment->value)));
    }
    return custody_check_pin(pin, err);
}

int amendments_apply(struct arena *arena, const struct amendments *amendments,
                     const struct subject *subject, struct pin *pin, struct error *err)
{
    const char *name = subject->name;

    /* Neither a URL nor a header is quoted in an error, as either may hold a credential. */
    if (amendments->url && (pin->source.command.len || pin->kind != SUBJECT_SERVER))
        return error_set(err, "%s: --url is not for a skill or a server with a command", name);
    if (amendments->url && source_set_url(arena, subject, amendments->url, pin, err) < 0)
        return error_prefix(err, "%s: --url", name);
    if (amendments->headers.len && !pin_is_remote(pin))
        return error_set(err, "%s: --header is for a remote server", name);
    EACH(header, amendments->headers)
        if (source_set_header(arena, *header, pin, err) < 0)
            return error_prefix(err, "%s: --header", name);

    EACH(amendment, amendments->list)
        if (apply(arena, amendment, subject, pin, err) < 0)
            return amendment_blame(subject, amendment, err);
    if (pin_is_remote(pin) && pin_check_remote(pin, err) < 0)
        return error_prefix(err, "%s", name);
    if (check_published(arena, &pin->grants, err) < 0)
        return error_prefix(err, "%s", name);
    bool is_complete = pin->kind == SUBJECT_SKILL || pin_is_remote(pin) ||
                       (pin->source.command.len && file_exists(subject->pin_path));
    if (is_complete && finish_guards(arena, amendments, subject, pin, err) < 0)
        return error_prefix(err, "%s", name);
    return 0;
}

void amendments_revoke_again(struct arena *arena, const struct amendments *amendments,
                             const struct subject *subject, struct pin *pin)
{
    struct error ignored;
    bool has_revoked = false;
    EACH(amendment, amendments->list) {
        if (amendment->kind == AMEND_REVOKE)
            revoke_grant(arena, subject, pin, amendment->value, &ignored);
        else if (amendment->kind == AMEND_GRANT && has_revoked) /* as in --revoke net --net HOST */
            add_grant(arena, subject, pin, amendment->grant, amendment->value, &ignored);
        has_revoked |= amendment->kind == AMEND_REVOKE;
    }
}

bool may_propose_exec(const struct places *places)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct policy policy;
    struct error ignored; /* the review reports a policy that cannot be read */
    return policy_read(&scratch, places, &policy, &ignored) == 0 &&
           !policy_forbids(&policy, "exec");
}

int amendments_complete(struct arena *arena, const struct amendments *amendments,
                        const struct subject *subject, struct pin *pin, struct error *err)
{
    struct inferring how = { .reach = !amendments_give_reach(amendments),
                             .folder = !amendments_have(amendments, AMEND_CWD) };
    bool had_project = grants_project(&pin->grants);
    container_follow_setting(pin);
    if (pin->source.kind == SOURCE_IMAGE) {
        if (container_propose(arena, subject, pin, err) < 0)
            return -1;
    } else if (infer_code(arena, subject, how, pin, err) < 0 ||
               recipes_propose(arena, subject, how.reach, pin, err) < 0) {
        return -1;
    }
    if (!pin->settings.no_sandbox && may_propose_exec(subject->places) &&
        grants_add(arena, &pin->grants, GRANT_EXEC, "", err) < 0)
        return -1;
    amendments_revoke_again(arena, amendments, subject, pin);
    if (!had_project && grants_project(&pin->grants))
        hidden_propose(arena, pin);
    return finish_guards(arena, amendments, subject, pin, err);
}

/* A package with no prefix is PyPI's, unless it has a scope or the skill has only JavaScript. */
static enum runtime runtime_of(struct arena *arena, const struct places *places,
                               const struct pin *pin, struct str package)
{
    struct tree files = { 0 };
    struct error ignored;
    enum runtime runtime = RUNTIME_PYTHON;
    if (str_starts(package, "npm:") || str_starts(package, "@"))
        return RUNTIME_NODE;
    if (str_starts(package, "pypi:") ||
        store_manifest(arena, places, &pin_skill_root(pin)->tree, &files, &ignored) < 0)
        return RUNTIME_PYTHON;
    EACH(file, files) {
        struct str ending = str_of(strrchr(file->path, '.'));
        if (str_is(ending, ".py"))
            return RUNTIME_PYTHON;
        if (str_among(ending, WORDS(".js", ".mjs", ".cjs", ".ts")))
            runtime = RUNTIME_NODE;
    }
    return runtime;
}

int amendments_apply_packages(struct arena *arena, const struct amendments *amendments,
                              const struct subject *subject, struct pin *pin, struct error *err)
{
    struct strv *with = &pin->skill.with;
    EACH(amendment, amendments->list) {
        if (amendment->kind != AMEND_WITH && amendment->kind != AMEND_WITHOUT)
            continue;
        const char *typed = amendment->value;
        enum runtime runtime = runtime_of(arena, subject->places, pin, str_of(typed));
        const char *prefix = runtime == RUNTIME_NODE ? "npm:" : "pypi:";
        const char *requirement = typed + (str_starts(str_of(typed), prefix) ? strlen(prefix) : 0);
        const char *package = str_format(arena, "%s%s", prefix, requirement);
        const char *name;
        if (requirement_name(arena, runtime, requirement, &name, err) < 0)
            return error_prefix(err, "%s: --%s", pin->name, kinds[amendment->kind].name);
        if (amendment->kind == AMEND_WITH)
            strv_add_once(arena, with, package);
        else if (!strv_remove(with, package))
            return error_set(err, "%s: --without %s: the pin has no such --with", pin->name, typed);
    }
    strv_sort(with);
    return 0;
}
