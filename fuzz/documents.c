/* The small readers of JSON documents, which run with the user's rights. */
#include "app/check/advisories.c"       /* NOLINT(bugprone-suspicious-include) */
#include "app/plugin/manifest.c"        /* NOLINT(bugprone-suspicious-include) */
#include "trusted/policy/policy_file.c" /* NOLINT(bugprone-suspicious-include) */

#include "app/hook/event.h"
#include "readers.h"
#include "trusted/policy/signature.h"

/* A mistake has its place in the text. A revocation cannot add a flag or a line to what uv reads.
 */
static void read_policy(struct str text)
{
    struct policy policy = { 0 };
    const struct json *document = fuzz_json_of(text);
    if (!document)
        return;
    if (parse(arena, document, &policy.files[POLICY_USER], &err) < 0) {
        REQUIRE(!err.place || (err.place >= text.ptr && err.place < text.ptr + text.len));
        return;
    }
    /* No entry is dropped. */
    REQUIRE(policy.files[POLICY_USER].revoked.len == json_count(json_get(document, "revoked")));
    struct strv constraints = revoked_constraints(arena, &policy);
    EACH(line, constraints)
        REQUIRE(**line != '-' && !strpbrk(*line, "\r\n/@"));
}

/* No variable leads out of the private home. */
static void read_recipes(struct str text)
{
    recipe_list recipes = { 0 };
    const struct json *document = fuzz_json_of(text);
    if (!document || recipes_read_document(arena, document, &recipes, &err) < 0)
        return;
    EACH(recipe, recipes)
        EACH(ingredient, recipe->grants[GRANT_ENV]) {
            const char *file;
            REQUIRE(ingredient_suits(ingredient, ""));
            if (ingredient_data_file(ingredient, &file))
                REQUIRE(!strstr(str_format(arena, "/%s/", file), "/../"));
        }
}

/* The signed text has a line for each field, so no field may hold a line's end. */
static void read_signature(struct str text)
{
    struct signature signature;
    const struct json *document = fuzz_json_of(text);
    if (!document || signature_parse(arena, document, &signature, &err) < 0)
        return;
    const char *scope = signature.pattern ? signature.pattern : signature.project;
    REQUIRE(!strchr(signature.name, '\n') && !strchr(scope, '\n') && !strchr(signature.at, '\n'));
    /* No pattern reaches every host. */
    REQUIRE(!signature.pattern || !project_matches(scope, "one.test/a/b") ||
            !project_matches(scope, "other.example/a/b"));
}

/* Whatever a client sends, it can be told no, in JSON. */
static void read_hook_event(struct str text)
{
    for (const char *const *name = WORDS("claude-code", "cursor", "gemini"); *name; name++) {
        struct hook_event event = { .client = client_find(*name) };
        struct json_writer denial = json_compact(arena);
        struct json *answer;
        if (event_read(arena, text, &event, &err) == 0)
            REQUIRE(event.text || event.action == ACTION_NONE || event.action == ACTION_START);
        if (event.action == ACTION_EDIT)
            event_edited(arena, &event, STR("name: a a\n"), KIB);
        if (event.action == ACTION_PATCH)
            event_patched(arena, &event);
        event_deny(&event, "no", NULL, &denial);
        REQUIRE(json_read(arena, json_written(&denial), NULL, &answer, &err) == 0);
    }
}

/* Every advisory that the scanner names is kept. */
static void read_scanner_report(struct str text)
{
    struct package_audit audit = { 0 };
    struct auditing a = { arena, .out = &audit, .places.arena = arena };
    size_t named = keep_answers(&a, text.len % 2 ? PACKAGE_NPM : PACKAGE_PYPI, fuzz_json_of(text));
    EACH(answer, a.answers)
        JSON_EACH(record, json_get(*answer, "vulnerabilities"))
            add_advisory(&a, NULL, "npm:notes@1.0.0", record);
    REQUIRE(audit.advisories.len == named);
}

/* Each hook and server that would run is a part, which the review shows. No hook that is to be
 * sandboxed asks for the session. */
static void read_plugin_manifest(struct str text)
{
    static part_reader *const readers[] = { read_claude_manifest, read_gemini_manifest,
                                            read_hooks };
    struct document document;
    if (document_read(arena, SYNTAX_JSONC, text, &document, &err) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct manifest manifest = { 0 };
        struct survey s = { arena, .out = &manifest, .seen.arena = arena, .file = "plugin.json" };
        size_t shown = 0;
        if (readers[i](&s, value_bare(arena, document.root), &err) < 0)
            continue;
        EACH(part, manifest.parts)
            shown += part->kind == PART_HOOK || part->kind == PART_SERVER;
        REQUIRE(shown == manifest.hooks.len + manifest.servers.len);
        EACH(hook, manifest.hooks)
            REQUIRE(manifest.parts.len > MANIFEST_PARTS_MAX ||
                    !names_session(str_of(hook->command)));
    }
    manifest_entry_parts(arena, document.root);
}

FUZZ(documents)
{
    static fuzz_reader *const readers[] = {
        read_policy,          read_recipes,        read_signature,
        read_hook_event,      read_scanner_report, read_plugin_manifest,
        fuzz_registry_logins, fuzz_login,          fuzz_collector_reply,
    };
    fuzz_choose(input, readers, COUNT_OF(readers));
}
