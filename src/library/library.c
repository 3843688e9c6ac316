/* library/ owns libpinlatch: core/ and the linter behind include/pinlatch.h. It starts no
 * worker: all runs in the caller's process. */
#include <pinlatch.h>
#include <setjmp.h>
#include <stdlib.h>

#include "base/text.h"
#include "confined/lint/lint.h"
#include "core/gate/gate.h"
#include "core/interop/digest_set.h"
#include "core/pin/limits.h"

#define APPROVAL_FORMAT 1

struct library_call {
    struct str manifest, approval, invocation;
    const char *profile, *revision;
    const char *const *waivers;
    struct arena arena;
    struct json_writer report;
    struct error err;
};

/* Returns a verdict, or -1 with the call's error set. */
typedef int call_step(struct library_call *call);

static _Thread_local jmp_buf *way_out;

/* A host that is out of memory goes on living, but loses the scratch arenas that we jump over. */
static void out_of_memory(void)
{
    if (way_out)
        longjmp(*way_out, 1);
}

__attribute__((constructor)) static void library_loaded(void)
{
    arena_on_exhaustion(out_of_memory);
}

static enum pinlatch_verdict run(struct library_call *call, call_step *step, char **report)
{
    jmp_buf here;
    volatile int verdict = PINLATCH_ERROR;
    if (report)
        *report = NULL;
    way_out = &here;
    if (setjmp(here) == 0) {
        call->report = json_compact(&call->arena);
        int reached = step(call);
        if (reached < 0) {
            call->report = json_compact(&call->arena);
            json_open(&call->report, NULL, '{');
            json_put_text(&call->report, "error", call->err.text);
            json_close(&call->report, '}');
            reached = PINLATCH_ERROR;
        }
        if (!report || (*report = strdup(json_written(&call->report).ptr)))
            verdict = reached;
    }
    way_out = NULL;
    arena_free(&call->arena);
    return (enum pinlatch_verdict)verdict;
}

static struct str bytes(const char *text, size_t len)
{
    return text ? (struct str){ text, len } : STR("");
}

static int read_input(struct library_call *call, const char *what, struct str text,
                      struct json **out)
{
    struct limits limits = limits_default();
    struct json_limits json_limits = limits_for_json(&limits, 0);
    json_limits.nesting += text.ptr == call->approval.ptr; /* which wraps a manifest */
    if (text.len > limits.message)
        return error_set(&call->err, "the %s is larger than %zu bytes", what, limits.message);
    if (json_read(&call->arena, text_skip_bom(text), &json_limits, out, &call->err) < 0)
        return error_prefix(&call->err, "the %s cannot be read", what);
    return 0;
}

static int read_manifest(struct library_call *call, struct item *out)
{
    struct json *document;
    if (read_input(call, "manifest", call->manifest, &document) < 0)
        return -1;
    if (!item_make(ITEM_TOOL, document, out))
        return error_set(&call->err, "the manifest is not an object with a name");
    return 0;
}

static int digest_step(struct library_call *call)
{
    struct digest_set set;
    struct json *document;
    struct digest like;
    const char *profile = call->profile ? call->profile : profile_name(PROFILE_DEFINITION);
    if (profile_choose(profile, call->revision, &like, &call->err) < 0)
        return -1;
    if (read_input(call, "manifest", call->manifest, &document) < 0)
        return -1;
    if (digest_set_of_listing(&call->arena, &like, document, &set, &call->err) < 0)
        return -1;
    digest_set_write(&call->report, &set);
    return set.digests.set.state == DIGEST_KNOWN ? PINLATCH_OK : PINLATCH_NO_DIGEST;
}

static int lint_tool(struct library_call *call, struct item *item)
{
    struct catalog own = { .at = item, .len = 1 };
    struct lint_context context = { .own = &own };
    struct json_writer *w = &call->report;
    lint_findings findings = { 0 };
    struct linter *linter;
    int verdict = PINLATCH_OK;
    if (read_manifest(call, item) < 0)
        return -1;
    if (linter_new(&call->arena, &context, &linter, &call->err) < 0)
        return -1;
    lint_item(&call->arena, linter, item, &findings);
    json_open(w, NULL, '{');
    json_open(w, "findings", '[');
    EACH(finding, findings) {
        if (lint_is_waived(call->waivers, finding))
            continue;
        if (finding->level == LINT_QUARANTINE)
            verdict = PINLATCH_QUARANTINED;
        json_open(w, NULL, '{');
        json_put_text(w, "id", finding->id);
        json_put_text(w, "rule", finding->rule);
        json_put_text(w, "level", lint_level_name(finding->level));
        json_put_int(w, "score", (int64_t)finding->score);
        json_put_list(w, "rows", &finding->rows);
        json_put_text(w, "field", finding->field);
        json_put_str(w, "text", finding->text);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
    return verdict;
}

static int lint_step(struct library_call *call)
{
    struct item item;
    return lint_tool(call, &item);
}

static int approve_step(struct library_call *call)
{
    struct item item;
    int verdict = lint_tool(call, &item);
    if (verdict != PINLATCH_OK)
        return verdict;
    struct json_writer *w = &call->report;
    *w = json_compact(&call->arena);
    json_open(w, NULL, '{');
    json_put_int(w, "format", APPROVAL_FORMAT);
    digest_write(w, "digest", &item.digest);
    json_put(w, "definition", item.definition);
    json_close(w, '}');
    return item.digest.state == DIGEST_KNOWN ? PINLATCH_OK : PINLATCH_NO_DIGEST;
}

static int read_approval(struct library_call *call, struct item *out)
{
    struct json *document;
    struct digest stated;
    if (read_input(call, "approval", call->approval, &document) < 0)
        return -1;
    if (format_check(document, APPROVAL_FORMAT, &call->err) < 0 ||
        digest_read(json_get(document, "digest"), PROFILE_DEFINITION, &stated, &call->err) < 0)
        return error_prefix(&call->err, "the approval cannot be used");
    if (!item_make(ITEM_TOOL, json_get(document, "definition"), out) ||
        !digest_match(&out->digest, &stated))
        return error_set(&call->err,
                         "the approval is damaged: its definition is not the one that it names");
    return 0;
}

/* A member that we passed over could be where the caller has put its arguments. */
static int read_invocation(struct library_call *call, struct json **out)
{
    if (read_input(call, "invocation", call->invocation, out) < 0)
        return -1;
    if (!json_is(*out, JSON_OBJECT))
        return error_set(&call->err, "the invocation is not an object");
    JSON_EACH(member, *out)
        if (!str_is(member->key, "arguments") &&
            !(str_is(member->key, "name") && member->type == JSON_STRING) &&
            !(str_is(member->key, "capabilities") && member->type == JSON_ARRAY))
            return error_set(
                &call->err,
                "an invocation has only a `name`, `arguments` and a list of `capabilities`");
    return 0;
}

/* The same gate as a gateway's, with a pin of one tool and a listing of one. */
static int gate_invocation(struct library_call *call, struct item *approved, struct item *live,
                           struct json *invocation)
{
    struct pin pin = { .words.catalog = { .at = approved, .len = 1 } };
    struct catalog listing = { .at = live, .len = 1 };
    const struct json *name = json_get(invocation, "name");
    struct call asked = { ITEM_TOOL, name ? name->string : approved->name,
                          json_get(invocation, "arguments") };
    struct decision decision =
        gate_call(&pin, &(struct offer){ &listing, KIND_BIT(ITEM_TOOL) }, &asked);
    const struct json *allowed = json_get(approved->definition, "capabilities");
    struct strv widens = { 0 };
    if (decision.verdict == VERDICT_NOT_APPROVED)
        return PINLATCH_NOT_APPROVED;
    if (decision.verdict == VERDICT_CHANGED || decision.verdict == VERDICT_NOT_OFFERED) {
        definition_widenings(&call->arena, ITEM_TOOL, approved->definition, live->definition,
                             &widens);
        json_put_list(&call->report, "widens", &widens);
        return PINLATCH_CHANGED;
    }
    JSON_EACH(wanted, json_get(invocation, "capabilities"))
        if (wanted->type != JSON_STRING || !json_has_string(allowed, wanted->string)) {
            json_put(&call->report, "capability", wanted);
            return PINLATCH_CAPABILITY_EXCEEDED;
        }
    if (decision.verdict == VERDICT_UNDECLARED_ARGUMENT) {
        json_put_str(&call->report, "argument", decision.undeclared);
        return PINLATCH_UNDECLARED_ARGUMENT;
    }
    if (decision.verdict != VERDICT_ALLOW)
        return error_set(&call->err,
                         "the arguments are not an object, or are too complex to check");
    return PINLATCH_OK;
}

static int check_step(struct library_call *call)
{
    struct item approved;
    struct item live;
    struct json *invocation;
    if (read_approval(call, &approved) < 0 || read_manifest(call, &live) < 0)
        return -1;
    if (read_invocation(call, &invocation) < 0)
        return -1;
    json_open(&call->report, NULL, '{');
    int verdict = gate_invocation(call, &approved, &live, invocation);
    json_put_text(&call->report, "verdict",
                  pinlatch_verdict_name((enum pinlatch_verdict)GREATER(verdict, 0)));
    digest_write(&call->report, "approved_digest", &approved.digest);
    digest_write(&call->report, "observed_digest", &live.digest);
    json_close(&call->report, '}');
    return verdict;
}

const char *pinlatch_version(void)
{
    return PINLATCH_VERSION;
}

const char *pinlatch_verdict_name(enum pinlatch_verdict verdict)
{
    static const char *const names[] = {
        "error",        "ok",          "changed",  "capability-exceeded", "undeclared-argument",
        "not-approved", "quarantined", "no-digest"
    };
    return (size_t)verdict < COUNT_OF(names) ? names[verdict] : "unknown";
}

enum pinlatch_verdict pinlatch_digest(const char *manifest, size_t manifest_len,
                                      const char *profile, const char *revision, char **report)
{
    struct library_call call = { bytes(manifest, manifest_len), .profile = profile,
                                 .revision = revision };
    return run(&call, digest_step, report);
}

enum pinlatch_verdict pinlatch_lint(const char *manifest, size_t manifest_len, char **report)
{
    return run(&(struct library_call){ .manifest = bytes(manifest, manifest_len) }, lint_step,
               report);
}

enum pinlatch_verdict pinlatch_approve(const char *manifest, size_t manifest_len,
                                       const char *const *waivers, char **report)
{
    struct library_call call = { .manifest = bytes(manifest, manifest_len), .waivers = waivers };
    return run(&call, approve_step, report);
}

enum pinlatch_verdict pinlatch_check(const char *approval, size_t approval_len,
                                     const char *manifest, size_t manifest_len,
                                     const char *invocation, size_t invocation_len, char **report)
{
    struct library_call call = { .approval = bytes(approval, approval_len),
                                 .manifest = bytes(manifest, manifest_len),
                                 .invocation = bytes(invocation, invocation_len) };
    return run(&call, check_step, report);
}

void pinlatch_free(char *report)
{
    free(report);
}
