#compdef sandproof sandcell
# Offers what the completion for bash does.

local script=${functions_source[_sandproof]:A:h}/../../bash-completion/completions/sandproof
local -a choices
choices=(${(f)"$(bash -c 'source "$1"; COMP_CWORD=$2; COMP_WORDS=("${@:3}"); _sandproof
  printf "%s\n" "${COMPREPLY[@]}"' bash $script $((CURRENT - 1)) "${(@Q)words[1,CURRENT]}")"})
compadd -a choices || _files
