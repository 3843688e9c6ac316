/* consent.h: grants that the user allows in their client, in the middle of a session.
 *
 * The question and its answer pass through the gateway, which we do not trust. So the gateway never
 * names a grant. It can only say yes to a question that we made from denials that we saw. */
#pragma once

#include "core/message/gateway.h"
#include "trusted/launch/offer.h"
#include "trusted/launch/process.h"

struct consent_questions {
    struct arena arena;
    offer_list asked[QUESTIONS_MAX];
    bool is_open[QUESTIONS_MAX];
    size_t count;
};

/* The next question, about what the process was denied after the try `since`. NULL if there is
 * nothing that may be asked for. The question quotes the subject, so it is only for a person. */
const char *consent_ask(struct arena *arena, struct consent_questions *questions,
                        const struct process *process, size_t since);

/* Adds the grants of an open question to the pin, for this machine only. */
MUST_USE int consent_grant(struct consent_questions *questions, size_t number, struct evidence *log,
                           struct error *err);

/* Closes every question, since they were about other code. They still count. */
void consent_withdraw(struct consent_questions *questions);
