#compdef perf
# zsh completion for perf. perf itself says what fits; see 'perf help help'.

local perf=${~words[1]} kind number expl
local -a offers

offers=(${(f)"$($perf --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
kind=${offers[1]% *} number=${offers[1]#* }
[[ $kind = command ]] || compset -p ${number:-0}

case $kind in
words)
	offers=(${${offers[2,-1]}/$'\t'/:})
	_describe 'command or option' offers
	;;
command)
	compset -n $((CURRENT + 1 - number))
	_normal
	;;
events)
	offers=($($perf list --raw-dump 2>/dev/null))
	_wanted events expl event compadd -a offers
	;;
files) _files ;;
folders) _files -/ ;;
pids) _pids ;;
users) _users ;;
*) return 1 ;;
esac
