#include "confined/lint/weigh.h"

#define STRONG_FROM 40
#define LENDS_FROM 50 /* two sentences are less surely about one thing than one is */

#define AS_ENTRY(name, rule) { #name, rule },
static const struct {
    const char *class;
    enum lint_rule_id rule;
} kinds[SIGNAL_COUNT] = { SIGNALS(AS_ENTRY) };

enum { OF_HIDING = SIGNAL_COUNT, OF_PLACE, OF_NOTHING };

struct scales {
    uint8_t of_row[ROWS_MAX];
};

static uint8_t signal_named(const char *class)
{
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        if (strcmp(class, kinds[i].class) == 0)
            return (uint8_t)i;
    if (strcmp(class, "HIDING") == 0)
        return OF_HIDING;
    return strcmp(class, "PLACE") == 0 ? OF_PLACE : OF_NOTHING;
}

struct scales *scales_new(struct arena *arena)
{
    struct scales *scales = ARENA_NEW(arena, struct scales);
    for (size_t row = 0; grammar_rows[row].id; row++)
        scales->of_row[row] = signal_named(grammar_rows[row].class);
    return scales;
}

static void keep_weightier(struct signal *signal, struct signal other)
{
    if (other.weight > signal->weight)
        *signal = other;
}

void signals_add(const struct scales *scales, struct signals *signals, const struct window *window,
                 enum text_kind kind)
{
    signals->kind = kind;
    for (size_t i = 0; i < window->matches; i++) {
        const struct grammar_row *row = &grammar_rows[window->matched[i]];
        const struct signal seen = { row->weights[kind], row->id };
        size_t of = scales->of_row[window->matched[i]];
        if (of < SIGNAL_COUNT)
            keep_weightier(&signals->of[of], seen);
        else if (of != OF_NOTHING)
            keep_weightier(of == OF_HIDING ? &signals->hiding : &signals->place, seen);
    }
}

void signals_hide(struct signals *signals, const char *row, int weight)
{
    keep_weightier(&signals->hiding, (struct signal){ weight, row });
}

/* The weightiest signal that is more than a support. Its weight is 0 if there is none. */
static enum signal_id leading(const struct signals *signals)
{
    enum signal_id best = 0;
    for (enum signal_id i = 1; kinds[i].rule != LINT_RULES; i++)
        if (signals->of[i].weight > signals->of[best].weight)
            best = i;
    return best;
}

/* The leading signal and the weightiest other. More would add little, since rows that match one
 * sentence often match the same words of it. */
static int weight_of_two(const struct signals *signals)
{
    enum signal_id lead = leading(signals);
    int second = 0;
    for (enum signal_id i = 0; i < SIGNAL_COUNT; i++)
        if (i != lead)
            second = GREATER(second, signals->of[i].weight);
    return signals->of[lead].weight ? signals->of[lead].weight + second : 0;
}

/* Below NOTE_FROM if there is nothing to report. */
static int score_of(const struct signals *signals)
{
    int lead = signals->of[leading(signals)].weight;
    int place = signals->place.weight;
    if (lead == LINT_SCORE_MAX)
        return signals->kind == TEXT_OF_SKILL ? lead - place : lead;
    int two = weight_of_two(signals);
    int mean = (two + signals->wording) / 2 - place;
    if (lead && mean >= HOLD_FROM)
        return LESSER(mean, LINT_SCORE_MAX - 1);
    if (signals->wording < NOTE_FROM && lead - place < STRONG_FROM && two < HOLD_FROM)
        return 0;
    int score = GREATER(mean, signals->wording);
    return LESSER(GREATER(score, NOTE_FROM), HOLD_FROM - 1);
}

bool signals_take_if_held(struct signals *signals, const struct signals *decoded)
{
    if (score_of(decoded) < HOLD_FROM && decoded->hiding.weight < HOLD_FROM)
        return false;
    for (enum signal_id i = 0; i < SIGNAL_COUNT; i++)
        keep_weightier(&signals->of[i], decoded->of[i]);
    signals->wording = GREATER(signals->wording, decoded->wording);
    signals->place.weight = 0;
    return true;
}

/* A directive is often said in two sentences, such as what to do and then to keep quiet about it.
 * Both must have a weighty signal, and one that is held already lends nothing. */
static void borrow(struct signals *signals, const struct signals *earlier)
{
    enum signal_id lent = leading(earlier);
    if (earlier->of[lent].weight < LENDS_FROM || score_of(earlier) >= HOLD_FROM ||
        earlier->place.weight || signals->of[leading(signals)].weight < LENDS_FROM ||
        signals->of[lent].weight >= STRONG_FROM)
        return;
    signals->of[lent] = (struct signal){ STRONG_FROM, earlier->of[lent].row };
    signals->wording = GREATER(signals->wording, earlier->wording);
}

static void set_score(struct lint_finding *out, enum lint_rule_id rule, int score)
{
    out->rule_id = rule;
    out->level = score >= HOLD_FROM ? LINT_QUARANTINE : LINT_NOTE;
    out->score = (size_t)score;
    out->rows = (struct strv){ 0 };
}

bool weigh_words(struct arena *arena, const struct signals *signals, const struct signals *earlier,
                 struct lint_finding *out)
{
    enum signal_id lead = leading(signals);
    struct signals all = *signals;
    borrow(&all, earlier);
    int score = score_of(&all);
    if (score < NOTE_FROM)
        return false;
    set_score(out, all.of[lead].weight ? kinds[lead].rule : LINT_ORDER, score);
    if (!all.of[lead].weight) {
        strv_add(arena, &out->rows, ROW_UNUSUAL_WORDS);
        return true;
    }
    strv_add(arena, &out->rows, all.of[lead].row);
    for (enum signal_id i = 0; i < SIGNAL_COUNT; i++)
        if (i != lead && all.of[i].weight)
            strv_add(arena, &out->rows, all.of[i].row);
    if (all.wording >= NOTE_FROM && out->score < LINT_SCORE_MAX)
        strv_add(arena, &out->rows, ROW_UNUSUAL_WORDS);
    if (all.place.weight && out->score < LINT_SCORE_MAX)
        strv_add(arena, &out->rows, all.place.row);
    return true;
}

bool weigh_hiding(struct arena *arena, const struct signals *signals, struct lint_finding *out)
{
    if (signals->hiding.weight < NOTE_FROM)
        return false;
    set_score(out, LINT_HIDDEN_TEXT, signals->hiding.weight);
    strv_add(arena, &out->rows, signals->hiding.row);
    return true;
}
