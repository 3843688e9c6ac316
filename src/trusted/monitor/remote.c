#include "trusted/monitor/remote.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/events.h"
#include "trusted/monitor/token_channel.h"

#define HTTP_MEMORY (1024 * MIB) /* besides messages: mostly the stacks of libcurl's resolver */
#define LOGIN_REQUESTS_TIME (20 * MINUTES) /* besides the person's: if every request timed out */

static int add_file(struct buf *pem, const char *path, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (file_read(&scratch, path, PEM_MAX, &text, err) < 0)
        return -1;
    if (!str_find(text, STR("CERTIFICATE-----")))
        return error_set(err, "%s holds no certificate in PEM", path);
    buf_add(pem, text);
    buf_putc(pem, '\n');
    return 0;
}

/* OpenSSL finds a certificate in such a folder by a name of the form 5ed36f99.0. */
static void add_folders(struct buf *pem, struct str folders)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    for (struct str piece; str_next(&folders, ':', &piece);) {
        const char *folder = str_dup(&scratch, piece);
        struct strv names;
        if (dir_list(&scratch, folder, &names, &ignored) == 0)
            EACH(name, names)
                if (str_only(str_of(*name), HEX_DIGITS "."))
                    add_file(pem, path_join(&scratch, folder, *name), &ignored);
    }
}

struct str remote_system_authorities(struct arena *arena)
{
    struct buf pem = { .arena = arena };
    struct error ignored;
    for (const char *const *path =
             WORDS("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                   "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");
         *path && !pem.len; path++)
        add_file(&pem, *path, &ignored);
    return buf_str(&pem);
}

/* The system's certificates, or in their place those that SSL_CERT_FILE, CURL_CA_BUNDLE or
 * REQUESTS_CA_BUNDLE names; and with them those of SSL_CERT_DIR and NODE_EXTRA_CA_CERTS. */
static int read_authorities(struct arena *arena, struct str *out, struct error *err)
{
    struct buf pem = { .arena = arena };
    struct error ignored;
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE");
         *name && !pem.len; name++) {
        struct str path = str_of(getenv(*name));
        if (path.len && add_file(&pem, path.ptr, err) < 0)
            return error_prefix(err, "%s", *name);
    }
    if (!pem.len)
        buf_add(&pem, remote_system_authorities(arena));
    add_folders(&pem, str_of(getenv("SSL_CERT_DIR")));
    /* Node goes on without a file that it cannot read, so users have stale values. */
    add_file(&pem, str_of(getenv("NODE_EXTRA_CA_CERTS")).ptr, &ignored);
    buf_putc(&pem, '\n');
    *out = buf_str(&pem);
    return 0;
}

static int expand(struct arena *arena, const struct subject *subject, const char *portable,
                  secret_list *secrets, const char **out, struct error *err)
{
    struct strv names = { 0 };
    portable_variables(arena, portable, &names);
    EACH(name, names)
        secrets_add(arena, secrets, *name, machine_variable(&subject->machine, *name));
    return portable_expand(arena, &subject->machine, portable, out, err);
}

/* The target lives in `scratch`, since its certificates are large and only the worker needs them.
 * `secrets` gets the variables that went into the target, and lives in `arena`. */
static int find_target(struct arena *arena, struct arena *scratch, const struct subject *subject,
                       const struct pin *pin, struct http_target *out, secret_list *secrets,
                       struct error *err)
{
    struct egress_setup user = { 0 };
    const char *text;
    egress_use_user_proxy(&user);
    *out = (struct http_target){ .proxies = { user.http_proxy, user.https_proxy, user.no_proxy } };
    if (expand(arena, subject, pin->source.url, secrets, &text, err) < 0)
        return -1;
    if (url_parse(arena, str_of(text), &out->url, err) < 0)
        return -1;
    EACH(header, pin->source.headers) {
        if (expand(arena, subject, *header, secrets, &text, err) < 0)
            return -1;
        /* A variable that was read from a file often ends with a newline. */
        text = str_dup(arena, str_trim(str_of(text)));
        if (header_check(text, err) < 0)
            return -1;
        strv_add(arena, &out->headers, text);
    }
    return read_authorities(scratch, &out->authorities, err);
}

static int bridge_descriptor(void *self)
{
    return ((const struct token_channel *)self)->channel;
}

static void bridge_answer(void *self)
{
    token_channel_answer(self);
}

static bool bridge_wait(void *self, int timeout)
{
    return token_channel_wait(self, timeout);
}

static void bridge_stop(void *self)
{
    token_channel_stop(self);
}

static const char *bridge_ending(void *self)
{
    const struct token_channel *tokens = self;
    return tokens->ending.text[0] ? tokens->ending.text : NULL;
}

static const struct stand_in bridge = { bridge_descriptor, bridge_answer, bridge_wait, bridge_stop,
                                        bridge_ending };

static int start_bridge(const struct launch *launch, const struct pin *pin, struct process *out,
                        struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;
    struct bridge_setup setup = { .name = launch->subject->name, .limits = launch->limits };
    out->launch = launch;
    if (find_target(&out->arena, &scratch, launch->subject, pin, &setup.target, &setup.secrets,
                    err) < 0)
        return -1;
    if (process_make_pipes(out, &input, &output, &errors, err) < 0)
        return -1;
    out->secrets = setup.secrets;
    struct token_channel *tokens = ARENA_NEW(&out->arena, struct token_channel);
    *tokens = token_channel_for(launch->subject, setup.target.url.text, NULL);
    out->stand_in = &bridge;
    out->stand_in_self = tokens;
    record_remote_start(launch->log, setup.target.url.origin);

    /* A message is copied as it is masked and queued, and a buffer that grows doubles. */
    struct worker_plan plan = {
        .role = "http",
        .setup = MSG(bridge_setup, &setup),
        .fds = (int[]){ [BRIDGE_FD_FROM_GATEWAY] = input, [BRIDGE_FD_TO_GATEWAY] = output },
        .fd_count = 2,
        .errors = errors,
        .memory = HTTP_MEMORY + 8 * (setup.limits.buffers + setup.limits.message),
    };
    return token_channel_start(tokens, plan, err);
}

int server_start(const struct launch *launch, const struct start_request *request,
                 struct process *out, struct error *err)
{
    const struct checked_code *code = verified_code(request->code);
    if (!pin_is_remote(code->pin))
        return subject_start(launch, request, out, err);
    if (code->is_preview)
        return error_set(err, "nothing is sent to a URL before it is confirmed");
    return start_bridge(launch, code->pin, out, err);
}

int remote_login(const struct subject *subject, const struct pin *pin,
                 const struct login_options *options, void (*show_page)(const struct url *page),
                 struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct login_setup setup = { .options = *options };
    secret_list secrets = { 0 };
    if (find_target(&arena, &arena, subject, pin, &setup.target, &secrets, err) < 0)
        return -1;
    __attribute__((cleanup(token_channel_stop))) struct token_channel tokens =
        token_channel_for(subject, setup.target.url.text, show_page);
    struct worker_plan plan = { .role = "login",
                                .setup = MSG(login_setup, &setup),
                                .fds = (int[]){ STDIN_FILENO },
                                .fd_count = 1,
                                .memory = HTTP_MEMORY };
    if (token_channel_start(&tokens, plan, err) < 0)
        return -1;
    if (!token_channel_wait(&tokens, options->patience + LOGIN_REQUESTS_TIME))
        return error_set(err, "our confined process took too long");
    if (tokens.worker.state == WORKER_NONE)
        return 0;
    error_set(err, "%s", secrets_mask(&arena, &secrets, str_of(tokens.ending.text)).ptr);
    err->refusal = tokens.ending.refusal;
    return -1;
}
