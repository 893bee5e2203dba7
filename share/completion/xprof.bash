# shellcheck shell=bash
# Completion of xprof for bash, with bash-completion. commands/xprof/complete.c describes the answer.

# Completes the command that follows the first $1 of `words`. COMP_WORDS is split more finely.
_xprof_command() {
	local before offset=0
	printf -v before %s "${words[@]:0:$1}"
	while [[ $before && $offset -lt $COMP_CWORD ]]; do
		before=${before#"${COMP_WORDS[offset++]}"}
	done
	_command_offset "$offset"
}

_xprof() {
	# shellcheck disable=SC2034 # _init_completion sets prev
	local cur prev words cword answer settled word i kept='' separators=${COMP_WORDBREAKS//[^=:]/}
	_init_completion -n =: || return
	mapfile -t answer < <("${words[0]/#\~\//$HOME/}" complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
	if [[ ${answer[0]-} = command ]]; then
		_xprof_command $((answer[1] + 1))
		return
	fi

	# Readline replaces only what follows the last of its separators.
	[[ -z $separators ]] || kept=${cur%"${cur##*["$separators"]}"}
	settled=${answer[1]-}
	cur=${cur#"$settled"}
	case ${answer[0]-} in
	files) _filedir ;;
	directories) _filedir -d ;;
	processes) _pids ;;
	groups) mapfile -t COMPREPLY < <(compgen -g -- "$cur") ;;
	esac
	for word in "${answer[@]:2}"; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("${word%%$'\t'*}")
	done
	for i in "${!COMPREPLY[@]}"; do
		word=$settled${COMPREPLY[i]}
		COMPREPLY[i]=${word#"$kept"}
	done
}

complete -F _xprof xprof
