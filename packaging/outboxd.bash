# Bash completion for outboxd. Commands and options come from the program's own --help.

_outboxd() {
    local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words=
    COMPREPLY=()

    if [[ $previous == -c || $previous == --config ]]; then
        compopt -o default 2>/dev/null
    elif ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help 2>/dev/null |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
    elif [[ $current == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null |
            sed -nE 's/^ +(-[a-zA-Z], )?(--[a-z-]+).*/\2/p')
    elif [[ $previous == --state ]]; then
        words="scheduled ready blocked sending retrying finishing dead"
    elif [[ $previous == grant ]]; then
        words="app operator relay"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _outboxd outboxd
