/* gateway.h: all that the gateway, the observer and the skills server can ask of their monitors.
 *
 * A monitor takes the strings in these messages as opaque bytes, which it escapes into the log or
 * stores. It parses only the observer's catalog, because it must compute those digests itself. */
#pragma once

#include "core/gate/gate.h"
#include "core/gate/methods.h"
#include "core/message/client.h"
#include "core/message/watch.h"
#include "core/pin/limits.h"
#include "core/secret/marks.h"

/* The gateway. It is handed these descriptors; those from the bell on only if there is a server,
 * and the last only if that server's denials can be seen.
 *
 * GATEWAY_DENIALS is readable while a report waits for the monitor. The monitor makes GATEWAY_BELL
 * readable before it takes a report, and leaves it so until the gateway has asked for the news. So
 * a gateway that finds neither readable, in that order, has heard of every denial so far. */
enum {
    GATEWAY_FROM_CLIENT,
    GATEWAY_TO_CLIENT,
    GATEWAY_WAKE,
    GATEWAY_BELL,
    GATEWAY_FROM_SERVER,
    GATEWAY_TO_SERVER,
    GATEWAY_DENIALS
};

struct gateway_setup {
    const char *name;
    struct limits limits;
    secret_list secrets; /* only those that the server was given, to mask them */
    struct str roots; /* the JSON array that a sandboxed server is given; empty for the client's */
    const char *failure; /* if not NULL there is no server, and this says why */
    bool is_listened;    /* the client is our listener, which starts another when this one ends */
    struct strv place_flags; /* for suggestions_carry() */
};

/* Answered with pin_news. A generation counts the changes to the pin, its status or the marks. */
struct pin_query {
    int64_t generation; /* that the gateway has, or 0 */
};

struct pin_news {
    int64_t generation;
    enum verdict status; /* VERDICT_ALLOW while the pin is honoured */
    struct str pin;      /* its JSON, if it is honoured and the gateway has another generation */
    bool outdated;       /* the server must be started again before it gets a call under this pin */
    struct str cause;    /* the policy's part in another status, escaped for a model; or empty */

    /* These come with `pin`, which already asks for the confirmations that the policy wants. */
    struct strv withheld; /* by the policy: patterns for tools' names */
    mark_list marks;
};

struct call_decision {
    enum verdict verdict;
    enum item_kind kind;
    struct str name;
    struct digest pinned, observed;
    struct str detail;
    struct str arguments; /* masked and capped */
    struct digest arguments_digest;
    struct str protocol;
    size_t pages; /* of the listing that the decision rests on */
};

#define DECISIONS_MAX 32

/* Answered with decision_receipt. */
struct decision_batch {
    int64_t generation;
    VEC(struct call_decision) decisions;
};

struct decision_receipt {
    struct pin_news news;     /* under another generation, nothing was recorded */
    VEC(int64_t) invocations; /* for each decision; 0 if it could not be recorded */
    const char *failure;      /* why not */
};

/* A definition for the next review. Answered with item_kept, which is empty. */
struct unapproved_item {
    enum item_kind kind;
    struct str name;
    struct digest digest;
    bool was_called;
    struct str entry; /* as item_write() has it */
};

/* A denial, without its value, which the server chose. */
struct denial_summary {
    unsigned sort;   /* an enum denial_sort, or 0 if a later denial has taken its place */
    size_t last_try; /* on a clock that counts this server's denied tries */
    bool is_mendable;
    bool is_users; /* so that it is told of though it was outside any call */
};

/* The answer to denial_query, which is empty. */
struct denial_news {
    VEC(struct denial_summary) denials; /* all of this server's; each keeps its place */
    struct left_files left;             /* since the last query */
};

/* The answer to ending_query, which is empty. */
struct server_ending {
    struct pin_news news; /* the pin is always included */
    const char *how;
    bool is_final; /* the server will not be started again in this session */
};

/* The answer to restart_request, which is empty. Unless the start failed, the descriptors from
 * GATEWAY_FROM_SERVER on have been sent over GATEWAY_WAKE. */
struct server_restart {
    struct pin_news news;
    const char *failure; /* or NULL */
    bool is_final;
    bool is_watched;     /* GATEWAY_DENIALS is among the descriptors */
    secret_list secrets; /* these two replace the setup's */
    struct str roots;
};

#define QUESTIONS_MAX 3 /* that a session asks its user. They are numbered from 0. */

/* Answered with question_text, which is "" if there is nothing to ask. */
struct question_query {
    size_t since; /* about the denials that were tried after this */
};

struct question_text {
    const char *text;
};

/* The user said yes. Answered with consent_outcome. */
struct consent_given {
    size_t question;
};

struct consent_outcome {
    bool granted;
};

#define TICKET_ARGUMENTS_MAX MIB

/* About a call that needs a yes. Answered with ticket_reply. */
struct ticket_query {
    struct str tool, arguments; /* the second as a person is to see them */
    bool is_refused;            /* unless the user has allowed it; so it needs a ticket */
};

struct ticket_reply {
    bool is_allowed; /* and that permission is now used up */
    const char *id;  /* of its ticket, or "" */
};

enum call_outcome {
    CALL_OK,
    CALL_ERROR,
    CALL_CANCELLED,
    CALL_LOST,
    CALL_REFUSED, /* the server answered, and the client was not given that answer */
    CALL_TASK,    /* the call became a task, whose result is reported in its turn */
    CALL_OUTCOMES
};

/* This and the next get no answer. */
struct call_result {
    int64_t invocation;
    enum call_outcome outcome;
    struct digest output;
    struct str reason; /* for CALL_REFUSED */
};

struct refused_message {
    enum sender sender;
    struct str reason, sample;
    int64_t invocation; /* of the call that the message answered, or 0 */
};

extern const struct shape gateway_setup_shape, pin_query_shape, pin_news_shape,
    decision_batch_shape, decision_receipt_shape, unapproved_item_shape, item_kept_shape,
    denial_query_shape, denial_news_shape, ending_query_shape, server_ending_shape,
    restart_request_shape, server_restart_shape, question_query_shape, question_text_shape,
    consent_given_shape, consent_outcome_shape, ticket_query_shape, ticket_reply_shape,
    call_result_shape, refused_message_shape;

/* The observer, a client that only lists. It is handed the server's output and input. It sends a
 * catalog_capture for each catalog, and an observer_failure if it cannot go on. */
struct observer_setup {
    const char *revision;
    bool is_remote;
    bool capable;     /* claim every client capability; 2026-07-28 is always listed both ways */
    int64_t patience; /* milliseconds for the first answer */
    struct limits limits;
    secret_list secrets;
    struct str roots;
};

struct catalog_capture {
    struct str version, negotiated;
    bool capable;
    size_t pages;     /* of tools */
    struct str items; /* as catalog_write() has them */
};

enum server_fault {
    SERVER_BROKEN,      /* it hung or made no sense */
    SERVER_DECLINED,    /* it does not speak this revision */
    SERVER_ENDED,       /* it closed its output */
    SERVER_UNREACHED,   /* a remote server gave no answer in MCP */
    SERVER_WANTS_LOGIN, /* likewise, and a login would mend that */
    SERVER_FAULTS
};

struct observer_failure {
    enum server_fault fault;
    const char *text;
};

extern const struct shape observer_setup_shape, catalog_capture_shape, observer_failure_shape;

/* The skills server. It is handed the client's input and output, and has one request open at a
 * time. skills_list, which is empty, and the next two are answered with tool_output. skill_cancel,
 * which is empty and gets no answer, ends the script that is running. */
struct skills_setup {
    struct limits limits;
};

struct skill_read_call {
    const char *name, *path;
};

struct skill_run_call {
    const char *name, *entry;
    struct strv arguments;
    struct strv command; /* if not empty, it runs in place of a script */
    struct str input;
};

struct tool_output {
    bool failed;
    struct str text, remarks;
};

extern const struct shape skills_setup_shape, skills_list_shape, skill_read_call_shape,
    skill_run_call_shape, skill_cancel_shape, tool_output_shape;
