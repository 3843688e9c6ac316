# Asks pinlatch itself: see `pinlatch complete --help`.

function __pinlatch_complete
    set -l words (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l typed (commandline -ct)
    set -l lines ($words[1] complete -- $words[2..] "$typed" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")

    switch "$lines[1]"
        case files
            __fish_complete_path "$value"
        case folders
            __fish_complete_directories "$value"
        case programs
            __fish_complete_command
        case '*'
            string join -- \n $lines[2..]
    end | string replace -r -- '^' "$flag"
end

complete --command pinlatch --no-files --arguments '(__pinlatch_complete)'
