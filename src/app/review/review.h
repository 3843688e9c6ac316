/* review/ owns the one way to a pin: draft or amend, gather the code, observe, propose, get
 * consent, commit. The workflow meets the person only through a struct reviewer. Rosters, stops and
 * logins talk to the terminal themselves.
 *
 * review.h: the request and the workflow, of which review.c has the overview. */
#pragma once

#include <stdio.h>

#include "app/app.h"
#include "app/review/proposal.h"
#include "core/message/remote.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

enum review_purpose {
    REVIEW_PREVIEW, /* propose, and keep the proposal for a later approval; asks nothing */
    REVIEW_CHECK,   /* the same, but resolve no packages of a skill, and refuse a forbidden pin */
    REVIEW_APPROVE,
};

enum amendment_kind {
    AMEND_GRANT,
    AMEND_REVOKE, /* KIND or KIND:VALUE */
    AMEND_CODE,
    AMEND_CWD, /* "" leaves the folder to the caller */
    AMEND_INSTALL_SCRIPTS,
    AMEND_NO_PACKAGES,
    AMEND_DEV, /* a duration, or "" for the usual one */
    AMEND_ON_CHANGE,
    AMEND_RECHECK,
    AMEND_UNKNOWN_ARGS,
    AMEND_NO_SANDBOX,
    AMEND_SANDBOX,
    AMEND_HIDE,
    AMEND_RESTORE,

    /* Applied once the skill's files are known. */
    AMEND_WITH,
    AMEND_WITHOUT,

    /* Applied once the server's items, and then the findings, are known. */
    AMEND_WITHHOLD,
    AMEND_BARE,
    AMEND_CONFIRM,
    AMEND_ALLOW_ARG,
    AMEND_VALUE_RULE,
    AMEND_PUBLISHED, /* the file with a digest that the items must match */
    AMEND_WAIVE,

    AMENDMENT_KINDS
};

struct amendment {
    enum amendment_kind kind;
    const char *value;     /* as a person wrote it; "" if the kind needs none */
    enum grant_kind grant; /* of AMEND_GRANT */
};

struct amendments {
    const char *url;
    struct strv headers;
    VEC(struct amendment) list; /* in order, since a later amendment may undo an earlier one */
    const char *publisher;      /* of AMEND_PUBLISHED; by default the file's name */
};

struct review;

enum review_view {
    VIEW_LAUNCH,  /* the code that is new, and how the subject would be started */
    VIEW_CHANGES, /* the whole proposal */
};

enum review_question {
    QUESTION_GRANT,
    QUESTION_FETCH,
    QUESTION_START,
    QUESTION_LOGIN,
    QUESTION_APPROVE
};

enum resolution { RESOLUTION_NONE, RESOLUTION_WAIVE, RESOLUTION_BARE, RESOLUTION_WITHHOLD };

/* The person, as a review meets them. report/review.h has the one at a terminal. */
struct reviewer {
    bool (*is_present)(void);
    void (*show)(const struct review *review, enum review_view view);
    /* `offer` is NULL but for QUESTION_GRANT. */
    bool (*confirm)(const struct review *review, enum review_question question,
                    const struct grant_offer *offer);
    /* A skill's finding can only be waived. */
    enum resolution (*resolve)(const struct review *review, const struct finding *finding);
    int (*log_in)(const struct review *review, struct error *err);
    void (*progress)(const char *text); /* as in struct launch */
};

/* Whatever is left zero is left as the pin has it. */
struct review_request {
    enum review_purpose purpose;
    enum pin_choice pin;
    const char *run_name; /* what the evidence log calls this run */
    const char *retry;    /* the command to give more grants to, if not the one that was typed */
    struct limits limits;

    /* With PIN_NEW, what is to be pinned: one of these two, or the URL of the amendments.
     * For a pin that exists, a command replaces its own. */
    struct strv command;
    const char *skill_folder;
    bool is_plugin; /* the folder is a plugin's */

    struct amendments amendments;
    const char *update; /* resolve packages again: "" for the newest, or a version */
    bool dismiss;       /* drop the denials, and what was only seen in mid-session */
    bool may_release;   /* an item may leave quarantine because the linter no longer objects */
    struct lint_options linting;

    /* Consent that is given beforehand. With neither, the reviewer is asked. */
    bool yes; /* to whatever is proposed; it waives no finding, and grants nothing tried */
    struct strv review_ids; /* to exactly these proposals; one review takes the last of them */

    const char *signing_key; /* sign the pin file: with this key, or "" for git's */
    const char *sign_for;    /* a pattern of projects to sign for, or NULL for this project */
    const char *reason;      /* see core/pin/reason.h; or NULL */

    const struct reviewer *reviewer;
    struct {
        enum format format;
        FILE *stream;
        bool full;           /* as in struct screen */
        bool explains_start; /* say how to start a subject that is newly pinned */
    } output;                /* for the reviewer and review_print(); the workflow prints nothing */
};

enum review_outcome {
    REVIEW_UNFINISHED,
    REVIEW_PROPOSED, /* and nothing was approved */
    REVIEW_APPROVED, /* also if there was nothing to change */
    REVIEW_UNLISTED, /* the server failed, so that a preview has only its denials to show */
    REVIEW_BLOCKED,  /* by a skill's finding that nobody has waived */
};

/* One subject under review. It must not move. */
struct review {
    struct arena *arena;
    const struct review_request *request;
    struct subject subject;
    struct evidence log;
    struct launch launch;
    struct proposal proposal;
    change_list new_code;        /* for VIEW_LAUNCH */
    const struct error *failure; /* of the start that has just failed, or NULL */
    struct strv copied;          /* files of earlier data that the private home was given */
    bool is_drafted;             /* see plugin_draft() */
    bool recalls;                /* as in struct gathering */
    enum consent consent;
    enum review_outcome outcome;
    const struct signature *signature; /* if it has been made beforehand; see signing.h */
    const char *remark; /* what the user should know about the signature, or NULL; not escaped */
};

#define AUTO_REVIEW __attribute__((cleanup(review_end)))
#define REVIEW_NONE                                                                                \
    {                                                                                              \
        .log = EVIDENCE_CLOSED                                                                     \
    }

/* Reads the subject's pin, or with PIN_NEW drafts one from the request, which must outlive the
 * review. With any other choice, a subject that has no pin gets an empty one, which the caller
 * drafts with amend.h. The caller may change `review->proposal.pin` until review_run(). */
MUST_USE int review_begin(struct review *review, struct arena *arena, const struct subject *subject,
                          const struct review_request *request, struct error *err);

/* Returns STATUS_FINDING if a preview differs from the pin in force, if a finding blocks the
 * approval, or if the approval leaves something out. A no is a refusal, and approves nothing. */
MUST_USE int review_run(struct review *review, struct error *err);

/* Seals the run's evidence. */
void review_end(struct review *review);

/* The subjects that `names` find, or with no names, all. */
MUST_USE int review_find_subjects(struct arena *arena, const struct places *places,
                                  const struct strv *names, subject_list *out, struct error *err);

/* Deletes the pin that `name` finds, and forgets every approval of it. Sets `subject`, and
 * `kept_home` as pin_remove() does. */
MUST_USE int review_remove(struct arena *arena, const struct places *places, const char *name,
                           struct subject *subject, const char **kept_home, struct error *err);

/* The steps that install.c takes too. */
MUST_USE int review_open_log(struct review *review, struct error *err); /* unless it is open */
MUST_USE int review_refuse_forbidden(const struct review *review, struct error *err);
MUST_USE int review_check_policy(const struct review *review, const struct pin *pin,
                                 struct error *err);

/* Fails as an approval of the proposal would, even with its blocking findings waived. Otherwise
 * gives the ids of those. It changes and records nothing. */
MUST_USE int review_foresee(const struct review *review, struct strv *to_waive, struct error *err);

/* Shows the changes, resolves the findings and asks. */
MUST_USE int review_confirm_approval(struct review *review, struct error *err);

/* An approval afresh, step by step, for a caller that asks about many subjects at once. Prepare
 * refuses what is bound to fail. Look fetches and starts the subject, for which the caller needs
 * the user's consent, and keeps the proposal under its id. Examine lints it. Resolve asks about
 * each open finding, and is the only step that asks. Conclude returns as review_run() does. */
MUST_USE int review_prepare(struct review *review, struct error *err);
MUST_USE int review_look(struct review *review, struct error *err);
MUST_USE int review_examine(struct review *review, struct error *err);
MUST_USE int review_resolve_findings(struct review *review, struct error *err);
MUST_USE int review_conclude(struct review *review, struct error *err);

/* In the place of prepare and look: takes up the proposal that the request's review id names. */
MUST_USE int review_take_up(struct review *review, struct error *err);

/* As review_look(), but as a preview, which needs no consent. The pin must be accepted. */
MUST_USE int review_glance(struct review *review, struct error *err);

/* offers.c: what the subject was denied. */

/* Asks about each grant that would mend `denials`, if the reviewer is to be asked at all. A no
 * forgets the denial. Returns how many grants the proposal has gained. */
MUST_USE int review_offer(struct review *review, const denial_list *denials, struct error *err);

/* The denials that are new or have been repeated since denied_read() gave `before`. */
denial_list review_denied_since(const struct review *review, const denial_list *before);

/* Adds to the error of a failed start what was denied, and the flags to mend it. Returns -1. */
int review_blame_denials(const struct review *review, const denial_list *denials,
                         struct error *err);

/* After a start that worked: forgets those of `fresh` that the server can do without, as far as we
 * can tell. Those in `before`, and what is the user's own, stay for the review to show. */
void review_forget_probes(const struct review *review, const denial_list *fresh,
                          const denial_list *before);

/* For a summary of a review that has run: what the server was denied of the user's own, and how to
 * grant that. It is one line, and is not escaped. NULL if there is nothing. */
const char *review_needs(const struct review *review);

/* After a commit: forgets what is granted now, or with --dismiss all. */
void review_forget_settled(const struct review *review);

/* login.c: logging in to a remote server, for `login` and for a review that meets the need. */
#define LOGIN_PATIENCE (10 * MINUTES)

struct login_request {
    struct login_options options; /* less the client's secret, which comes from its variable */
    bool no_browser;
};

/* Fills in the server of the subject's honoured pin, or else the server that `add` last found to
 * want a login. A pin file that nobody has accepted does not choose where we go, or what is sent.
 */
MUST_USE int login_find_server(struct arena *arena, const struct subject *subject, struct pin *out,
                               struct error *err);

/* Shows the person the page, and waits for them. `request` is NULL for the defaults. */
MUST_USE int login_interactively(const struct subject *subject, const struct pin *pin,
                                 const struct login_request *request, struct error *err);
