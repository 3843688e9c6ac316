#compdef pinlatch
# Asks pinlatch itself: see `pinlatch complete --help`.

local -a before lines
before=("${(@Q)words[1,CURRENT-1]}")
before=("${(@)before/#\~\//$HOME/}")
lines=("${(@f)$("$before[1]" complete -- "${(@)before[2,-1]}" "$PREFIX" 2>/dev/null)}")
compset -P 1 '--*='

case $lines[1] in
files) _files ;;
folders) _files -/ ;;
programs) _command_names -e ;;
*)
    lines=("${(@)lines[2,-1]/$'\t'/:}")
    _describe argument lines
    ;;
esac
