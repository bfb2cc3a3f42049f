#!/usr/bin/env bash
# Completion for sandproof and sandcell. It reads each program's own help, so it never lags behind.

_sandproof_commands() {
  sed -nE 's/^  ([a-z]+)  .*/\1/p; s/^(Usage:)? +sandcell ([a-z]+).*/\2/p' <<<"$1"
}

_sandproof_backends() {
  local file
  for file in "$(dirname "$(readlink -f "$(command -v "$1")")")"/../share/sandproof/backends/*.toml; do
    basename "$file" .toml
  done
}

_sandproof() {
  local program=${COMP_WORDS[0]} typed=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local help word choices="" commands=()
  help=$("$program" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -- ]] || return 0
    if _sandproof_commands "$help" | grep -qxF -- "$word"; then
      commands+=("$word")
      help=$("$program" "${commands[@]}" --help 2>/dev/null)
    fi
  done

  case $before in
  --suite) choices=$("$program" list 2>/dev/null | cut -d. -f1 | uniq) ;;
  --check | explain) choices=$("$program" list 2>/dev/null | cut -d' ' -f1) ;;
  --backend | conform) choices=$(_sandproof_backends "$program") ;;
  *)
    if [[ $typed == -* ]]; then
      choices=$(grep -oE -- '--[a-z][a-z-]*' <<<"$help" | sort -u)
    elif [[ $program != *sandcell || ${#commands[@]} == 0 ]]; then
      choices=$(_sandproof_commands "$help")
    fi
    ;;
  esac
  COMPREPLY=()
  while read -r word; do
    [[ -z $word || $word != "$typed"* ]] || COMPREPLY+=("$word")
  done <<<"$choices"
}

complete -o default -F _sandproof sandproof sandcell
