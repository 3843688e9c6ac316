# shellcheck shell=bash
# Asks pinlatch itself: see `pinlatch complete --help`.

_pinlatch() {
    local words=() lines word rest=${COMP_LINE:0:COMP_POINT} typed=$2

    # Bash also splits at = and :, so join the pieces that have no space between them.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ $rest == [[:space:]]* || ${#words[@]} == 0 ]]; then
            words+=("$word")
        else
            words[-1]+=$word
        fi
        rest=${rest#*"$word"}
    done
    words=("${words[@]/#\~\//$HOME/}")
    mapfile -t lines < <("${words[0]}" complete -- "${words[@]:1}" 2>/dev/null)

    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        ;;
    *)
        for word in "${lines[@]:1}"; do
            if [[ $word == "$typed"* ]]; then COMPREPLY+=("${word%%$'\t'*}"); fi
        done
        ;;
    esac
}

complete -F _pinlatch pinlatch
