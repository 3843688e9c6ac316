#include "app/review/review.h"

#include <stdio.h>

#include "app/report/terminal.h"
#include "base/file.h"
#include "trusted/monitor/remote.h"

int login_find_server(struct arena *arena, const struct subject *subject, struct pin *out,
                      struct error *err)
{
    const struct honoured *honoured;
    bool is_pinned = file_exists(subject->pin_path);
    if (is_pinned && pin_honour(arena, subject, &honoured, err) == 0) {
        *out = *honoured_pin(honoured);
        if (!pin_is_remote(out))
            return error_set(err, "%s: only a remote server has a login", subject->name);
        return 0;
    }
    if (logins_read_wanted(arena, subject, out))
        return 0;
    if (!is_pinned)
        error_set(err, "%s: there is no such pin; to log in before `add`, give --url",
                  subject->name);
    return -1;
}

static void print_page(const char *lead, const struct url *page)
{
    fprintf(stderr,
            "%s\n\n  %s\n\nIf the browser is on another machine, it ends at an address that does "
            "not load.\nPaste that address here.\n",
            lead, page->text);
}

static void ask_to_open_page(const struct url *page)
{
    print_page("Open this page in a browser, and log in:", page);
}

static void open_page(const struct url *page)
{
    if (browser_open(page->text))
        print_page("Log in at the page that has opened in your browser:", page);
    else
        ask_to_open_page(page);
}

int login_interactively(const struct subject *subject, const struct pin *pin,
                        const struct login_request *request, struct error *err)
{
    struct login_request chosen = { .options.patience = LOGIN_PATIENCE };
    if (request)
        chosen = *request;
    chosen.options.client_secret = first_variable(WORDS("PINLATCH_CLIENT_SECRET"));
    EACH(header, pin->source.headers)
        if (header_is(str_of(*header), "Authorization"))
            return error_set(
                err,
                "%s: it is sent an Authorization header, so a login would not be used; "
                "`pinlatch approve %s --header Authorization:` removes that",
                subject->name, subject->name);
    fflush(stdout);
    if (remote_login(subject, pin, &chosen.options,
                     chosen.no_browser ? ask_to_open_page : open_page, err) < 0)
        return error_prefix(err, "%s: not logged in", subject->name);
    return 0;
}
