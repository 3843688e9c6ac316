/* notes.h: the few sentences of a proposal that are most worth reading. */
#pragma once

#include "app/review/proposal.h"

#define NOTES_SHOWN 3

struct notes {
    const struct finding
        *at[NOTES_SHOWN]; /* the highest score first; they borrow from the proposal */
    size_t len;
    size_t others; /* the notes that are left out */
};

/* The open notes with the highest scores, among those that the accepted pin does not have. A
 * sentence that stands in many places is given once. */
struct notes proposal_notes(const struct proposal *proposal);
