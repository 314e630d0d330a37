# Completion of ptool for bash, on top of bash-completion. "ptool --complete" has the candidates.
# shellcheck shell=bash

# Sets plain to a word without its quotes, and quote to the one that is still open, if any.
# Sets replaced to the end of the word that readline will replace. Nothing is expanded.
_ptool_unquote() {
	local i character start=0 end=${#1} opened
	plain='' quote=''
	for ((i = 0; i < ${#1}; i++)); do
		character=${1:i:1}
		if [[ $character == "$quote" ]]; then
			quote=
		elif [[ ! $quote && $character == [\'\"] ]]; then
			quote=$character opened=$((i + 1))
		elif [[ $character == \\ && $quote != \' ]] && ((i + 1 == end)); then
			# Half an escape, as readline leaves where replies part. It would undo the next one.
			end=$i
		elif [[ $character == \\ && (! $quote || $quote${1:i+1:1} == \"[\"\\\$\`]) ]]; then
			((++i))
			plain+=${1:i:1}
		else
			plain+=$character
			[[ $quote || $COMP_WORDBREAKS != *"$character"* ]] || start=$((i + 1))
		fi
	done
	[[ ! $quote ]] || start=$opened
	replaced=${1:start:end-start}
}

# Makes rest safe to add to the line, within the quote that is open there.
_ptool_quote_rest() {
	local special
	case $quote in
	\') rest=${rest//\'/\'\\\'\'} ;;
	\")
		for special in \\ \" \$ \`; do rest=${rest//"$special"/"\\$special"}; done
		rest=${rest//!/\"\\!\"}
		;;
	*) printf -v rest %q "$rest" ;;
	esac
}

# Takes what is typed, and the candidates. Each reply is what readline has, and the rest of one.
_ptool_words() {
	local typed=$1 line rest is_whole=
	for line in "${@:2}"; do
		line=${line%%$'\t'*}
		rest=${line#"$typed"} rest=${rest% }
		[[ $line != *' ' ]] || is_whole=1
		[[ $rest != *[![:alnum:]_.,:=/-]* ]] || _ptool_quote_rest
		COMPREPLY+=("$replaced$rest")
	done
	[[ ! $is_whole && ${#COMPREPLY[@]} == 1 ]] || return 0
	compopt -o nospace
	# After a lone candidate readline closes the quote, but the word is to go on.
	[[ ! $quote ]] || COMPREPLY+=("${COMPREPLY[0]} ")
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

_ptool() {
	# shellcheck disable=SC2034 # _init_completion sets prev
	local cur prev words cword word plain quote replaced arguments=() answer kept
	_init_completion -n =:@ || return

	for word in "${words[@]:1}"; do
		_ptool_unquote "$word"
		arguments+=("$plain")
	done
	_ptool_unquote "$cur"
	arguments[cword - 1]=$plain
	mapfile -t answer < <("${words[0]/#\~/$HOME}" --complete $((cword - 1)) "${arguments[@]}" 2>/dev/null)

	case ${answer[0]-} in
	words) _ptool_words "${answer[@]:1}" ;;
	command) _ptool_command $((answer[1] + 1)) ;;
	files | binaries)
		[[ ${answer[0]} == files ]] || compopt -o nospace
		kept=${plain%"${answer[1]}"}
		cur=${cur#"$kept"}
		# _filedir of bash-completion 2.11 would evaluate such a word.
		[[ $cur != \'\$* ]] || return
		_filedir
		[[ $quote || $replaced != *"$cur" ]] || COMPREPLY=("${COMPREPLY[@]/#/${replaced%"$cur"}}")
		;;
	esac
}

complete -F _ptool ptool
