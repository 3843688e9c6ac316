#include "app/check/static.h"

#include "app/check/loads.h"
#include "app/clients/discover.h"
#include "app/plugin/plugin.h"
#include "app/review/proposal.h"
#include "app/review/review.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/finding/skill_file.h"
#include "core/pin/autorun.h"
#include "core/source/rollback.h"
#include "core/source/version.h"
#include "trusted/launch/subject.h"
#include "trusted/policy/policy.h"
#include "trusted/state/endings.h"
#include "trusted/state/store.h"

#define NAMED_MAX 5

struct pin_check {
    struct arena *arena;
    const struct static_request *request;
    const struct policy *policy;
    struct checkout *checkout;
    static_findings *findings;

    /* Of the pin at hand. */
    const struct subject *subject;
    struct pin_state state;
    struct signing signing;
    const char *voucher; /* an allowed signer who stands for what the branch widens, or NULL */
    bool is_restored;    /* its signature is good, but was made before the base's pin */
    bool is_explained;   /* the policy names no signers, and the pin has a reason that is new */
};

static void add_at(const struct pin_check *p, enum static_rule rule, enum static_level level,
                   const char *path, size_t line, const char *message)
{
    VEC_ADD(p->arena, p->findings,
            { rule, level, p->subject->name, path, line,
              str_format(p->arena, "%s: %s", p->subject->name, message) });
}

static void add(const struct pin_check *p, enum static_rule rule, const char *message)
{
    add_at(p, rule, LEVEL_ERROR, p->subject->pin_path, 0, message);
}

/* The line of the pin file that first has this string, or 0. */
static size_t line_of(const struct pin_check *p, struct str value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text = p->state.file_text;
    const char *at = str_find(text, json_flat(&scratch, json_new_string(&scratch, value)));
    size_t line = at != NULL;
    for (const char *byte = text.ptr; at && byte < at; byte++)
        line += *byte == '\n';
    return line;
}

static void add_widening(const struct pin_check *p, enum static_rule rule, struct str mark,
                         const char *what)
{
    const char *path = p->subject->pin_path;
    if (p->voucher)
        add_at(p, rule, LEVEL_NOTE, path, line_of(p, mark),
               str_format(p->arena, "%s; signed by %s", what, p->voucher));
    else
        add_at(p, rule, LEVEL_ERROR, path, line_of(p, mark),
               str_format(p->arena,
                          "%s; an allowed signer can pass that with `pinlatch approve %s --sign`",
                          what, p->subject->name));
}

static const char *first_few(struct arena *arena, struct strv names)
{
    size_t more = names.len - LESSER(names.len, NAMED_MAX);
    names.len -= more;
    const char *few = strv_join(arena, &names, ", ");
    return more ? str_format(arena, "%s and %zu more", few, more) : few;
}

static void report_code(const struct pin_check *p, const char *folder, const char *cause,
                        bool is_for_review)
{
    struct arena *arena = p->arena;
    const struct branch *branch = &p->checkout->branch;
    struct strv files = branch_files_at(arena, &branch->changed, folder);
    const char *path =
        files.len && file_is_regular(files.at[0]) ? files.at[0] : p->subject->pin_path;
    EACH(file, files)
        *file = path_below(*file, branch->top);
    /* A server's folder may hold what has to be built or installed first, and is not in git. */
    bool is_ours = pin_is_folder(p->state.file) || branch_touches(branch, folder) ||
                   branch_touches(branch, p->subject->pin_path);
    if (is_for_review)
        cause = str_format(arena, "%s%s%s; review it with `pinlatch approve %s`", cause,
                           files.len ? "; the branch changes " : "", first_few(arena, files),
                           p->subject->name);
    add_at(p, RULE_CHANGED_CODE, is_ours ? LEVEL_ERROR : LEVEL_WARNING, path, 0, cause);
}

static void check_plugin(const struct pin_check *p)
{
    const struct pin *pin = p->state.file;
    const struct launch launch = { p->subject, .limits = p->request->limits };
    const char *folder = policy_real_path(p->arena, p->subject, pin->plugin.folder);
    struct error why;
    if (!folder || !path_below(folder, p->checkout->root) ||
        plugin_check_folder(&launch, pin, folder, &why) == 0)
        return;
    error_drop_advice(&why);
    report_code(p, folder, str_dup(p->arena, str_of(why.text)), true);
}

/* Only the code that is in the project: any other folder is each machine's own. */
static void check_code(const struct pin_check *p)
{
    struct arena *arena = p->arena;
    const struct pin *pin = p->state.file;
    if (code_moved_link(arena, p->subject, pin))
        add(p, RULE_CHANGED_CODE,
            str_format(arena,
                       "%s now leads to another folder; review it with `pinlatch approve %s`",
                       pin->source.link, pin->name));
    if (pin->kind == SUBJECT_PLUGIN) {
        check_plugin(p);
        return;
    }
    EACH(root, pin->code.roots) {
        AUTO_ARENA struct arena scratch = { 0 };
        const char *folder = policy_real_path(arena, p->subject, root->path);
        struct tree tree;
        struct error why;
        if (!folder || (pin->source.origin.commit && !file_exists(folder)))
            continue; /* what is from a repository need not be committed */
        if (pin->kind == SUBJECT_SKILL)
            strv_add(arena, &p->checkout->skills, folder);
        if (!path_below(root->path, "${workspace}") && !path_below(folder, p->checkout->root))
            continue;
        if (tree_walk(&scratch, folder, &(struct walk_options){ .limits = &p->request->limits },
                      &tree, &why) < 0) {
            report_code(p, folder, str_format(arena, "its code cannot be read: %s", why.text),
                        true);
            continue;
        }
        struct digest digest = tree_digest(&tree);
        if (digest_match(&digest, &root->tree))
            continue;
        const char *cause = str_format(arena, "its code in %s differs from the pin", root->path);
        if (only_returns_were_added(folder, &tree, &root->tree))
            report_code(p, folder, str_format(arena, "%s: %s", cause, ENDINGS_ADVICE), false);
        else
            report_code(p, folder, cause, true);
    }
}

/* Sets `out` to NULL if the base has no such file, or one that is not JSON. */
static int read_base_json(const struct pin_check *p, const char *path, struct json **out,
                          struct error *err)
{
    struct str text;
    int found = branch_base_file(p->arena, &p->checkout->branch, path, &text, err);
    if (found < 0)
        return -1;
    if (!found || json_read(p->arena, text_skip_bom(text), NULL, out, err) < 0)
        *out = NULL;
    return 0;
}

/* The same for a pin. The folder of a skill's pin is noted in the checkout. */
static int read_base_pin(const struct pin_check *p, const char *path, struct pin **out,
                         struct error *err)
{
    struct json *document;
    *out = NULL;
    if (read_base_json(p, path, &document, err) < 0)
        return -1;
    if (!document || pin_read(p->arena, document, out, err) < 0 || (*out)->kind != SUBJECT_SKILL)
        return 0;
    struct subject place = { .machine = { p->request->places->home,
                                          path_parent(p->arena, path_parent(p->arena, path)) } };
    const char *folder = policy_real_path(p->arena, &place, pin_skill_root(*out)->path);
    if (folder)
        strv_add(p->arena, &p->checkout->base_skills, folder);
    return 0;
}

/* Where a subject comes from and what it is told, less the versions of its packages. */
static struct strv origin_of(struct arena *arena, const struct pin *pin)
{
    struct source bare = pin->source;
    struct strv origin = { 0 };
    bare.command = strv_copy(arena, &bare.command);
    EACH(requirement, bare.runner.requirements)
        bare.command.at[requirement->word] =
            str_format(arena, "%s%s", requirement->flag, requirement->name);
    if (pin->kind == SUBJECT_SERVER)
        strv_add(arena, &origin,
                 str_format(arena, "the %s %s", bare.kind == SOURCE_URL ? "URL" : "command",
                            source_line(arena, &bare)));
    struct strv sources = policy_sources_of(arena, pin);
    EACH(source, sources)
        if (pin_is_folder(pin) || str_starts(str_of(*source), "path:"))
            strv_add(arena, &origin, str_format(arena, "the source %s", *source));
    return origin;
}

static void drop_autorun(struct arena *arena, struct skill *skill)
{
    struct scan_result all = skill->scan;
    skill->has_all_autorun = true;
    skill->scan.observed = (__typeof__(all.observed)){ 0 };
    EACH(use, all.observed)
        if (use->capability != CAPABILITY_AUTORUN)
            VEC_ADD(arena, &skill->scan.observed, *use);
}

/* A pin's scan is only its author's word, and an old pin's is abridged. So for a skill in the
 * checkout, each side gets the `autorun` of its own version of the files that have changed. */
static int rescan_changed(const struct pin_check *p, struct pin *old, struct pin *new,
                          struct error *err)
{
    struct arena *arena = p->arena;
    const struct branch *branch = &p->checkout->branch;
    AUTO_INSPECTOR struct inspector scanner = inspector_for_scan(&p->request->limits);
    if (new->kind != SUBJECT_SKILL)
        return 0;
    const char *folder = policy_real_path(arena, p->subject, pin_skill_root(new)->path);
    if (!folder || !checkout_shares(p->checkout, folder))
        return 0;
    drop_autorun(arena, &old->skill);
    drop_autorun(arena, &new->skill);
    struct strv changed = branch_files_at(arena, &branch->changed, folder);
    EACH(path, changed) {
        const char *name = path_below(*path, folder);
        struct str text;
        if (!name || !file_is_regular(*path) ||
            !(word_in(str_of(path_base(name)), MARKDOWN_MANIFESTS) ||
              client_lists(CLIENT_PLUGIN_FILES, str_of(name))))
            continue;
        if (file_read(arena, *path, CONFIG_MAX, &text, err) < 0 ||
            inspect_autorun(&scanner, arena, name, text, &new->skill.scan, err) < 0)
            return -1;
        int found = branch_base_file(arena, branch, *path, &text, err);
        if (found < 0 ||
            (found && inspect_autorun(&scanner, arena, name, text, &old->skill.scan, err) < 0))
            return -1;
    }
    return 0;
}

static void report_changes(const struct pin_check *p, const struct pin *old, const struct pin *pin)
{
    struct arena *arena = p->arena;
    change_list changes = pin_changes(arena, p->subject, old, pin);
    struct strv others = { 0 };
    size_t earlier_findings = p->findings->len;

    struct strv before = origin_of(arena, old);
    struct strv after = origin_of(arena, pin);
    EACH(part, after)
        if (!strv_has(&before, *part))
            add_widening(p, RULE_WIDENED, STR("source"), str_format(arena, "it now has %s", *part));
    if (pin->code.roots.len < old->code.roots.len)
        add_widening(p, RULE_WIDENED, STR("code"), "less of its code is pinned");

    EACH(change, changes) {
        if (change->kind == CHANGE_OF_URL)
            continue; /* part of the origin */

        /* What to look for in the file: a grant's value, or else the name. */
        struct str value = change->name;
        struct str kind;
        bool by_value =
            change->kind == CHANGE_OF_GRANT && str_next(&value, ':', &kind) && value.len;
        if (change->widens.len)
            add_widening(p, RULE_WIDENED, by_value ? value : change->name,
                         change_summary(arena, change));
        else
            strv_add_once(arena, &others,
                          str_format(arena, "%s%s%.*s", change_kind_name(change),
                                     change->name.len ? " " : "", STR_ARG(change->name)));
    }
    if (p->findings->len == earlier_findings && pin_reaches_further(pin, old))
        add_widening(p, RULE_WIDENED, STR("settings"), "its settings let more through");
    const char *advice = "";
    if (!p->voucher && !pin_same_code(old, pin))
        advice =
            str_format(arena, "; `pinlatch diff %s --base REF` fetches both versions", pin->name);
    if (others.len)
        add_at(p, RULE_CHANGED_PIN, p->voucher ? LEVEL_NOTE : LEVEL_WARNING, p->subject->pin_path,
               0, str_format(arena, "its pin changes in %s%s", first_few(arena, others), advice));
}

static void add_rollback(const struct pin_check *p, struct str mark, const char *what)
{
    const char *path = p->subject->pin_path;
    if (policy_has_signers(p->policy))
        add_widening(p, RULE_OLDER_VERSION, mark, what);
    else if (p->is_explained)
        add_at(p, RULE_OLDER_VERSION, LEVEL_WARNING, path, line_of(p, mark),
               str_format(p->arena, "%s; the reason given is: %s", what,
                          p->state.file->settings.reason));
    else
        add_at(p, RULE_OLDER_VERSION, LEVEL_ERROR, path, line_of(p, mark),
               str_format(p->arena,
                          "%s; if that is meant, say why with `pinlatch approve %s --reason TEXT`",
                          what, p->subject->name));
}

/* A commit, an image and local code have no order, so for those only a signature's age can tell. */
static void report_rollbacks(const struct pin_check *p, const struct pin *old,
                             size_t earlier_findings)
{
    struct arena *arena = p->arena;
    const struct pin *pin = p->state.file;
    rollback_list rollbacks = pin_rollbacks(arena, old, pin);
    EACH(rollback, rollbacks) {
        const struct package *package = &rollback->package;
        struct str mark = package->entry->key;
        const char *what = str_format(arena, "%s%s goes back from %s to %s",
                                      package->is_asked ? "" : "the dependency ", package->name,
                                      rollback->from, package->version);
        if (rollback->is_of_upgrade)
            add_at(p, RULE_OLDER_VERSION, p->voucher ? LEVEL_NOTE : LEVEL_WARNING,
                   p->subject->pin_path, line_of(p, mark),
                   str_format(arena, "%s, as part of an upgrade", what));
        else
            add_rollback(p, mark, what);
    }

    bool fails = false;
    for (size_t i = earlier_findings; i < p->findings->len; i++)
        fails |= p->findings->at[i].level == LEVEL_ERROR;
    if (!p->is_restored || fails || p->findings->len == earlier_findings)
        return;
    const char *from = pin_version(arena, old);
    const char *to = pin_version(arena, pin);
    bool has_versions = from && to && strcmp(from, to) != 0;
    add_rollback(p, STR("code"),
                 str_format(arena, "it goes back%s to an earlier pin, signed at %s",
                            has_versions ? str_format(arena, " (from %s to %s)", from, to) : "",
                            p->signing.signature.at));
}

/* An old pin can be had from the history, with its signature and its reason. So each counts only if
 * it is newer than the base. `old` is NULL if the base has no pin. */
static int weigh_consent(struct pin_check *p, const struct pin *old, struct error *err)
{
    struct arena *arena = p->arena;
    const struct branch *branch = &p->checkout->branch;
    const char *path = signature_path(arena, p->subject);
    const char *reason = p->state.file->settings.reason;
    if (old && reason && !policy_has_signers(p->policy)) {
        const char *written = json_flat(arena, json_new_string(arena, str_of(reason))).ptr;
        int had = branch_base_has_had(arena, branch, p->subject->pin_path, written, err);
        p->is_explained = had == 0;
        return had < 0 ? -1 : 0;
    }
    if (p->signing.status != SIGNATURE_GOOD)
        return 0;

    struct json *document;
    struct signature before;
    const char *at = p->signing.signature.at;
    if (read_base_json(p, path, &document, err) < 0)
        return -1;
    if (document && signature_parse(arena, document, &before, err) == 0) {
        p->is_restored = strcmp(at, before.at) <= 0;
    } else if (old) { /* the base's pin is not signed, but the one before it may have been */
        int had = branch_base_has_had(arena, branch, path, at, err);
        if (had < 0)
            return -1;
        p->is_restored = had;
    }
    p->voucher = p->is_restored ? NULL : p->signing.signer;
    return 0;
}

static void report_new(const struct pin_check *p)
{
    struct arena *arena = p->arena;
    const struct pin *pin = p->state.file;
    struct strv parts = origin_of(arena, pin);
    if (pin->settings.no_sandbox)
        strv_add(arena, &parts, "no sandbox");
    if (autorun_in(arena, &pin->skill.scan).len)
        strv_add(arena, &parts, "autorun");
    EACH_GRANT(value, pin->grants)
        strv_add(arena, &parts, grant_label(arena, value->kind, value->text));
    add_widening(p, RULE_NEW_PIN, STR("source"),
                 str_format(arena, "a new %s, with %s", subject_kind_name(pin->kind),
                            strv_join(arena, &parts, ", ")));
}

/* Is the pin sound, is its code as pinned, and has it widened? */
static int check_pin(struct pin_check *p, struct error *err)
{
    const struct subject *subject = p->subject;
    const struct branch *branch = &p->checkout->branch;
    if (pin_file_read(p->arena, subject, &p->state, err) < 0) {
        add(p, RULE_INVALID_PIN, err->text);
        return 0;
    }

    struct arena *arena = p->arena;
    const struct policy *policy = p->policy;
    const char *demanded_by = policy_wants_signatures(policy);
    if (policy_check(policy, p->subject, p->state.file, false, err) < 0)
        add(p, RULE_BEYOND_POLICY, err->text);
    if (signature_check(arena, p->subject, policy, &p->state.file_digest, &p->signing, err) < 0)
        return -1;
    if (p->signing.status == SIGNATURE_BROKEN)
        add(p, RULE_BAD_SIGNATURE,
            str_format(arena, "%s; restore it, or review it with `pinlatch approve %s`",
                       p->signing.why, p->subject->name));
    else if (demanded_by && p->signing.status != SIGNATURE_GOOD)
        add(p, RULE_BEYOND_POLICY, signing_shortfall(arena, p->subject, demanded_by, &p->signing));

    if (p->signing.status == SIGNATURE_GOOD)
        strv_add_all(arena, &p->checkout->signed_names,
                     WORDS(subject->name, p->state.file->plugin.installed));

    check_code(p);

    if (branch->base && !path_below(subject->pins, branch->top))
        return error_set(err, "its pin is outside the checkout, so --base cannot tell what it was");
    if (!branch->base || !branch_touches(branch, subject->pin_path))
        return 0;
    struct pin *old;
    if (read_base_pin(p, subject->pin_path, &old, err) < 0 || weigh_consent(p, old, err) < 0)
        return -1;
    if (!old || old->kind != p->state.file->kind) {
        report_new(p);
        return 0;
    }
    struct pin *new = pin_copy(arena, p->state.file);
    if (rescan_changed(p, old, new, err) < 0)
        return -1;
    size_t earlier_findings = p->findings->len;
    report_changes(p, old, new);
    report_rollbacks(p, old, earlier_findings);
    return 0;
}

static int report_removed(const struct pin_check *p, struct error *err)
{
    EACH(path, p->checkout->branch.changed) {
        struct pin *old;
        if (!path_below(*path, p->checkout->root) || !str_ends(str_of(*path), ".json") ||
            strcmp(path_base(path_parent(p->arena, *path)), ".pinlatch") != 0 || file_exists(*path))
            continue;
        if (read_base_pin(p, *path, &old, err) < 0)
            return -1;
        if (old)
            VEC_ADD(p->arena, p->findings,
                    { RULE_REMOVED_PIN, LEVEL_NOTE, old->name, *path, 0,
                      str_format(p->arena, "%s: its pin is removed", old->name) });
    }
    return 0;
}

/* The user's own pins are no part of a project. */
static int project_subjects(struct arena *arena, const struct static_request *request,
                            const struct strv *folders, subject_list *out, struct error *err)
{
    if (request->names.len || request->places->only_pins)
        return review_find_subjects(arena, request->places, &request->names, out, err);
    EACH(folder, *folders) {
        const struct places *places =
            places_with_pins(arena, request->places, path_join(arena, *folder, ".pinlatch"));
        subject_list found;
        if (subjects_list(arena, places, &found, err) < 0)
            return -1;
        EACH(subject, found)
            VEC_ADD(arena, out, *subject);
    }
    return 0;
}

int check_static(struct arena *arena, const struct static_request *request,
                 struct static_result *out, struct error *err)
{
    const struct places *places = request->places;
    const char *root = discover_root(arena, places);
    struct checkout checkout = { places, .root = root ? root : places->cwd };
    struct policy policy;
    subject_list subjects = { 0 };

    if (policy_read(arena, places, &policy, err) < 0)
        return -1;
    if (branch_read(arena, checkout.root, request->base, &checkout.branch, err) < 0)
        return -1;
    struct strv folders = checkout_folders(arena, &checkout);
    if (project_subjects(arena, request, &folders, &subjects, err) < 0)
        return -1;
    *out = (struct static_result){ checkout.branch.top ? checkout.branch.top : checkout.root,
                                   checkout.branch.base, .pins = subjects.len };

    const struct pin_check all = { arena, request, &policy, &checkout, .findings = &out->findings };
    EACH(subject, subjects) {
        struct pin_check one = all;
        one.subject = subject;
        if (check_pin(&one, err) < 0)
            return error_prefix(err, "%s", subject->name);
    }

    /* Only now is it known which skills have a pin, or had one in the base. */
    if (!request->names.len) {
        if (report_removed(&all, err) < 0)
            return -1;
        if (find_bypasses(arena, &checkout, &folders, &out->findings, err) < 0 ||
            find_loads(arena, &checkout, &request->limits, &folders, &out->findings, err) < 0)
            return -1;
    }
    EACH(finding, out->findings)
        if (finding->level == LEVEL_ERROR)
            return STATUS_FINDING;
    return STATUS_CLEAN;
}
