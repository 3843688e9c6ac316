#include "app/review/signing.h"

#include "base/file.h"
#include "base/path.h"

int signing_check_flags(const struct reviewing *r, struct error *err)
{
    if (flag_value(r->in, FLAG_SIGN) && r->proposal.local)
        return error_set(err,
                         "%s: --sign is for the pin file, and this approval is for one machine; "
                         "use --shared",
                         r->subject.name);
    return 0;
}

/* Of the pin file, once the proposal is committed. */
static struct digest file_digest(const struct proposal *p)
{
    return p->differs && !p->local ? pin_digest(p->pin) : p->state.file_digest;
}

int signing_prepare(const struct reviewing *r, struct signature *out, struct error *err)
{
    const char *key = flag_value(r->in, FLAG_SIGN);
    struct digest digest = file_digest(&r->proposal);
    if (key && signature_make(r->in->arena, &r->subject, *key ? key : NULL, &digest, out, err) < 0)
        return error_prefix(err, "%s: nothing was approved", r->subject.name);
    return 0;
}

static int write_signature(const struct reviewing *r, const struct policy *policy,
                           const struct signature *signature, const char **remark,
                           struct error *err)
{
    struct arena *arena = r->in->arena;
    const char *path = signature_path(arena, &r->subject);
    const char *relative = path_below(path, r->in->places.cwd);
    struct signing signing;
    if (signature_write(&r->subject, signature, err) < 0)
        return error_prefix(err, "%s: approved, but not signed", r->subject.name);
    bool unknown =
        policy_has_signers(policy) &&
        signature_judge(arena, &r->subject, policy, &signature->pin, &signing, err) == 0 &&
        signing.status != SIGNATURE_GOOD;
    *remark = str_format(arena, "Signed %s for the project %s, in %s%s", r->subject.name,
                         signature->project, relative ? relative : path,
                         unknown ? "; the policy here does not allow that key for it" : "");
    return 0;
}

int signing_finish(const struct reviewing *r, const struct signature *signature,
                   const char **remark, struct error *err)
{
    struct arena *arena = r->in->arena;
    const char *name = r->subject.name;
    struct digest digest = file_digest(&r->proposal);
    struct signature present;
    struct policy policy;
    if (policy_read(arena, &r->in->places, &policy, err) < 0)
        return -1;
    if (signature->name)
        return write_signature(r, &policy, signature, remark, err);
    if (r->proposal.local || signature_read(arena, &r->subject, &digest, &present, err) == 0)
        return 0;
    bool is_stale = err->refusal;
    if (is_stale && dir_remove(signature_path(arena, &r->subject), err) < 0)
        return error_prefix(err, "%s: approved, but its old signature is still there", name);
    if (policy_wants_signatures(&policy))
        *remark = str_format(
            arena, "The policy lets %s run only once it is signed: pinlatch approve %s --sign",
            name, name);
    else if (is_stale)
        *remark = str_format(
            arena,
            "Removed the signature of the old pin. To sign this one: pinlatch approve %s --sign",
            name);
    return 0;
}
