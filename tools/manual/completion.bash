# shellcheck shell=bash
# Bash completion for hpcsched's commands. It needs nothing from the bash-completion package.
#
# Each command's function, made from its option table, sets these and calls _hpcsched_complete:
#   options   the long options to offer        required  the options that take the next word
#   values    what each option's value may be  operands  the same for the operands
#   verbs     what may follow a first operand  permute   whether options may follow operands
# shellcheck disable=SC2154

# A controller that is away must not hold up the shell.
_hpcsched_ask() { timeout 2 "$@" 2>/dev/null; }

# _hpcsched_list KIND START: the candidates of one kind, one a line.
_hpcsched_list() {
  case $1 in
    @file) compgen -f -- "$2" ;;
    @folder) compgen -d -- "$2" ;;
    @command) compgen -c -- "$2" ;;
    @user) compgen -u -- "$2" ;;
    @group) compgen -g -- "$2" ;;
    @signal) compgen -A signal | sed -n 's/^SIG//p' ;;
    @job) _hpcsched_ask squeue --me --noheader --format=%F ;;
    @node) _hpcsched_ask sinfo --Node --noheader --format=%N ;;
    @partition) _hpcsched_ask sinfo --noheader --format=%R ;;
    @account) _hpcsched_ask sacctmgr -nP show account format=Account ;;
    @qos) _hpcsched_ask sacctmgr -nP show qos format=Name ;;
    @reservation)
      _hpcsched_ask scontrol --oneliner show reservation | sed -n 's/^ReservationName=\([^ ]*\).*/\1/p'
      ;;
    *) printf '%s\n' "$1" ;;
  esac
}

# _hpcsched_offer KINDS START: adds the candidates that begin with START, or with its last item.
_hpcsched_offer() {
  local kinds kind candidate start=${2##*,}
  local before=${2%"$start"}
  read -r -a kinds <<<"$1"
  for kind in "${kinds[@]}"; do
    local must_begin=$start
    if [[ $kind == @file || $kind == @folder || $kind == @command ]]; then
      compopt -o filenames 2>/dev/null
      must_begin='' # compgen has matched them, and knows about ~ and quotes.
    fi
    while IFS= read -r candidate; do
      if [[ $candidate == "$must_begin"* ]]; then COMPREPLY+=("$before$candidate"); fi
    done < <(_hpcsched_list "$kind" "$start")
  done
  if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}

# Sets `words` to those before the cursor and `current` to the last, with bash's cuts at = and : undone.
_hpcsched_split() {
  local index word rest=${COMP_LINE:0:COMP_POINT}
  rest=${rest#*"${COMP_WORDS[0]}"}
  for ((index = 1; index <= COMP_CWORD; index++)); do
    if [[ $rest == [[:space:]]* || ${#words[@]} == 0 ]]; then words+=(''); fi
    rest=${rest#"${rest%%[![:space:]]*}"}
    word=${rest:0:${#COMP_WORDS[index]}}
    words[-1]+=$word
    rest=${rest:${#word}}
  done
  current=${words[-1]}
  unset 'words[-1]'
}

_hpcsched_complete() {
  local words=() given=() current word pending='' closed=0
  COMPREPLY=()
  _hpcsched_split
  if [[ ${FUNCNAME[2]-} == _hpcsched_complete ]]; then
    words=("${words[@]:1}") # The subcommand.
  elif [[ ${words[0]-} =~ ^[a-z-]+$ ]] && declare -F "${FUNCNAME[1]}_${words[0]//-/_}" >/dev/null; then
    "${FUNCNAME[1]}_${words[0]//-/_}"
    return
  fi

  for word in "${words[@]}"; do
    if [[ $pending ]]; then
      pending=''
    elif [[ $word == : ]]; then
      given=() closed=0
    elif [[ $closed == 0 && $word == -- ]]; then
      closed=1
    elif [[ $closed == 0 && $word == -* ]]; then
      if [[ $required == *" $word "* ]]; then pending=$word; fi
    else
      given+=("$word")
      ((permute)) || closed=1
    fi
  done

  if [[ $pending ]]; then
    _hpcsched_offer "${values[$pending]-}" "$current"
  elif [[ $closed == 0 && $current == --*=* ]]; then
    _hpcsched_offer "${values[${current%%=*}]-}" "${current#*=}"
  elif [[ $closed == 0 && $current == -* ]]; then
    _hpcsched_offer "$options" "$current"
  elif ((${#verbs[@]} > 0)); then
    ((${#given[@]} != 0)) || _hpcsched_offer "${!verbs[*]}" "$current"
    ((${#given[@]} != 1)) || _hpcsched_offer "${verbs[${given[0]}]-}" "$current"
  elif [[ $permute == 0 && ${#given[@]} != 0 ]]; then
    _hpcsched_offer @file "$current"
  else
    _hpcsched_offer "$operands" "$current"
  fi
}
