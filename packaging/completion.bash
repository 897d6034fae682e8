# shellcheck shell=bash
# bash completion for perf, on top of bash-completion. perf itself says what fits; see 'perf help help'.

_perf_complete() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword kind number offers perf=${1/#\~\//$HOME/}
	_init_completion -n '=:' || return
	{
		read -r kind number
		offers=$(cut -f 1)
	} < <("$perf" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)

	if [ "$kind" = command ]; then
		# bash-completion counts words as bash split them, at colons and equals signs too.
		local first=$COMP_CWORD rest
		rest=$(printf %s "${words[@]:cword+1-number:number}")
		while rest=${rest%"${COMP_WORDS[first]}"} && [ -n "$rest" ] && ((first > 1)); do
			((first--))
		done
		_command_offset "$first"
		return
	fi

	local typed=$cur lead=${cur:0:number}
	cur=${cur:number}
	case $kind in
	files) _filedir ;;
	folders) _filedir -d ;;
	events) offers=$("$perf" list --raw-dump 2>/dev/null) ;;
	pids) offers=$(cd /proc && compgen -G '[0-9]*') ;;
	users) offers=$(compgen -u) ;;
	esac
	# Not compgen -W, which would expand what is offered.
	local offer all
	read -r -d '' -a all <<<"$offers"
	for offer in "${all[@]}"; do
		[[ $offer != "$cur"* ]] || COMPREPLY+=("$offer")
	done

	# bash replaces only what follows the last of its word breaks.
	local breaks=${COMP_WORDBREAKS//[^=:]/} kept=
	[[ -z $breaks || $typed != *[$breaks]* ]] || kept=${typed%"${typed##*["$breaks"]}"}
	COMPREPLY=("${COMPREPLY[@]/#/"$lead"}")
	COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

complete -F _perf_complete perf
