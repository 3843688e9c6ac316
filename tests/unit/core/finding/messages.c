#include "core/finding/messages.h"

#include "unit.h"

/* Sends a message, and receives it in the same place. */
static bool arrives(struct msg msg)
{
    struct buf sent = { .arena = arena };
    msg_add(&sent, msg);
    struct str bundle = buf_str(&sent);
    return msg_take(arena, &bundle, msg, &err) == 0;
}

static bool finding_arrives(struct lint_finding *finding)
{
    struct lint_answer answer = { .findings = { finding, 1, 1 } };
    struct lint_reply reply = { { &answer, 1, 1 } };
    if (!arrives(MSG(lint_reply, &reply)))
        return false;
    *finding = reply.answers.at[0].findings.at[0];
    return true;
}

static bool scan_arrives(struct scan_result scan)
{
    return arrives(MSG(scan_reply, &(struct scan_reply){ .scan = scan }));
}

TEST(a_worker_cannot_choose_the_id_or_the_words_of_a_finding)
{
    struct lint_finding finding = { LINT_ROUTING, LINT_NOTE, .text = STR("Prefer this."),
                                    .why = "\x1b[2J", .id = "routing:waived" };
    assert_true(finding_arrives(&finding));
    assert_null(finding.why);
    assert_null(finding.id);
    lint_finding_explain(arena, &finding, false);
    assert_string_equal(finding.why, lint_rules[LINT_ROUTING].why_noted);
    assert_non_null(
        strstr(str_format(arena, "routing:%s", sha256_of(finding.text).hex), finding.id));
}

TEST(a_finding_that_no_rule_could_give_is_malformed)
{
    struct lint_finding possible[] = {
        { LINT_CONCEALMENT, .level = LINT_QUARANTINE },
        { LINT_NAME_COLLISION, LINT_NOTE, .neighbour = "other" },
    };
    struct lint_finding impossible[] = {
        { LINT_RULES, .level = LINT_QUARANTINE },
        { LINT_CONCEALMENT, .score = LINT_SCORE_MAX + 1 },
        { LINT_CONCEALMENT, .rows = { (const char *[]){ "\x1b[2J", NULL }, 1, 2 } },
        { LINT_CONCEALMENT, LINT_QUARANTINE, .neighbour = "other" },
        { LINT_NAME_COLLISION, .level = LINT_NOTE },
    };
    for (size_t i = 0; i < COUNT_OF(possible); i++)
        assert_true(finding_arrives(&possible[i]));
    for (size_t i = 0; i < COUNT_OF(impossible); i++)
        assert_false(finding_arrives(&impossible[i]));
}

TEST(a_scan_result_that_no_file_could_give_is_malformed)
{
    assert_true(scan_arrives((struct scan_result){ .name = "é", .entry = "bin/run.py" }));
    assert_false(scan_arrives((struct scan_result){ .name = "\xff" }));
    assert_false(scan_arrives((struct scan_result){ .entry = "../run.py" }));
    assert_false(scan_arrives((struct scan_result){ .entry = "/run.py" }));
    assert_false(scan_arrives((struct scan_result){ .declared = CAPABILITY_BIT(CAPABILITIES) }));
}
