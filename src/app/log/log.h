/* log/ owns the `log` commands: it reads the evidence, and prints or exports it.
 *
 * Each command returns a status, or -1 with `err` set. */
#pragma once

#include <stdio.h>

#include "app/app.h"
#include "app/report/screen.h"
#include "base/json/json.h"
#include "base/units.h"
#include "trusted/evidence/audit.h"
#include "trusted/evidence/cursor.h"

struct log_request {
    struct arena *arena;
    const struct places *places;
    enum format format;

    /* What `show`, `summary` and `claims` select. A field that is empty selects everything. */
    struct strv subjects;
    struct timestamp since, until;
    const char *host; /* or a wildcard */
    uint16_t port;
    bool with_servers; /* a name selects NAME.SERVER too, as it does with a `host` */
};

/* select.c */

/* When what the record tells of happened. Traffic is recorded a little after that. */
struct str record_time(const struct json *record);

struct log_destination {
    struct str host;
    uint16_t port; /* 0 for a look-up, or for several */
};

/* False for a record that is about no host. */
bool record_destination(const struct json *record, struct log_destination *out);

/* Sets the request's `host` and `port` from HOST[:PORT]. */
MUST_USE int log_select_host(struct log_request *request, const char *text, struct error *err);

/* By its subject and its time. */
bool log_selects(const struct log_request *request, const struct json *record);
bool log_selects_subject(const struct log_request *request, const struct json *record);
bool log_is_late(const struct log_request *request, struct str time);

/* A record that gathers hosts under a wildcard is selected by each host that it may include. */
bool log_selects_host(const struct log_request *request, const struct json *record);

MUST_USE int log_summary(const struct log_request *request, struct error *err);

/* With `follow`, goes on until nobody reads the output. */
MUST_USE int log_show(const struct log_request *request, bool only_refusals, bool follow,
                      struct error *err);

/* `kept_head` is what an earlier verification printed, or NULL. */
MUST_USE int log_verify(const struct log_request *request, const char *kept_head,
                        struct error *err);
/* Checks files of exported records, and reads no state. "-" is stdin. */
MUST_USE int log_verify_received(const struct log_request *request, const struct strv *files,
                                 struct error *err);
MUST_USE int log_acknowledge(const struct log_request *request, const char *reason,
                             struct error *err);
MUST_USE int log_claims(const struct log_request *request, struct error *err);
MUST_USE int log_prune(const struct log_request *request, struct timestamp before, bool dry_run,
                       struct error *err);

/* To the file `output`, or if that is NULL to a collector. `endpoint` may be NULL too. */
MUST_USE int log_export(const struct log_request *request, const char *output, const char *endpoint,
                        struct error *err);

/* The damage that nobody has acknowledged, and the command that does so. */
void log_print_problems(const struct audit *audit, FILE *stream);

/* An evidence record as one line for a person. */

void render_record(struct screen *screen, const struct json *record);
void render_claim(struct screen *screen, const struct claim *claim);
