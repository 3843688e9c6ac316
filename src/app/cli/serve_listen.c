#include "app/cli/serve_listen.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url/endpoint.h"
#include "trusted/monitor/listen.h"
#include "trusted/monitor/serve.h"
#include "trusted/monitor/serve_skills.h"

#define TOKEN_VARIABLE "PINLATCH_LISTEN_TOKEN"
#define TOKEN_MAX (4 * KIB)
#define EXPOSED_TOKEN_MIN 16

struct service {
    struct invocation *in;
    const struct subject *subject;
    struct endpoint endpoint;
    const char *token_source; /* a file or the variable; NULL under --no-token */
};

/* It is made once and kept, so that a client's configuration outlives a restart. */
static int use_own_token(struct service *s, struct error *err)
{
    const char *folder = s->subject ? s->subject->state : s->in->places.state;
    char token[SHA256_HEX_LEN + 1];
    s->token_source = path_join(s->in->arena, folder, "listen-token");
    if (places_make(&s->in->places, folder, err) < 0)
        return -1;
    AUTO_CLOSE int lock = dir_lock(folder, LOCK_EX, err);
    if (lock < 0 || random_hex(token, sizeof(token), err) < 0)
        return -1;
    return file_exists(s->token_source) ? 0
                                        : file_replace(s->token_source, str_of(token), 0600, err);
}

static int set_token(const struct service *s, struct admission *admission, struct str text,
                     struct error *err)
{
    struct str token = str_trim(text_skip_bom(text));
    bool printable = token.len > 0;
    for (size_t i = 0; i < token.len; i++)
        printable &= token.ptr[i] > ' ' && token.ptr[i] <= '~';
    if (!printable)
        return error_set(err,
                         "%s must hold a token and nothing else: one word of ASCII, such as "
                         "`openssl rand -hex 32` prints",
                         s->token_source);
    if (!admission->on_loopback && token.len < EXPOSED_TOKEN_MIN)
        return error_set(err,
                         "the token in %s could be guessed; beyond loopback it takes %d characters "
                         "or more, such as `openssl rand -hex 32` prints",
                         s->token_source, EXPOSED_TOKEN_MIN);
    admission->token = sha256_of(token);
    return 0;
}

static int find_token(struct service *s, struct admission *admission, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *variable = getenv(TOKEN_VARIABLE);
    struct str text = str_of(variable);
    s->token_source = flag_value(s->in, FLAG_TOKEN_FILE);
    admission->open = flag_value(s->in, FLAG_NO_TOKEN) != NULL;
    if (admission->open && s->token_source)
        return error_set(err, "give --token-file or --no-token, not both");
    if (admission->open && !admission->on_loopback)
        return error_set(err,
                         "--no-token is for loopback only: on %s, whoever can reach this "
                         "machine could call the server",
                         endpoint_text(&scratch, &s->endpoint));
    if (admission->open)
        return 0;
    if (variable && !s->token_source) {
        s->token_source = TOKEN_VARIABLE;
        return set_token(s, admission, text, err);
    }
    if (!s->token_source && use_own_token(s, err) < 0)
        return -1;
    /* It may be a pipe from a password manager. */
    AUTO_CLOSE int fd = open(s->token_source, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno(err, "cannot read the token in %s", s->token_source);
    if (fd_read_all(&scratch, fd, s->token_source, TOKEN_MAX, &text, err) < 0)
        return -1;
    return set_token(s, admission, text, err);
}

/* No server is to inherit it, not even one without a sandbox. */
static void forget_variable(void)
{
    char *token = getenv(TOKEN_VARIABLE);
    if (token)
        explicit_bzero(token, strlen(token));
    unsetenv(TOKEN_VARIABLE);
}

static int run_session(void *context)
{
    const struct service *s = context;
    struct invocation *in = s->in;
    struct error err = { 0 };
    if ((s->subject ? serve_listened(in->arena, s->subject, &in->limits, &err)
                    : serve_skills(&in->places, &in->limits, &err)) == 0)
        return STATUS_CLEAN;
    terminal_error(&err);
    return STATUS_ERROR;
}

/* The URL alone goes to stdout, for a script that asked for port 0. */
static void announce(void *context)
{
    const struct service *s = context;
    struct arena *arena = s->in->arena;
    const char *url =
        str_format(arena, "http://%s" LISTEN_PATH, endpoint_text(arena, &s->endpoint));
    fprintf(stderr, "pinlatch: serving %s at %s; %s%s\n",
            s->subject ? s->subject->name : "the skills", url,
            s->token_source ? "the bearer token is in " : "every program on this machine may call",
            text_escaped(arena, str_of(s->token_source)));
    puts(url);
    fflush(stdout);
}

int serve_listen(struct invocation *in, const struct subject *subject, struct error *err)
{
    struct service service = { .in = in, .subject = subject };
    struct listening listening = { .listener = { .serves_skills = !subject, .limits = in->limits },
                                   .session = run_session,
                                   .announce = announce,
                                   .context = &service };
    struct admission *admission = &listening.listener.admission;
    if (endpoint_parse(str_of(flag_value(in, FLAG_LISTEN)), &service.endpoint, err) < 0)
        return -1;
    admission->on_loopback = address_is_loopback(&service.endpoint.address);
    EACH(use, in->flags)
        if (use->flag == FLAG_ALLOW_ORIGIN &&
            admission_allow_origin(in->arena, admission, use->value, err) < 0)
            return -1;
    if ((subject && serve_check(subject, err) < 0) || find_token(&service, admission, err) < 0)
        return -1;
    forget_variable();
    listening.listener.socket = endpoint_listen(&service.endpoint, err);
    return listening.listener.socket < 0 ? -1 : listen_serve(&listening, err);
}
