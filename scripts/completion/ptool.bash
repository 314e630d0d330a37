# Completion of ptool for bash, on top of bash-completion. Subcommands and options come from
# "ptool --help", and functions from "ptool list".
# shellcheck shell=bash

# Offers each line of stdin that starts with the word. compgen -W would expand them.
_ptool_offer() {
	local line
	while IFS= read -r line; do
		[[ $line != "$cur"* ]] || COMPREPLY+=("$line")
	done
}

_ptool_functions() {
	local binary=
	if [[ $cur == *:* ]]; then
		binary=${cur%%:*}:
	elif [[ $cur == */* ]]; then
		compopt -o nospace
		_filedir
		return
	fi
	_ptool_offer < <("$ptool" list -- "$cur*" 2>/dev/null | cut -d' ' -f1 |
		while IFS= read -r name; do printf '%s\n' "$binary${name#"$binary"}"; done)
	# The user of "sudo ptool" may not read tracefs, but sees the names in kallsyms.
	[[ ${COMPREPLY[*]} || $binary ]] || "$ptool" list schedule &>/dev/null || _ptool_offer < <(
		awk -v start="$cur" '$2 ~ /[tT]/ && index($3, start) == 1 { print $3 }' \
			/proc/kallsyms 2>/dev/null
	)
}

# The value of an option, by what --help calls it.
_ptool_value() {
	local before=
	if [[ $1 == *S || $1 == *,* ]] && [[ $cur == *,* ]]; then
		before=${cur%,*}, cur=${cur##*,}
	fi
	case $1 in
	FUNC* | GLOB) _ptool_functions ;;
	BEGIN,END) _ptool_offer < <("$ptool" list --events 2>/dev/null) ;;
	FILE | PATH) _filedir ;;
	PIDS) if [[ $cur == [!0-9]* ]]; then _ptool_offer < <(sort -u /proc/[0-9]*/comm 2>/dev/null); else _pids; fi ;;
	FORMAT) _ptool_offer < <(tr -d ' \n' <<<"$help" | sed -n 's/.*inFORMAT(\([^)]*\)).*/\1,/p' | tr , '\n') ;;
	*'|'*) _ptool_offer <<<"${1//|/$'\n'}" ;;
	esac
	COMPREPLY=("${COMPREPLY[@]/#/$before}")
	__ltrim_colon_completions "$before$cur"
}

_ptool() {
	# shellcheck disable=SC2034 # _init_completion sets prev
	local cur prev words cword
	_init_completion -n =: || return
	local ptool=${words[0]/#\~/$HOME} subcommand=trace i=1 help line
	local pattern='^ {2}(-[[:alnum:]], | {4})(--[^ ].*)' name
	local -A values=()

	if [[ $cur != -* ]] && [[ $cword == 1 || ${words[1]} == help ]]; then
		_ptool_offer < <("$ptool" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
		return
	fi
	if help=$("$ptool" help "${words[1]}" 2>/dev/null) && [[ ${words[1]} != -* ]]; then
		subcommand=${words[1]} i=2
	else
		help=$("$ptool" help trace)
	fi

	# "  -m, --one=SIZE, --other=SIZE   what it does"
	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		local short=${BASH_REMATCH[1]//[, ]/} long=${BASH_REMATCH[2]%%  *} value=
		[[ $long != *=* ]] || value=${long#*=} value=${value%% *} value=${value%[],]}
		for name in $short ${long//[\[\]]/}; do
			[[ $name == -* ]] || break
			values[${name%%[=,]*}]=$value
		done
	done <<<"$help"

	for (( ; i < cword; i++)); do
		if [[ ${words[i]} == -?* && ${words[i]} != -- ]]; then
			name=${words[i]}
			[[ ${values[$name]-} && $help != *"${name}[="* ]] || continue
			((++i == cword)) || continue
			_ptool_value "${values[$name]}"
			return
		elif [[ $help == *COMMAND...* ]]; then
			[[ ${words[i]} != -- ]] || ((i++))
			_ptool_command "$i"
			return
		fi
	done
	if [[ $cur == --*=* ]]; then
		name=${cur%%=*} cur=${cur#*=}
		_ptool_value "${values[$name]-}"
	elif [[ $cur == -* ]]; then
		_ptool_offer < <(printf '%s\n' "${!values[@]}")
	elif [[ $subcommand == list ]]; then
		_ptool_value GLOB
	elif [[ $help == *COMMAND...* ]]; then
		_ptool_command "$cword"
	else
		_filedir
	fi
}

# Hands over to the completion of the command at words[$1]. COMP_WORDS is also split at = and :.
_ptool_command() {
	local before offset=0 seen=
	printf -v before %s "${words[@]:0:$1}"
	while [[ $seen != "$before" ]] && ((offset < COMP_CWORD)); do
		seen+=${COMP_WORDS[offset++]}
	done
	_command_offset "$offset"
}

complete -F _ptool ptool
