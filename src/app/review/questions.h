/* questions.h: what `add` and `approve` ask at a terminal. A no is a refusal, and changes nothing.
 */
#pragma once

#include "app/review/reviewing.h"

/* Only a person's answer grants a host that was merely tried. */
MUST_USE int ask_about_denied_hosts(struct reviewing *r, struct error *err);

/* Unless the launch is honoured as it is. */
MUST_USE int ask_to_start(struct reviewing *r, struct error *err);

/* Call it with the error that says a login is wanted, which a no leaves as it is. */
MUST_USE int ask_to_log_in(struct reviewing *r, struct error *err);

/* Shows the review, settles its findings, and asks for the approval. */
MUST_USE int ask_to_approve(struct reviewing *r, struct error *err);
