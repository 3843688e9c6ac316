#include "app/cli/login.h"

#include <errno.h>
#include <stdlib.h>

#include "app/report/browser.h"
#include "app/review/amend.h"
#include "base/file.h"
#include "trusted/monitor/remote.h"
#include "trusted/source/command.h"
#include "trusted/state/logins.h"

static void show_page(const void *context, const struct url *page)
{
    const struct invocation *in = context;
    bool opened = !flag_value(in, FLAG_NO_BROWSER) && browser_open(page->text);
    fprintf(stderr,
            "%s\n\n  %s\n\nIf the browser is on another machine, it ends at an address that does "
            "not load.\nPaste that address here.\n",
            opened ? "Log in at the page that has opened in your browser:"
                   : "Open this page in a browser, and log in:",
            page->text);
}

static int read_options(const struct invocation *in, struct login_options *out, struct error *err)
{
    const char *secret = getenv("PINLATCH_CLIENT_SECRET");
    const char *port = flag_value(in, FLAG_PORT);
    const char *timeout = flag_value(in, FLAG_LOGIN_TIMEOUT);
    size_t number = 0;
    size_t patience = 10 * MINUTES;
    if (port && (!unit_parse(UNIT_COUNT, str_of(port), &number) || number > UINT16_MAX))
        return error_set(err, "--port is a number up to 65535");
    if (timeout && (!unit_parse(UNIT_TIME, str_of(timeout), &patience) || patience > INT32_MAX))
        return error_set(err, "--timeout is a duration, such as 90s or 20m");
    *out = (struct login_options){ .client_id = flag_value(in, FLAG_CLIENT_ID),
                                   .client_secret = secret && *secret ? secret : NULL,
                                   .scope = flag_value(in, FLAG_OAUTH_SCOPE),
                                   .issuer = flag_value(in, FLAG_ISSUER),
                                   .port = (uint16_t)number,
                                   .allow_private = flag_value(in, FLAG_ALLOW_PRIVATE),
                                   .patience = (int64_t)patience };
    return 0;
}

int login_to(const struct invocation *in, const struct subject *subject, const struct pin *pin,
             struct error *err)
{
    struct login_options options;
    EACH(header, pin->source.headers)
        if (header_is(str_of(*header), "Authorization"))
            return error_set(
                err,
                "%s: it is sent an Authorization header, so a login would not be used; "
                "`pinlatch approve %s --header Authorization:` removes that",
                subject->name, subject->name);
    if (read_options(in, &options, err) < 0)
        return -1;
    fflush(stdout);
    if (remote_login(subject, pin, &options, show_page, in, err) < 0)
        return error_prefix(err, "%s: not logged in", subject->name);
    return 0;
}

/* A pin file that nobody has accepted does not choose where we go, or what is sent there. */
static int choose_server(struct invocation *in, const struct subject *subject, struct pin **out,
                         struct error *err)
{
    const struct honoured *honoured;
    bool is_pinned = file_exists(subject->pin_path);
    *out = pin_copy(in->arena, &(struct pin){ .name = subject->name });
    if (flag_value(in, FLAG_URL))
        return amend_remote(in, subject, *out, err) < 0
                   ? -1
                   : source_check_credentials(in->arena, *out, err);
    if (flag_value(in, FLAG_HEADER))
        return error_set(err, "--header goes with --url; a pin has its own");
    if (is_pinned && pin_honour(in->arena, subject, &honoured, err) == 0) {
        *out = pin_copy(in->arena, honoured_pin(honoured));
        return (*out)->source.url
                   ? 0
                   : error_set(err, "%s: only a remote server has a login", subject->name);
    }
    if (logins_read_wanted(in->arena, subject, *out))
        return 0;
    return is_pinned
               ? -1
               : error_set(err, "%s: there is no such pin; to log in before `add`, give --url",
                           subject->name);
}

static int run(struct invocation *in, struct error *err)
{
    const char *name = in->operands.at[0];
    bool out = flag_value(in, FLAG_LOGOUT);
    struct subject subject;
    struct pin *pin = NULL;
    if (subject_find(in->arena, &in->places, name, &subject, err) < 0 &&
        (err->reason != ERR_NO_PIN ||
         subject_place(in->arena, &in->places, name, &subject, err) < 0))
        return -1;
    if (out ? logins_forget(&subject, err) < 0
            : choose_server(in, &subject, &pin, err) < 0 || login_to(in, &subject, pin, err) < 0)
        return -1;
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "name", name);
        json_put_bool(&w, "logged_in", !out);
        json_close(&w, '}');
        print_json(&w);
    } else if (out) {
        printf("No token of %s is kept here now.\n", name);
    } else {
        printf("Logged in to %s.%s\n", name,
               file_exists(subject.pin_path) ? ""
                                             : " Now run `pinlatch add` or `pinlatch init` again.");
    }
    return STATUS_CLEAN;
}

const struct command login_command = {
    .name = "login",
    .usage = "NAME [FLAG…]",
    .summary = "log in to a remote server with OAuth",
    .description =
        "Opens the server's login page, and keeps its tokens in the state, for the pinned URL\n"
        "alone. With no browser here, open the page elsewhere and paste the address that it ends\n"
        "at. A client's secret, if it has one, is read from PINLATCH_CLIENT_SECRET.",
    .example = "pinlatch login tracker --no-browser",
    .least = 1,
    .most = 1,
    .flags =
        FLAGS(FLAG_URL, FLAG_HEADER, FLAG_NO_BROWSER, FLAG_CLIENT_ID, FLAG_PORT, FLAG_OAUTH_SCOPE,
              FLAG_ISSUER, FLAG_ALLOW_PRIVATE, FLAG_LOGIN_TIMEOUT, FLAG_LOGOUT, FLAG_FORMAT),
    .run = run,
};
