#compdef ptool
# Completion of ptool for zsh. Subcommands and options come from "ptool --help", and functions from
# "ptool list".

_ptool_subcommands() {
	local -a lines=(${(M)${(f)"$($ptool --help)"}:#  [a-z]*})
	lines=(${${lines#  }/ ##/:})
	_describe subcommand lines
}

_ptool_functions() {
	local -a names expl
	local binary
	if [[ $PREFIX == *:* ]]; then
		binary=${(Q)PREFIX%%:*}:
		compset -P 1 '*:'
	elif [[ $PREFIX == */* ]]; then
		_files -S :
		return
	fi
	names=(${${${(f)"$($ptool list -- "$binary${(Q)PREFIX}*" 2>/dev/null)"}%% *}#$binary})
	# The user of "sudo ptool" may not read tracefs, but sees the names in kallsyms.
	[[ -n $names || -n $binary ]] || $ptool list schedule &>/dev/null ||
		names=($(awk -v start=$PREFIX '$2 ~ /[tT]/ && index($3, start) == 1 { print $3 }' \
			/proc/kallsyms 2>/dev/null))
	_wanted functions expl function compadd -a names
}

_ptool_tracepoints() {
	local -a names=(${(f)"$($ptool list --events 2>/dev/null)"}) expl
	compset -P '*,'
	_wanted tracepoints expl tracepoint compadd -a names
}

_ptool_processes() {
	if [[ $PREFIX == [^0-9]* ]]; then
		compadd "$@" -- ${(fu)"$(cat /proc/<->/comm 2>/dev/null)"}
	else
		_pids "$@"
	fi
}

# Sets action to what completes a value, by what --help calls it.
_ptool_action() {
	local formats=${${${help//[[:space:]]/}#*inFORMAT\(}%%\)*}
	case $1 in
	FUNC* | GLOB) action=_ptool_functions ;;
	BEGIN,END) action=_ptool_tracepoints ;;
	FILE | PATH) action=_files ;;
	PIDS) action='_sequence _ptool_processes' ;;
	FORMAT) action="(${formats//,/ })" ;;
	*\|*) action="(${1//\|/ })" ;;
	*) action=' ' ;;
	esac
}

_ptool() {
	local ptool=${~words[1]} subcommand=trace help line name value text action
	local -a specs match mbegin mend

	if [[ $PREFIX != -* && ($CURRENT == 2 || $words[2] == help) ]]; then
		_ptool_subcommands
		return
	fi
	if [[ $words[2] != -* ]] && help=$($ptool help $words[2] 2>/dev/null); then
		subcommand=$words[2]
		shift words
		((CURRENT--))
	else
		help=$($ptool help trace)
	fi

	# "  -m, --one=SIZE, --other=SIZE   what it does", once wrapped lines are joined.
	for line in ${(f)help//$'\n' (#c7,)/ }; do
		[[ $line == (#b)'  '(-?,|   )' '((--[^ ]##, )#--[^ ]##)' '#(*) ]] || continue
		text=${match[4]//(#m)[][:\\]/\\$MATCH}
		value=${${match[2]##*=}%\]}
		_ptool_action $value
		for name in ${match[1]//[, ]} ${(s:, :)match[2]}; do
			case $name:$match[2] in
			--*\[=*:*) specs+="*${name%%\[*}=-[$text]::${(L)value}:$action" ;;
			--*=*:*) specs+="*${name%%=*}=[$text]:${(L)value}:$action" ;;
			-?:*=*) specs+="*$name+[$text]:${(L)value}:$action" ;;
			*) specs+="*${name}[$text]" ;;
			esac
		done
	done
	if [[ $subcommand == list ]]; then
		specs+='*:function:_ptool_functions'
	elif [[ $help == *COMMAND...* ]]; then
		specs+=('(-)1:command:_command_names -e' '*::argument:_normal')
	else
		specs+='*:file:_files'
	fi
	_arguments -s -S $specs
}

_ptool "$@"
