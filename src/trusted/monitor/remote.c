#include "trusted/monitor/remote.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/remote/bridge.h"
#include "trusted/worker/channel.h"
#include "trusted/worker/confine.h"
#include "trusted/worker/confine_network.h"

/* A pin's URL and headers, with this machine's variables in them. */
struct target {
    struct url url;
    struct strv headers;
    secret_list secrets;
};

static int expand(struct arena *arena, const struct subject *subject, const char *portable,
                  secret_list *secrets, const char **out, struct error *err)
{
    struct strv names = { 0 };
    portable_variables(arena, portable, &names);
    EACH(name, names)
        secrets_add(arena, secrets, *name, machine_variable(&subject->machine, *name));
    return portable_expand(arena, &subject->machine, portable, out, err);
}

static int find_target(struct arena *arena, const struct subject *subject, const struct pin *pin,
                       struct target *out, struct error *err)
{
    const char *text;
    *out = (struct target){ 0 };
    if (expand(arena, subject, pin->source.url, &out->secrets, &text, err) < 0 ||
        url_parse(arena, str_of(text), &out->url, err) < 0)
        return -1;
    EACH(header, pin->source.headers) {
        if (expand(arena, subject, *header, &out->secrets, &text, err) < 0)
            return -1;
        /* A variable that was read from a file often ends with a newline. */
        text = str_dup(arena, str_trim(str_of(text)));
        if (header_check(text, err) < 0)
            return -1;
        strv_add(arena, &out->headers, text);
    }
    return 0;
}

/* Runs in the reaper's child, and returns only before it has let go of the reaper's pipe. */
static int become_bridge(const void *context, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct bridge_setup setup = *(const struct bridge_setup *)context;
    struct http_client client;
    /* It is given a moment to end its session, and then SIGKILL. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    setup.client = &client;
    if (http_client_init(&arena, &client, err) < 0)
        return -1;
    if (fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a pipe");
    if (confine_to_http((int[]){ STDIN_FILENO, STDOUT_FILENO, setup.monitor }, 3, err) == 0 &&
        bridge_run(&setup, err) == 0)
        _exit(0);
    confine_give_up(err);
}

int remote_start(const struct launch *launch, const struct pin *pin, struct process *out,
                 struct error *err)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;
    AUTO_CLOSE int monitor = -1;
    struct target target;
    out->launch = launch;
    out->mode = SANDBOX_NONE;
    if (find_target(&out->arena, launch->subject, pin, &target, err) < 0 ||
        process_make_pipes(out, &input, &output, &errors, err) < 0 ||
        channel_make(&out->tokens.channel, &monitor, err) < 0)
        return -1;
    out->secrets = target.secrets;
    out->tokens.subject = launch->subject;
    out->tokens.url = target.url.text;
    struct bridge_setup setup = { .name = launch->subject->name,
                                  .url = target.url,
                                  .headers = target.headers,
                                  .secrets = target.secrets,
                                  .limits = launch->limits,
                                  .from_gateway = STDIN_FILENO,
                                  .to_gateway = STDOUT_FILENO,
                                  .monitor = monitor };
    struct json_writer *w = evidence_begin(launch->log, "remote.start", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "origin", target.url.origin);
    evidence_note(launch->log);
    return reaper_start(&out->sandbox.reaper, (int[]){ input, output, errors }, become_bridge,
                        &setup, err);
}

static _Noreturn void become_login(struct authorize_setup setup, const secret_list *secrets)
{
    struct arena arena = { 0 };
    struct http_client client;
    struct error err;
    setup.client = &client;
    /* Confinement wipes the environment, where that came from. */
    if (setup.options.client_secret)
        setup.options.client_secret = str_dup(&arena, str_of(setup.options.client_secret));
    if (http_client_init(&arena, &client, &err) == 0 &&
        confine_to_http((int[]){ setup.pasted, setup.monitor }, 2, &err) == 0 &&
        authorize(&arena, &setup, &err) == 0)
        _exit(0);
    struct packet packet = { .head = { .type = TELL_FAILURE, .verdict = err.refusal },
                             .field[FIELD_TEXT] = secrets_mask(&arena, secrets, str_of(err.text)) };
    _exit(packet_send(setup.monitor, &packet) + 2);
}

int remote_login(const struct subject *subject, const struct pin *pin,
                 const struct login_options *options,
                 void (*show)(const void *context, const struct url *page), const void *context,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    __attribute__((cleanup(token_channel_close))) struct token_channel tokens =
        TOKEN_CHANNEL_CLOSED;
    AUTO_CLOSE int monitor = -1;
    struct target target;
    int ending = 0;
    if (find_target(&arena, subject, pin, &target, err) < 0 ||
        channel_make(&tokens.channel, &monitor, err) < 0)
        return -1;
    tokens.subject = subject;
    tokens.url = target.url.text;
    pid_t pid = confine_fork(err);
    if (pid < 0)
        return -1;
    if (pid == 0)
        become_login((struct authorize_setup){ *options, NULL, target.url, target.headers, monitor,
                                               STDIN_FILENO },
                     &target.secrets);
    fd_close(&monitor);
    error_set(err, "our confined process failed");
    for (bool shown = false; tokens.channel >= 0;) {
        struct packet packet;
        struct url page;
        poll(&(struct pollfd){ tokens.channel, POLLIN, 0 }, 1, -1);
        if (!token_channel_serve(&tokens, &arena, &packet))
            continue;
        if (packet.head.type == TELL_FAILURE) {
            error_set(err, "%s", str_dup(&arena, packet.field[FIELD_TEXT]));
            err->refusal = packet.head.verdict;
        } else if (packet.head.type == TELL_AUTHORIZE && !shown &&
                   url_parse(&arena, packet.field[FIELD_TEXT], &page, err) == 0) {
            show(context, &page);
            shown = true;
        } else {
            kill(pid, SIGKILL);
        }
    }
    return waitpid(pid, &ending, 0) == pid && ending == 0 ? 0 : -1;
}
