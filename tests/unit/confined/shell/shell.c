#include "confined/scan/seen.h"

#define assert_shell(text, capability, expected) assert_seen("a.sh", text, capability, expected)

TEST(any_external_program_is_exec)
{
    assert_clean("a.sh", "set -e\nf() { echo \"curl $1\" >&2; }\nf x 2>/dev/null # wget\n"
                         "command -v curl >/dev/null\n");
    assert_shell("a=$(/bin/date)\nexec sort\n\"$1\"", EXEC, "1 date; 2 sort; 3 \"$1\"");
}

TEST(a_subcommand_decides_whether_a_program_uses_the_network)
{
    assert_shell("git log\ngit stash push\ngit -C d fetch\ngit remote -v\ngit remote update",
                 NETWORK, "3 git fetch; 5 git remote");
    assert_shell("npm run build\nnpm ci\npip3 list\npython3 -m pip install a\ngh --version",
                 NETWORK, "2 npm; 4 pip");
    assert_shell("rsync -a a b\nrsync -a a host:b\ncat </dev/tcp/h/80", NETWORK,
                 "2 rsync; 3 /dev/tcp");
}

TEST(a_program_is_found_behind_wrappers_and_variables)
{
    assert_shell("sudo -u a env A=1 timeout 5 curl u", NETWORK, "1 curl");
    assert_shell("c=(ssh -q)\n\"${c[@]}\" h\nG=${G:-gh}\n$G api", NETWORK, "2 ssh; 4 gh");
    assert_shell("retry() { shift; \"$@\"; }\nneed() { type \"$1\"; }\nretry 3 wget u\nneed curl x",
                 NETWORK, "3 wget");
    assert_shell("c'u'\\rl u", NETWORK, "1 curl");
}

TEST(code_within_shell_is_scanned_at_its_own_line)
{
    assert_shell("python3 - <<'E'\nimport socket\nsocket.socket()\nE\n", NETWORK,
                 "3 socket.socket");
    assert_shell("\nnode -e \"\nfetch('$u')\"", NETWORK, "3 fetch");
    assert_shell("bash -c 'curl u'", NETWORK, "1 curl");
    assert_shell("cat <<E\ncurl u\nE\npython3 a.py <<E\nimport socket; socket.socket()\nE\n",
                 NETWORK, "");
}

TEST(shell_that_runs_what_it_computes_is_dynamic)
{
    assert_shell("eval \"$1\"\nbase64 -d a | sh\nsh -c \"$1\"\nls | python3 a.py", DYNAMIC,
                 "1 eval; 2 code from a pipe; 3 sh");
}

TEST(shell_reads_from_the_environment_what_it_has_not_set)
{
    assert_shell("A=1\nB=${B:-2}\nread -r C\necho $A $B $C $1 $PWD $lower\necho \"$D\"", ENV,
                 "2 B; 5 D");
}

TEST(shell_redirections_and_file_tools_are_filesystem)
{
    assert_shell("echo a >out\ncp a b\n[ -f a ]\ncat <<E\nE\n", FILESYSTEM,
                 "1 >out; 2 cp; 3 a test of a file");
}

TEST(a_filter_is_filesystem_only_when_given_a_file)
{
    assert_shell("jq . \"$1\"\ngrep -e a -e b f\nsed -n 1p f\nawk -f p\nhead -n 3 f\nwc -l \"$@\"",
                 FILESYSTEM, "1 jq; 2 grep; 3 sed; 4 awk; 5 head; 6 wc");
    assert_shell("tail -1c f\nsed -ne p f\ngrep 2>&1 a f", FILESYSTEM, "1 tail; 2 sed; 3 grep");
    assert_shell(
        "a | jq -r --arg k \"$v\" .x | grep -A 2 b | sed -e s/a/b/ -e 1d | awk -F , '{}'\n"
        "a | head -n 3 | sort -k 2 | cut -d , -f 1 | cut -d' ' -f2 | base64 -w 0 | wc -w -\n"
        "grep -q a <<<\"$b\"; jq -n '$ARGS' --args a b",
        FILESYSTEM, "");
}

TEST(git_works_on_files)
{
    assert_shell("git log\ngit --version\ngit ls-remote u\ngit -C d push", FILESYSTEM,
                 "1 git; 4 git");
}
