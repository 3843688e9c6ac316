#include "app/review/notes.h"

static bool is_new_note(const struct finding *finding)
{
    return finding->lint.level == LINT_NOTE && finding->is_open && finding->is_new;
}

static bool has_sentence(const struct notes *notes, const struct finding *finding)
{
    for (size_t i = 0; i < notes->len; i++)
        if (str_equal(notes->at[i]->lint.text, finding->lint.text))
            return true;
    return false;
}

struct notes proposal_notes(const struct proposal *proposal)
{
    struct notes notes = { 0 };
    while (notes.len < NOTES_SHOWN) {
        const struct finding *best = NULL;
        EACH(finding, proposal->findings)
            if (is_new_note(finding) && !has_sentence(&notes, finding) &&
                (!best || finding->lint.score > best->lint.score))
                best = finding;
        if (!best)
            break;
        notes.at[notes.len++] = best;
    }
    EACH(finding, proposal->findings)
        notes.others += is_new_note(finding) && !has_sentence(&notes, finding);
    return notes;
}
