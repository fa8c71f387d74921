# shellcheck shell=bash
# Completion for zeleak. The commands and flags come from its own help.

_zeleak() {
  local zeleak=$1 word=$2 command=${COMP_WORDS[1]} previous=$3 choices
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$zeleak" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
  elif [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
    [[ $previous == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return 0
  elif [[ $word == -* ]]; then
    choices=$("$zeleak" "$command" --help 2>/dev/null | sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p')
  elif [[ $previous == --pid || $command == watch ]]; then
    choices=$(grep -ls libzeleak.so /proc/[0-9]*/maps | cut -d/ -f3)
  fi
  # With no choices, bash offers file names.
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _zeleak zeleak
