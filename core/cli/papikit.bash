# shellcheck shell=bash
# Bash completion for papikit and papiex.

_papikit_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_papikit_run_flags() {
    local current=$1 previous=$2 start=$3 i
    for ((i = start; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        -[eLfpo] | --event | --json | --csv | --repeat | --pid | --interval) ((i++)) ;;
        -*) ;;
        *) return ;; # The rest is the measured program's.
        esac
    done
    case $previous in
    -e | -L | --event)
        local head=${current%"${current##*,}"} last=${current##*,}
        local names
        names=$(papikit list 2>/dev/null | cut -d' ' -f1)
        _papikit_offer -P "$head" -W "$names" -- "${last^^}"
        ((${#COMPREPLY[@]})) || _papikit_offer -P "$head" -W "$names" -- "$last"
        ;;
    -f) _papikit_offer -d -- "$current" ;;
    -p | -o | --json | --csv | --repeat | --pid | --interval) ;;
    *)
        if [[ $current == -* ]]; then
            _papikit_offer -W '-e -a -m -U -K -l -L -i -f -p -o -n -w -q -r -x -s -M -V -d --help
                --json --csv --per-thread --repeat --simulate --caches --clock --pid --test --no-summary --no-derived
                --hotspots --descendants --skip-unavailable-events --no-scientific --interval
                --csv-output --no-mpi-gather' -- "$current"
        else
            _papikit_offer -c -- "$current"
        fi
        ;;
    esac
}

_papikit() {
    local current=$2 previous=$3 flags
    COMPREPLY=()
    if [[ ${1##*/} == papiex ]]; then
        _papikit_run_flags "$current" "$previous" 1
        return
    fi
    if ((COMP_CWORD == 1)); then
        _papikit_offer -W 'stat list doctor report compare bench --help --version' -- "$current"
        return
    fi
    case ${COMP_WORDS[1]} in
    stat) _papikit_run_flags "$current" "$previous" 2 ;;
    list) flags='--all --simulate --json' ;;
    doctor) flags='--verify --simulate --json' ;;
    report) flags='--html --json --csv --folded --callgrind --lines' ;;
    bench) flags='-e --save --compare --fail-over --allow-inconclusive --accept --json --markdown --html' ;;
    compare) flags='--fail-over --allow-inconclusive --accept --without-gc --confidence --format --json --markdown --html' ;;
    esac
    if [[ -n ${flags:-} && $current == -* ]]; then _papikit_offer -W "$flags --help" -- "$current"; fi
}

complete -o default -F _papikit papikit papiex
