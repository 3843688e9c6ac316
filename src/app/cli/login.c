#include "app/cli/cli.h"
#include "app/review/amend.h"
#include "app/review/review.h"
#include "base/file.h"
#include "trusted/source/command.h"
#include "trusted/state/subject_data.h"

static int log_in(struct invocation *in, const struct subject *subject, struct error *err)
{
    struct pin pin = { .name = subject->name };
    if (flag_value(in, FLAG_URL)) {
        struct amendments amendments = amendments_from_flags(in);
        if (amendments_apply(in->arena, &amendments, subject, &pin, err) < 0)
            return -1;
        if (source_check_credentials(in->arena, &pin, err) < 0)
            return -1;
    } else if (flag_value(in, FLAG_HEADER)) {
        return error_set(err, "--header goes with --url; a pin has its own");
    } else if (login_find_server(in->arena, subject, &pin, err) < 0) {
        return -1;
    }

    const char *port = flag_value(in, FLAG_PORT);
    const char *timeout = flag_value(in, FLAG_LOGIN_TIMEOUT);
    size_t number = 0;
    size_t patience = LOGIN_PATIENCE;
    if (port && (!unit_parse(UNIT_COUNT, str_of(port), &number) || number > UINT16_MAX))
        return error_set(err, "--port is a number up to 65535");
    if (timeout && (!unit_parse(UNIT_TIME, str_of(timeout), &patience) || patience > INT32_MAX))
        return error_set(err, "--timeout is a duration, such as 90s or 20m");
    struct login_request request = { .no_browser = flag_value(in, FLAG_NO_BROWSER) };
    request.options = (struct login_options){ .client_id = flag_value(in, FLAG_CLIENT_ID),
                                              .scope = flag_value(in, FLAG_OAUTH_SCOPE),
                                              .issuer = flag_value(in, FLAG_ISSUER),
                                              .port = (uint16_t)number,
                                              .allow_private = flag_value(in, FLAG_ALLOW_PRIVATE),
                                              .patience = (int64_t)patience };
    return login_interactively(subject, &pin, &request, err);
}

static int run_login(struct invocation *in, struct error *err)
{
    const char *name = in->operands.at[0];
    bool out = flag_value(in, FLAG_LOGOUT);
    struct subject subject;
    if (subject_find(in->arena, &in->places, name, &subject, err) < 0) {
        if (err->reason != ERR_NO_PIN)
            return -1;
        if (subject_place(in->arena, &in->places, name, &subject, err) < 0)
            return -1;
    }
    if ((out ? logins_forget(&subject, err) : log_in(in, &subject, err)) < 0)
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
                                             : " Now repeat the command that asked for a login.");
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
    .run = run_login,
};
