#include "app/review/signing.h"

#include "base/file.h"
#include "base/path.h"

/* Of the pin file, once the proposal is committed. */
static struct digest file_digest(const struct proposal *p)
{
    return p->differs && !p->local ? pin_digest(p->pin) : p->state.file_digest;
}

int signing_prepare(struct arena *arena, const struct proposal *p, const char *key,
                    struct signature *out, struct error *err)
{
    struct digest digest = file_digest(p);
    if (signature_make(arena, p->subject, *key ? key : NULL, &digest, out, err) < 0)
        return error_prefix(err, "%s: nothing was approved", p->subject->name);
    return 0;
}

int signing_finish(struct arena *arena, const struct proposal *p, const struct signature *signature,
                   const char **remark, struct error *err)
{
    const struct subject *subject = p->subject;
    const char *name = subject->name;
    const char *path = signature_path(arena, subject);
    struct policy policy;
    if (policy_read(arena, subject->places, &policy, err) < 0)
        return -1;

    if (signature) {
        const char *relative = path_below(path, subject->places->cwd);
        struct signing signing;
        if (signature_write(subject, signature, err) < 0)
            return error_prefix(err, "%s: approved, but not signed", name);
        bool unknown =
            policy_has_signers(&policy) &&
            signature_judge(arena, subject, &policy, &signature->pin, &signing, err) == 0 &&
            signing.status != SIGNATURE_GOOD;
        *remark = str_format(arena, "Signed %s for the project %s, in %s%s", name,
                             signature->project, relative ? relative : path,
                             unknown ? "; the policy here does not allow that key for it" : "");
        return 0;
    }

    struct digest digest = file_digest(p);
    struct signature present;
    if (p->local || signature_read(arena, subject, &digest, &present, err) == 0)
        return 0;
    bool is_stale = err->refusal;
    if (is_stale && dir_remove(path, err) < 0)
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
