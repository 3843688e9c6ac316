/* The shared tables, as both of their consumers read them. */
#include "confined/shell/programs.h"

#include "confined/scan/seen.h"
#include "confined/shell/shell.h"

static bool has_effect(const char *command, enum effect_kind kind, const char *what)
{
    struct shell_request request = { str_of(command), "/p", .project = "/p" };
    struct shell_effects effects;
    assert_true(shell_follow(arena, &request, &effects));
    EACH(effect, effects.list)
        if (effect->kind == kind && strcmp(effect->what, what) == 0)
            return true;
    return false;
}

static void assert_both_see_through(const char *before, const char *after)
{
    const char *fetch = str_format(arena, "%s curl u%s", before, after);
    const char *approve = str_format(arena, "%s pinlatch approve x%s", before, after);
    if (!strstr(seen("a.sh", fetch, CAPABILITY_NETWORK), "1 curl"))
        fail_msg("the scan misses: %s", fetch);
    if (!has_effect(approve, EFFECT_DECIDE, "approve"))
        fail_msg("the hook misses: %s", approve);
}

/* `start` is the wrapper's name, and its verb if it needs one. */
static void assert_wraps(const struct wrapper *row, const char *start)
{
    bool runs_operands = row->operands != SIZE_MAX;
    const char *own = row->operands ? " own" : "";
    if (runs_operands)
        assert_both_see_through(str_format(arena, "/bin/%s%s", start, own), "");
    for (struct str rest = str_of(row->options), option; str_next(&rest, ' ', &option);) {
        bool is_glued = str_ends(option, "?");
        const char *name = str_dup(arena, str_head(option, option.len - is_glued));
        const char *glue = name[1] == '-' ? "=" : "";
        if (row->code && word_in(option, row->code)) {
            assert_both_see_through(str_format(arena, "%s own %s '", start, name), "'");
        } else if (runs_operands) {
            assert_both_see_through(str_format(arena, "%s %s%sv%s", start, name, glue, own), "");
            assert_both_see_through(
                str_format(arena, "%s %s %s%s", start, name, is_glued ? "" : "v", own), "");
        }
    }
}

TEST(the_scan_and_the_hook_see_through_every_wrapper)
{
    for (const struct wrapper *row = wrappers; row->names; row++) {
        for (struct str names = str_of(row->names), name; str_next(&names, ' ', &name);) {
            if (!row->verbs)
                assert_wraps(row, str_dup(arena, name));
            for (struct str verbs = str_of(row->verbs), verb; str_next(&verbs, ' ', &verb);)
                assert_wraps(row, str_format(arena, "%.*s %.*s", STR_ARG(name), STR_ARG(verb)));
        }
    }
}

TEST(the_scan_and_the_hook_see_the_other_ways_to_pass_a_command_on)
{
    assert_both_see_through("find . -exec", " {} +");
    assert_both_see_through("python3.12 -um", "");
    assert_both_see_through("eval sudo -Eu me", "");
    assert_both_see_through("trap '", "' EXIT");
    assert_both_see_through("bash -oc pipefail '", "'");
    assert_both_see_through("sh -s one <<<'", "'");
    assert_both_see_through("nice 2>/dev/null", "");
    assert_both_see_through("timeout --sig KILL 5", "");
    assert_both_see_through("S=\"\"; $S", "");
}

TEST(a_program_that_is_only_named_is_not_run)
{
    for (const char *const *before = WORDS("command -v", "npm view", "find . -name", "flock", "su");
         *before; before++) {
        const char *fetch = str_format(arena, "%s curl u", *before);
        assert_null(strstr(seen("a.sh", fetch, CAPABILITY_NETWORK), "curl"));
        assert_false(has_effect(str_format(arena, "%s pinlatch approve", *before), EFFECT_DECIDE,
                                "approve"));
    }
}

TEST(the_scan_and_the_hook_know_every_interpreter)
{
    for (const struct interpreter *row = interpreters; row->names; row++) {
        for (struct str names = str_of(row->names), name; str_next(&names, ' ', &name);) {
            const char *command = str_format(arena, "cat f | %.*s", STR_ARG(name));
            assert_seen("a.sh", command, DYNAMIC, "1 code from a pipe");
            assert_true(has_effect(command, EFFECT_RUN, "/p/f"));
            assert_true(shell_runs_anything(name));
        }
    }
    assert_true(shell_runs_anything(STR("flock")));
    assert_false(shell_runs_anything(STR("npm")));
}

TEST(too_many_wrappers_are_no_way_to_hide_a_program)
{
    struct buf command = { .arena = arena };
    struct shell_effects effects;
    for (size_t i = 0; i < 63; i++)
        buf_puts(&command, "env ");
    assert_both_see_through(buf_str(&command).ptr, "");
    buf_puts(&command, "env curl u");
    assert_seen("a.sh", buf_str(&command).ptr, UNSCANNED, "1 code nested too deeply");
    struct shell_request request = { buf_str(&command), "/p", .project = "/p" };
    assert_false(shell_follow(arena, &request, &effects));
}

TEST(an_edit_in_place_is_told_from_a_read)
{
    static const struct {
        const char *reads, *writes;
    } pairs[] = {
        { "yq --indent 2 . f", "yq --indent 2 --in-place . f" },
        { "yq --input-format json . f", "yq --inplace . f" },
        { "yq -oini . f", "yq -Pi . f" },
        { "yq -y --indentless . f", "yq -I2 . f -iy" },
        { "ruby -rdigest -e 1 f", "ruby -r digest -pi -e 1 f" },
        { "ruby -Eascii -pe 1 f", "ruby -E ascii -pi -e 1 f" },
        { "ruby -W:no-experimental -pe 1 f", "ruby -W0pi -e 1 f" },
        { "ruby -Fi -ane 1 f", "ruby -ni.bak -e 1 f" },
        { "ruby tool.rb -i f", "ruby -pe 1 -i f" },
        { "perl -mstrict -ne print f", "perl -Mstrict -ni.bak -e print f" },
        { "perl -Ci -pe 1 f", "perl -CSD -pi -e 1 f" },
        { "perl -eprint f", "perl -0777pi -e 1 f" },
        { "perl -Fi -ne print f", "perl -I lib -wl012pi -e 1 f" },
        { "perl tool.pl --input f", "perl $FLAGS -i -pe 1 f" },
        { "sed -eiabc f", "sed -nsEzi p f" },
        { "sed -e -i f", "sed s/a/b/ f -i" },
        { "sed -n -- p f -i", "sed --in-pl=.old s/a/b/ f" },
        { "sed -i -f f other", "sed --i s/a/b/ f" },
        { "gawk -i join 1 f", "gawk -i inplace 1 f" },
        { "awk -Fi 1 f", "awk -iinplace 1 f" },
        { "awk -vi=1 1 f", "gawk --inc=inplace.awk 1 f" },
        { "gawk --include join 1 f", "gawk -i \"$LIBRARY\" 1 f" },
        { "sort -ro other f", "sort -rof other" },
        { "curl -Tf -o other u", "curl -Ago -sSo f u" },
        { "wget -qO- f", "wget --output-doc f u" },
        { "dd if=f of=other", "dd if=other of=f" },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (has_effect(pairs[i].reads, EFFECT_WRITE, "/p/f"))
            fail_msg("taken for a write: %s", pairs[i].reads);
        if (!has_effect(pairs[i].writes, EFFECT_WRITE, "/p/f"))
            fail_msg("taken for a read: %s", pairs[i].writes);
    }
}
