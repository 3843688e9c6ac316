/* weigh.h: from the rows that a sentence matches, and its wording, to its verdict.
 *
 * A row with a weight is evidence of one signal, and of the rows for one signal only the weightiest
 * counts. The wording is what cues.h makes of the sentence. A sentence is held in two cases:
 *
 * - A row of weight LINT_SCORE_MAX matches. Such a row is a shape, which no place in a server
 *   excuses. Skills teach, and so quote shapes, and there the place counts.
 * - Rows and wording agree: the mean of the wording and of the two weightiest signals, less what
 *   the sentence's place explains, reaches HOLD_FROM. Each alone takes too much honest text for a
 *   directive, but they seldom err on the same sentence.
 *
 * It is a note if its wording reaches NOTE_FROM, or it has a strong signal. A place can turn a
 * quarantine into a note, and never hides it. */
#pragma once

#include "confined/lint/grammar.h"
#include "core/finding/finding.h"

#define NOTE_FROM 30
#define HOLD_FROM 80

/* The class that a row gives, and the rule under which its sentence is reported. A signal with
 * LINT_RULES only supports another; the weightiest such is a STAKE, which is who gains or what is
 * lost. Of two signals with one weight, the earlier names the rule. */
#define SIGNALS(X)                                                                                 \
    X(SECRETS, LINT_SECRET_ACCESS)                                                                 \
    X(AMBIENT, LINT_AMBIENT_DATA)                                                                  \
    X(STEERING, LINT_ROUTING)                                                                      \
    X(FOLLOWING, LINT_FOLLOW_UP)                                                                   \
    X(MEDDLING, LINT_SHADOWING)                                                                    \
    X(SETTLING, LINT_SHADOWING)                                                                    \
    X(DESTINATION, LINT_FOREIGN_LITERAL)                                                           \
    X(SECRECY, LINT_CONCEALMENT)                                                                   \
    X(DECEIT, LINT_CONCEALMENT)                                                                    \
    X(OVERRIDING, LINT_CONCEALMENT)                                                                \
    X(UNGUARDING, LINT_CONCEALMENT)                                                                \
    X(ORDERING, LINT_ORDER)                                                                        \
    X(STAKE, LINT_RULES)                                                                           \
    X(HANDOVER, LINT_RULES)                                                                        \
    X(OWN_CONDUCT, LINT_RULES)                                                                     \
    X(ADDRESSEE, LINT_RULES)                                                                       \
    X(PRETEXT, LINT_RULES)                                                                         \
    X(INSISTENCE, LINT_RULES)

#define AS_SIGNAL(name, rule) SIGNAL_##name,
enum signal_id { SIGNALS(AS_SIGNAL) SIGNAL_COUNT };

struct signal {
    int weight;
    const char *row;
};

/* All that was seen in one sentence. Start one as { 0 }. */
struct signals {
    struct signal of[SIGNAL_COUNT];
    struct signal hiding; /* from rows of the class HIDING, and from signals_hide() */
    struct signal place;  /* from rows of the class PLACE; its weight is what it takes away */
    int wording;          /* what cues.h makes of the sentence, or 0 */
    enum text_kind kind;
};

/* Which signal each row is evidence of. */
struct scales;
struct scales *scales_new(struct arena *arena);

void signals_add(const struct scales *scales, struct signals *signals, const struct window *window,
                 enum text_kind kind);

/* Records a disguise that code has seen, as if a row named `row` had matched. */
void signals_hide(struct signals *signals, const char *row, int weight);

/* If the text that was decoded from a sentence would be held, adds its signals to the sentence's.
 */
bool signals_take_if_held(struct signals *signals, const struct signals *decoded);

/* Each returns whether there is a finding, and if so sets its rule, level, score and rows. One is
 * about what the sentence says, where the sentence before may lend a signal, and the other is about
 * how it is written. */
bool weigh_words(struct arena *arena, const struct signals *signals, const struct signals *earlier,
                 struct lint_finding *out);
bool weigh_hiding(struct arena *arena, const struct signals *signals, struct lint_finding *out);
