/* pinlatch.h: pinlatch's gate, for a runtime that loads tool manifests from a registry of its own.
 *
 * Approve a manifest once and keep the approval where the registry cannot write. Before each call,
 * check the invocation against that approval and the bytes that the registry holds now.
 *
 * A manifest is a JSON object with a "name", and as in MCP an "inputSchema". It may list strings
 * under "capabilities". Inputs are UTF-8, given with their lengths, and are never kept.
 *
 * Each function sets `*report`, unless that pointer is NULL, to JSON text that the caller releases
 * with pinlatch_free(). With PINLATCH_ERROR it is {"error":TEXT}, or NULL if memory ran out.
 *
 * The library never prints, exits or touches a file, and any thread may call it at any time. */
#ifndef PINLATCH_H
#define PINLATCH_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only PINLATCH_OK permits anything. Later versions may add other refusals. */
enum pinlatch_verdict {
    PINLATCH_ERROR = 0,
    PINLATCH_OK = 1,
    PINLATCH_CHANGED = 2,             /* the manifest is not the one that was approved */
    PINLATCH_CAPABILITY_EXCEEDED = 3, /* the invocation asks for one that was not approved */
    PINLATCH_UNDECLARED_ARGUMENT = 4,
    PINLATCH_NOT_APPROVED = 5, /* the invocation is of another tool */
    PINLATCH_QUARANTINED = 6,  /* the manifest's documentation acts like an instruction */
    PINLATCH_NO_DIGEST = 7
};

const char *pinlatch_version(void);

/* "ok", "changed" and so on. */
const char *pinlatch_verdict_name(enum pinlatch_verdict verdict);

/* Reports what `pinlatch digest` prints, for a manifest or a listing. A NULL `profile` is
 * "pinlatch/1", and a NULL `revision` the newest. */
enum pinlatch_verdict pinlatch_digest(const char *manifest, size_t manifest_len,
                                      const char *profile, const char *revision, char **report);

/* Reports {"findings":[{"id","rule","level","score","rows","field","text"}]}. */
enum pinlatch_verdict pinlatch_lint(const char *manifest, size_t manifest_len, char **report);

/* With PINLATCH_OK the report is the approval, which later versions will read too. With
 * PINLATCH_QUARANTINED it is as for pinlatch_lint(). `waivers` is NULL, or the ids of findings that
 * a person has waived, ended by NULL. */
enum pinlatch_verdict pinlatch_approve(const char *manifest, size_t manifest_len,
                                       const char *const *waivers, char **report);

/* `invocation` is {"name"?,"arguments"?,"capabilities"?:[…]}. Reports {"verdict","approved_digest",
 * "observed_digest"}, with "widens" for a change, or the "capability" or "argument" at fault. */
enum pinlatch_verdict pinlatch_check(const char *approval, size_t approval_len,
                                     const char *manifest, size_t manifest_len,
                                     const char *invocation, size_t invocation_len, char **report);

void pinlatch_free(char *report);

#ifdef __cplusplus
}
#endif

#endif
