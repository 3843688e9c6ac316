/* What a subject was denied, in a review: offered at a terminal, named when the subject will not
 * start, and forgotten once it is settled. Only a person's answer grants what was merely tried. */
#include "app/review/amend.h"
#include "base/text.h"
#include "trusted/state/denied.h"

#define QUESTIONS_MAX 12 /* the rest wait for the next review */
#define NAMED_MAX 4      /* in an error, which has one line */

int review_offer(struct review *r, const denial_list *denials, struct error *err)
{
    struct pin *pin = r->proposal.pin;
    size_t asked = 0;
    int granted = 0;
    if (r->consent != CONSENT_PROMPT || r->request->dismiss)
        return 0;
    offer_list offers = offers_gather(r->arena, &r->subject, pin, denials);
    EACH(offer, offers) {
        if (offer->obstacle || offer_is_needless(&r->subject, pin, offer->mends.at))
            continue;
        if (++asked > QUESTIONS_MAX)
            break;
        if (!r->request->reviewer->confirm(r, QUESTION_GRANT, offer)) {
            EACH(denial, offer->mends)
                denied_dismiss(&r->subject, denial);
            continue;
        }
        struct amendments one = { 0 };
        VEC_ADD(r->arena, &one.list, { AMEND_GRANT, offer->text, offer->grant });
        if (amendments_apply(r->arena, &one, &r->subject, pin, err) < 0)
            return -1;
        granted++;
    }
    return granted;
}

denial_list review_denied_since(const struct review *r, const denial_list *before)
{
    denial_list now = denied_read(r->arena, &r->subject);
    denial_list fresh = { 0 };
    EACH(denial, now) {
        const struct denial *old = denial_find(before, denial);
        if (!old || old->count != denial->count)
            VEC_ADD(r->arena, &fresh, *denial);
    }
    return fresh;
}

/* One path or host among the flags stops all from being proposed, so those must be given too. */
static void add_proposed_flags(const struct review *r, struct buf *flags)
{
    if (r->proposal.state.file || amendments_give_reach(&r->request->amendments))
        return;
    EACH_GRANT(grant, r->proposal.pin->grants) {
        bool is_recipes = grant->kind == GRANT_ENV && !grant->value && r->request->command.len;
        if (grant->kind > GRANT_NET && grant->kind != GRANT_PROJECT && !is_recipes &&
            !grant->secret)
            continue;
        buf_printf(flags, " --%s %s", grant_kind_name(grant->kind),
                   shell_quoted(r->arena, grant->text));
    }
}

/* Names the first few of `offers`, and adds to `flags` those of the ordinary ones. */
static const char *name_offers(const struct review *r, const offer_list *offers, struct buf *flags)
{
    struct strv tried = { 0 };
    for (size_t i = 0; i < LESSER(offers->len, NAMED_MAX); i++) {
        const struct grant_offer *offer = &offers->at[i];
        const char *caveat = offer_caveat(r->arena, offer);
        strv_add(
            r->arena, &tried,
            str_format(r->arena, caveat ? "%s (%s)" : "%s", offer_deed(r->arena, offer), caveat));
        if (offer_is_ordinary(offer))
            buf_printf(flags, " %s", offer_flag(r->arena, offer));
    }
    return str_format(r->arena, "it was denied when it tried to %s",
                      strv_join(r->arena, &tried, ", and to "));
}

static const char *personal_advice(const struct review *r, const offer_list *offers)
{
    return !r->proposal.local && offers_are_personal(&r->subject, offers) ? "; " PERSONAL_ADVICE
                                                                          : "";
}

int review_blame_denials(const struct review *r, const denial_list *denials, struct error *err)
{
    offer_list offers = offers_gather(r->arena, &r->subject, r->proposal.pin, denials);
    struct buf flags = { .arena = r->arena };
    if (offers.len)
        error_suffix(err, "%s", name_offers(r, &offers, &flags));
    if (!flags.len)
        return -1;
    add_proposed_flags(r, &flags);
    if (r->request->retry)
        return error_advise(err, "to grant that, run `%s%s`", r->request->retry,
                            buf_str(&flags).ptr);
    return error_advise(err, "to grant that, run this again with `%s`%s", buf_str(&flags).ptr + 1,
                        r->proposal.state.file ? personal_advice(r, &offers) : "");
}

void review_forget_probes(const struct review *r, const denial_list *fresh,
                          const denial_list *before)
{
    EACH(denial, *fresh) {
        bool is_needed = denied_deserves_telling(&r->subject, denial) &&
                         !offer_is_needless(&r->subject, r->proposal.pin, denial);
        if (!is_needed && !denial_find(before, denial))
            denied_forget(&r->subject, denial);
    }
}

const char *review_needs(const struct review *r)
{
    offer_list own = { 0 };
    struct buf flags = { .arena = r->arena };
    EACH(offer, r->proposal.offers) {
        bool is_own = false;
        EACH(denial, offer->mends)
            is_own |= denied_deserves_telling(&r->subject, denial);
        if (is_own)
            VEC_ADD(r->arena, &own, *offer);
    }
    if (!own.len)
        return NULL;
    const char *tried = name_offers(r, &own, &flags);
    return str_format(r->arena, "%s; if it needs that, run `pinlatch approve %s%s`%s", tried,
                      r->subject.name, buf_str(&flags).ptr, personal_advice(r, &own));
}

void review_forget_settled(const struct review *r)
{
    denial_list denials = denied_read(r->arena, &r->subject);
    EACH(denial, denials) {
        if (offer_is_needless(&r->subject, r->proposal.pin, denial))
            denied_forget(&r->subject, denial);
        else if (r->request->dismiss)
            denied_dismiss(&r->subject, denial);
    }
}
