#include "app/cli/serve_listen.h"

#include "app/report/terminal.h"
#include "base/text.h"
#include "trusted/monitor/listen.h"

/* The URL alone goes to stdout, for a script that asked for port 0. */
static void announce(const struct subject *subject, const char *url, const char *token_source)
{
    AUTO_ARENA struct arena scratch = { 0 };
    fprintf(stderr, "pinlatch: serving %s at %s; %s%s\n", subject ? subject->name : "the skills",
            url,
            token_source ? "the bearer token is in " : "every program on this machine may call",
            text_escaped(&scratch, str_of(token_source)));
    puts(url);
    fflush(stdout);
}

int serve_listen(struct invocation *in, const struct subject *subject, struct error *err)
{
    struct listen_request request = { .places = &in->places,
                                      .subject = subject,
                                      .limits = in->limits,
                                      .address = flag_value(in, FLAG_LISTEN),
                                      .token_file = flag_value(in, FLAG_TOKEN_FILE),
                                      .no_token = flag_value(in, FLAG_NO_TOKEN),
                                      .announce = announce,
                                      .report = terminal_error };
    EACH(use, in->flags)
        if (use->flag == FLAG_ALLOW_ORIGIN)
            strv_add(in->arena, &request.origins, use->value);
    return listen_serve(in->arena, &request, err);
}
