#include "trusted/policy/signature.h"

#include <errno.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "trusted/policy/project.h"
#include "trusted/policy/tool.h"

#define SIGNATURE_FORMAT 1
#define NAMESPACE "pinlatch"
#define ARMOUR_BEGIN "-----BEGIN SSH SIGNATURE-----"

const char *signature_path(struct arena *arena, const struct subject *subject)
{
    return str_format(arena, "%s/%s.sig", subject->pins, subject->name);
}

/* What is signed. No field holds a newline. */
static struct str statement(struct arena *arena, const struct signature *s)
{
    return str_of(str_format(arena, "pinlatch-signature/%d\nname %s\nproject %s\npin %s\nat %s\n",
                             SIGNATURE_FORMAT, s->name, s->project, s->pin.value.hex, s->at));
}

struct hash signature_hash(const struct signature *signature)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct sha256 sha;
    sha256_start(&sha);
    sha256_add(&sha, statement(&scratch, signature));
    sha256_add(&sha, signature->armour);
    return sha256_finish(&sha);
}

static bool is_field(const char *text)
{
    return text && *text && !strchr(text, '\n') && utf8_valid(str_of(text));
}

int signature_parse(struct arena *arena, const struct json *document, struct signature *out,
                    struct error *err)
{
    *out = (struct signature){ .name = json_text(arena, json_get(document, "name")),
                               .project = json_text(arena, json_get(document, "project")),
                               .at = json_text(arena, json_get(document, "at")),
                               .armour = json_string(json_get(document, "signature")) };
    if (format_check(document, SIGNATURE_FORMAT, err) < 0 ||
        digest_read(json_get(document, "pin"), PROFILE_DEFINITION, &out->pin, err) < 0)
        return -1;
    if (!is_field(out->name) || !is_field(out->project) || !is_field(out->at) ||
        !str_only(str_of(out->at), DIGITS "-T:.Z") || !str_starts(out->armour, ARMOUR_BEGIN))
        return error_set(err, "it lacks a name, a project, a time or an SSH signature");
    return 0;
}

int signature_read(struct arena *arena, const struct subject *subject, const struct digest *pin,
                   struct signature *out, struct error *err)
{
    const char *path = signature_path(arena, subject);
    struct json *document;
    if (json_read_file(arena, path, &document, err) < 0)
        return err->code == ENOENT ? -1
                                   : error_refuse(err, "its signature %s cannot be read", path);
    if (signature_parse(arena, document, out, err) < 0)
        return error_refuse(err, "its signature %s is damaged, or from a newer pinlatch", path);
    if (strcmp(out->name, subject->name) != 0)
        return error_refuse(err, "its signature was made for a pin of another name");
    if (!digest_match(&out->pin, pin))
        return error_refuse(err, "it has been altered since it was signed");
    return 0;
}

int signature_write(const struct subject *subject, const struct signature *signature,
                    struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_indented(&scratch);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", SIGNATURE_FORMAT);
    json_put_text(&w, "name", signature->name);
    json_put_text(&w, "project", signature->project);
    digest_write(&w, "pin", &signature->pin);
    json_put_text(&w, "at", signature->at);
    json_put_str(&w, "signature", signature->armour);
    json_close(&w, '}');
    return file_replace(signature_path(&scratch, subject), json_line(&w), 0666, err);
}

/* NULL if it is not set, or there is no git. */
static const char *git_setting(struct arena *arena, const struct subject *subject, const char *key)
{
    struct str value;
    struct error ignored;
    return tool_git(arena, subject->checkout ? subject->checkout : "/",
                    WORDS("config", "--get", key), &value, &ignored) == 0 &&
                   str_trim(value).len
               ? str_dup(arena, str_trim(value))
               : NULL;
}

static const char *usual_key(struct arena *arena, const struct subject *subject)
{
    const char *gits = git_setting(arena, subject, "user.signingkey");
    if (gits && str_is(str_of(git_setting(arena, subject, "gpg.format")), "ssh"))
        return gits;
    for (const char *const *name =
             WORDS("id_ed25519", "id_ed25519_sk", "id_ecdsa", "id_ecdsa_sk", "id_rsa");
         *name; name++) {
        const char *path = str_format(arena, "%s/.ssh/%s", subject->places->home, *name);
        if (file_exists(path))
            return path;
    }
    return NULL;
}

/* As in git, a public key that is written out names one that ssh-agent holds. */
static int choose_key(struct arena *arena, const struct subject *subject, const char **key,
                      struct str *literal, struct error *err)
{
    if (!*key && !(*key = usual_key(arena, subject)))
        return error_set(err, "there is no SSH key to sign with; name one with --sign=KEY, or set "
                              "git's gpg.format to ssh and its user.signingkey");
    struct str text = str_of(*key);
    if (str_starts(text, "key::") || (str_starts(text, "ssh-") && strchr(*key, ' '))) {
        *literal = str_from(text, str_starts(text, "key::") ? strlen("key::") : 0);
        *key = TOOL_FILE_0;
        return 0;
    }
    if (str_starts(text, "~/"))
        *key = path_join(arena, subject->places->home, *key + 2);
    return file_exists(*key) ? 0
                             : error_set(err, "there is no key %s; name one with --sign=KEY", *key);
}

int signature_make(struct arena *arena, const struct subject *subject, const char *key,
                   const struct digest *pin, struct signature *out, struct error *err)
{
    struct tool_call call = { .talks = true };
    struct timestamp now = clock_timestamp();
    struct strv projects;
    if (choose_key(arena, subject, &key, &call.files[0], err) < 0 ||
        project_names(arena, subject, &projects, err) < 0)
        return -1;
    *out = (struct signature){ subject->name, projects.at[0], *pin,
                               str_dup(arena, str_of(now.text)), STR("") };
    if (!is_field(out->project))
        return error_set(err, "the project's name is not a line of UTF-8; set another with `git "
                              "config pinlatch.project NAME`");
    call.argv = WORDS("ssh-keygen", "-q", "-Y", "sign", "-n", NAMESPACE, "-f", key);
    call.input = statement(arena, out);
    if (tool_run(arena, &call, &out->armour, err) != 0)
        return error_prefix(err, "cannot sign with %s",
                            call.files[0].len ? "ssh-agent's key" : key);
    return str_starts(out->armour, ARMOUR_BEGIN) ? 0
                                                 : error_set(err, "ssh-keygen gave no signature");
}

static int conclude(struct signing *out, enum signature_status status, const char *why)
{
    out->status = status;
    out->why = why;
    return 0;
}

/* Each key is its own principal, under its number. */
static int verify(struct arena *arena, const struct strv *keys, struct signing *out,
                  struct error *err)
{
    struct buf allowed = { .arena = arena };
    struct str said;
    struct str principal = STR("");
    size_t number;
    for (size_t i = 0; i < keys->len; i++)
        buf_printf(&allowed, "%zu %s\n", i, keys->at[i]);
    struct tool_call call = {
        .argv = WORDS("ssh-keygen", "-Y", "find-principals", "-f", TOOL_FILE_0, "-s", TOOL_FILE_1),
        .input = statement(arena, &out->signature),
        .files = { buf_str(&allowed), out->signature.armour },
    };
    int status = keys->len ? tool_run(arena, &call, &said, err) : 1;
    if (status < 0)
        return -1;
    if (status || !str_next(&said, '\n', &principal) ||
        !unit_parse(UNIT_COUNT, principal, &number) || number >= keys->len)
        return conclude(out, SIGNATURE_FOREIGN,
                        "it is signed by a key that the policy does not allow for this project");
    call.argv = WORDS("ssh-keygen", "-Y", "verify", "-n", NAMESPACE, "-f", TOOL_FILE_0, "-s",
                      TOOL_FILE_1, "-I", str_dup(arena, principal));
    if ((status = tool_run(arena, &call, &said, err)) != 0)
        return status < 0 ? -1 : conclude(out, SIGNATURE_BROKEN, "its signature does not verify");
    out->key = keys->at[number];
    return conclude(out, SIGNATURE_GOOD, NULL);
}

int signature_judge(struct arena *arena, const struct subject *subject, const struct policy *policy,
                    const struct digest *pin, struct signing *out, struct error *err)
{
    struct strv projects;
    *out = (struct signing){ 0 };
    if (signature_read(arena, subject, pin, &out->signature, err) < 0)
        return err->refusal ? conclude(out, SIGNATURE_BROKEN, str_dup(arena, str_of(err->text)))
                            : 0;
    if (!policy_has_signers(policy))
        return conclude(out, SIGNATURE_FOREIGN, "it is signed, but no policy names any signers");

    const char *project = out->signature.project;
    struct strv keys = policy_keys(arena, policy, project);
    if (verify(arena, &keys, out, err) < 0 ||
        (out->key && project_names(arena, subject, &projects, err) < 0))
        return error_prefix(err, "its signature cannot be checked");
    if (!out->key)
        return 0;
    /* By now the project's name is a signer's text, and may be quoted. */
    if (!strv_has(&projects, project))
        return conclude(out, SIGNATURE_FOREIGN,
                        str_format(arena, "it is signed for the project %.*s, which this is not",
                                   STR_ARG(str_of(project))));
    out->signer = policy_signer(policy, out->key, project);
    return 0;
}

const char *signing_shortfall(struct arena *arena, const struct subject *subject,
                              const char *policy_path, const struct signing *signing)
{
    return str_format(arena,
                      "the policy %s forbids `unsigned`, and %s; an allowed signer can run "
                      "`pinlatch approve %s --sign`",
                      policy_path, signing->why ? signing->why : "it has no signature",
                      subject->name);
}
