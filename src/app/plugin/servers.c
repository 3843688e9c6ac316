/* A plugin's servers. Each takes the steps of any server's review, as a subject of its own whose
 * proposal is a part of the plugin's. */
#include "app/clients/claude.h"
#include "app/plugin/manifest.h"
#include "app/plugin/plugin.h"
#include "app/review/amend.h"
#include "base/path.h"
#include "trusted/infer/infer.h"
#include "trusted/source/command.h"

#define SERVERS_MAX 64
#define DATA_VARIABLE "${CLAUDE_PLUGIN_DATA}"

/* Expands the client's variables. A server starts in the project, so "." names that folder. */
static void fill_in(struct arena *arena, struct value *value, const char *root)
{
    EACH(item, value->items)
        fill_in(arena, *item, root);
    if (value->type != VALUE_TEXT)
        return;
    value->text = str_of(manifest_with_root(arena, value->text, root));
    for (const char *const *name = WORDS("${CLAUDE_PROJECT_DIR}", "${workspacePath}"); *name;
         name++)
        value->text = str_of(str_replace(arena, value->text, *name, "."));
}

int server_config_plan(struct arena *arena, const struct subject *server,
                       const struct client *client, const struct value *declared,
                       struct server_config *out, struct error *err)
{
    struct value *value = value_bare(arena, declared);
    struct value *rest = value_bare(arena, declared);
    struct value table = { .type = VALUE_TABLE };
    manifest_drop(rest, STR("env"));
    if (str_find(value_spelled(arena, SYNTAX_JSONC, rest), STR("${user_config.")))
        return error_set(err, "only its client knows the options in its command or its URL");
    fill_in(arena, value, server->machine.plugin);
    VEC_ADD(arena, &table.items, value);

    *out = (struct server_config){ .config = { client, SCOPE_USER, .path = server->pin_path } };
    out->entry.config = &out->config;
    strv_add(arena, &out->entry.path, str_dup(arena, declared->key));
    if (document_read(arena, SYNTAX_JSONC, value_spelled(arena, SYNTAX_JSONC, &table),
                      &out->document, err) < 0)
        return -1;
    if (!entry_read(arena, &out->document, server->places->home, &out->entry) ||
        out->entry.kind > ENTRY_URL)
        return error_set(err, "it has no command or URL that we can pin");
    return plan_entry(arena, &out->entry, &server->machine, &out->plan, err);
}

/* One server under review. It must not move. */
struct server_review {
    const char *key; /* as the plugin declares it */
    struct subject subject;
    struct launch launch;
    struct server_config config;
    struct proposal proposal;
};

static struct proposal server_proposal(const struct proposal *plugin, const struct subject *subject,
                                       struct pin *pin)
{
    struct proposal p = { subject, pin_state_of_server(&plugin->state, subject->name), .pin = pin,
                          .local = plugin->local, .releases = plugin->releases };
    p.start = plugin->start ? plugin_server(&plugin->start->plugin, subject->name) : NULL;
    return p;
}

static const struct value *find_declared(const struct manifest *manifest, const char *key)
{
    const struct value *found = NULL;
    EACH(server, manifest->servers)
        if (str_is(server->value->key, key))
            found = server->value;
    return found;
}

/* The subject is as the client would start it: with the variables that the plugin declares. */
static int begin(struct review *r, const struct manifest *manifest, const char *key,
                 struct server_review *s, struct error *err)
{
    const char *name = plugin_server_name(r->arena, r->subject.name, key);
    const struct value *declared = find_declared(manifest, key);
    *s = (struct server_review){ key, .launch = r->launch };
    if (!declared || pin_check_name(name, err) < 0)
        return error_set(err, "its name cannot be used");
    s->subject = subject_of_server(r->arena, &r->subject, name);
    s->launch.subject = &s->subject;
    if (server_config_plan(r->arena, &s->subject, manifest->client, declared, &s->config, err) < 0)
        return -1;
    s->subject = plan_subject(r->arena, &s->subject, &s->config.plan);
    return 0;
}

static void withhold(struct review *r, const char *key, struct error *err)
{
    const char *name = r->subject.name;
    const char *server = plugin_server_name(r->arena, name, key);
    if (err->reason == ERR_LOGIN_REQUIRED)
        error_set(err, "it wants a login; run `pinlatch login %s`, then `pinlatch approve %s`",
                  server, name);
    strv_add_once(r->arena, &r->proposal.problems,
                  str_format(r->arena, "its server %s: %s", key, error_without_name(err, server)));
}

/* The flags of a plugin's review that reach its local servers too. */
static struct amendments shared_amendments(struct arena *arena, const struct amendments *all)
{
    struct amendments shared = { 0 };
    EACH(amendment, all->list)
        if (amendment->kind == AMEND_GRANT || amendment->kind == AMEND_NO_SANDBOX ||
            amendment->kind == AMEND_SANDBOX)
            VEC_ADD(arena, &shared.list, *amendment);
    return shared;
}

/* A value that names the plugin's folders is the pin's to fill in, as they differ in the sandbox.
 */
static int fix_variables(struct arena *arena, const struct server_review *s, struct pin *pin,
                         struct error *err)
{
    const char *root = s->subject.machine.plugin;
    EACH(variable, s->config.plan.variables) {
        struct str written = str_of(variable->written);
        const char *value = str_replace(arena, written, root, PLUGIN_ROOT);
        value = str_replace(arena, str_of(value), DATA_VARIABLE, "${data}");
        if (variable->for_server && !str_is(written, value) &&
            grants_add(arena, &pin->grants, GRANT_ENV,
                       str_format(arena, "%s=%s", variable->name, value), err) < 0)
            return error_prefix(err, "%s", variable->name);
    }
    EACH(word, pin->source.command) {
        *word = str_replace(arena, str_of(*word), root, PLUGIN_ROOT);
        *word = str_replace(arena, str_of(*word), DATA_VARIABLE, "${data}");
    }
    return 0;
}

/* A server that uses any of the plugin's files has all of them as its code, and needs no grant. */
static void give_files(struct arena *arena, struct pin *pin)
{
    if (!str_find(pin_text(arena, pin), STR(PLUGIN_ROOT)))
        return;
    code_add_root(arena, &pin->code, PLUGIN_ROOT);
    for (enum grant_kind kind = GRANT_READ; kind <= GRANT_WRITE; kind++) {
        struct strv paths = grants_texts(arena, &pin->grants, kind);
        EACH(path, paths)
            if (path_below(*path, PLUGIN_ROOT))
                grants_revoke(arena, &pin->grants, kind, *path);
    }
}

/* What the user has granted or settled for `old` holds for the server's new declaration too. */
static int draft_server(struct review *r, struct server_review *s, const struct pin *old,
                        struct pin *pin, struct error *err)
{
    struct arena *arena = r->arena;
    struct amendments shared = shared_amendments(arena, &r->request->amendments);
    const struct plan *plan = &s->config.plan;
    *pin = (struct pin){ .name = s->subject.name };
    if (s->config.config.client == CLAUDE_CODE &&
        claude_check_lists(arena, r->subject.places, plan->entry, err) < 0)
        return -1;
    if (old && pin_is_remote(old) == (plan->url != NULL)) {
        const struct pin *kept = pin_copy(arena, old);
        pin->settings = kept->settings;
        pin->grants = kept->grants;
    } else {
        pin->settings.no_sandbox = !plan->url && r->proposal.pin->settings.no_sandbox;
    }
    if (draft_from_plan(arena, &s->subject, plan, !amendments_give_reach(&shared), pin, err) < 0)
        return -1;
    if (pin_is_remote(pin))
        return 0;
    if (fix_variables(arena, s, pin, err) < 0 ||
        amendments_apply(arena, &shared, &r->subject, pin, err) < 0)
        return -1;
    give_files(arena, pin);
    if (infer_check_command(pin, err) < 0 ||
        amendments_complete(arena, &shared, &s->subject, pin, err) < 0)
        return -1;
    draft_start_folder(arena, &s->subject, plan, pin);
    give_files(arena, pin);
    return source_check_credentials(arena, pin, err);
}

static const struct part *find_part(const struct pin *pin, const char *key)
{
    const struct part *found = NULL;
    EACH(part, pin->plugin.parts)
        if (part->kind == PART_SERVER && strcmp(part->name, key) == 0)
            found = part;
    return found;
}

int plugin_draft_servers(struct review *r, const struct manifest *manifest,
                         const struct pin *before, struct error *err)
{
    struct amendments shared = shared_amendments(r->arena, &r->request->amendments);
    struct pin *plugin = r->proposal.pin;
    if (manifest->servers.len > SERVERS_MAX)
        return error_set(err, "it has more than %d servers", SERVERS_MAX);
    plugin->plugin.servers.len = 0;
    EACH(part, plugin->plugin.parts) {
        if (part->kind != PART_SERVER || part != find_part(plugin, part->name))
            continue;
        const char *name = plugin_server_name(r->arena, plugin->name, part->name);
        const struct pin *old = plugin_server(&before->plugin, name);
        struct pin *pin = old ? pin_copy(r->arena, old) : ARENA_NEW(r->arena, struct pin);
        const struct part *was = find_part(before, part->name);
        struct server_review s;
        struct error why = { 0 };
        if (old && was && strcmp(was->what, part->what) == 0) {
            if (!pin_is_remote(pin) &&
                amendments_apply(r->arena, &shared, &r->subject, pin, err) < 0)
                return -1;
            amendments_revoke_again(r->arena, &r->request->amendments, &r->subject, pin);
        } else if (begin(r, manifest, part->name, &s, &why) < 0 ||
                   draft_server(r, &s, old, pin, &why) < 0) {
            withhold(r, part->name, &why);
            continue;
        }
        VEC_ADD(r->arena, &plugin->plugin.servers, pin);
    }
    return 0;
}

static int observe_one(struct review *r, struct server_review *s, struct pin *pin,
                       struct observing observing, struct error *err)
{
    struct gathering how = { r->request->update, .approving = observing.confirmed };
    struct proposal *p = &s->proposal;
    *p = server_proposal(&r->proposal, &s->subject, pin);
    if (!source_has_packages(&pin->source))
        how.update = NULL;

    /* A preview is sandboxed and calls no new URL, but only if the server seems to have a pin. */
    if (!p->state.file)
        p->state.file = pin;
    observing.dismiss = true; /* what a gateway saw is for the server's own `diff` */
    if (gather_code(r->arena, &s->launch, &how, pin, err) < 0)
        return -1;
    if (propose_observed(r->arena, &s->launch, observing, p, err) < 0) {
        if (err->reason == ERR_LOGIN_REQUIRED)
            logins_note_wanted(&s->subject, pin);
        return -1;
    }
    EACH(problem, p->problems)
        strv_add(r->arena, &r->proposal.problems,
                 str_format(r->arena, "its server %s: %s", s->key, *problem));
    if (p->unobserved)
        r->proposal.unobserved = str_format(r->arena, "its server %s: %s", s->key, p->unobserved);
    return 0;
}

int plugin_observe_servers(struct review *r, struct observing observing, struct error *err)
{
    struct pin *plugin = r->proposal.pin;
    const struct pin *drafted = pin_copy(r->arena, plugin);
    struct manifest manifest;
    if (!drafted->plugin.servers.len)
        return 0;
    if (manifest_read(r->arena, r->subject.places, plugin, &manifest, err) < 0)
        return -1;
    plugin->plugin.servers.len = 0;
    EACH(part, drafted->plugin.parts) {
        const char *name = plugin_server_name(r->arena, plugin->name, part->name);
        struct pin *pin = plugin_server(&drafted->plugin, name);
        struct server_review *s = ARENA_NEW(r->arena, struct server_review);
        struct error why = { 0 };
        if (!pin || part != find_part(drafted, part->name))
            continue;
        if (begin(r, &manifest, part->name, s, &why) < 0 ||
            observe_one(r, s, pin, observing, &why) < 0) {
            /* A server that is merely down keeps its approved words, to which the gate holds it. */
            if (!s->proposal.state.accepted || !pin->words.captures) {
                withhold(r, part->name, &why);
                continue;
            }
            r->proposal.unobserved =
                str_format(r->arena, "its server %s: %s", part->name, why.text);
        }
        VEC_ADD(r->arena, &plugin->plugin.servers, pin);
    }
    return 0;
}

int plugin_lint_servers(struct arena *arena, const struct limits *limits,
                        const struct lint_options *options, struct proposal *plugin,
                        struct error *err)
{
    EACH(server, plugin->pin->plugin.servers) {
        struct subject subject = subject_of_server(arena, plugin->subject, (*server)->name);
        struct proposal p = server_proposal(plugin, &subject, *server);
        if (findings_lint(arena, limits, options, &p, err) < 0)
            return -1;

        /* The linter here may hold back more than a pin's author did, but lets nothing out. */
        const struct pin *before = pin_copy(arena, *server);
        findings_apply_settings(&p);
        for (size_t i = 0; !p.state.accepted && i < before->words.catalog.len; i++)
            (*server)->words.catalog.at[i].quarantined |= before->words.catalog.at[i].quarantined;
        EACH(finding, p.findings)
            if (finding->is_open && finding->is_new && finding->lint.level == LINT_QUARANTINE)
                strv_add_once(arena, &plugin->problems,
                              str_format(arena, "%s; `pinlatch approve %s` goes through that",
                                         finding_text(arena, finding), subject.name));
    }
    return 0;
}

int plugin_gather_servers_exactly(struct arena *arena, const struct launch *launch,
                                  const struct pin *pin, struct error *err)
{
    EACH(server, pin->plugin.servers) {
        struct subject subject = subject_of_server(arena, launch->subject, (*server)->name);
        struct launch own = *launch;
        own.subject = &subject;
        if (gather_exactly(arena, &own, *server, false, err) < 0)
            return error_prefix(err, "%s", subject.name);
    }
    return 0;
}

const struct part *plugin_withheld_server(const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    EACH(part, pin->plugin.parts)
        if (part->kind == PART_SERVER &&
            !plugin_server(&pin->plugin, plugin_server_name(&scratch, pin->name, part->name)))
            return part;
    return NULL;
}
