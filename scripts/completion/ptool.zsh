#compdef ptool
# Completion of ptool for zsh. "ptool --complete" has the candidates.

# Takes the start of the word that stays, and the candidates.
_ptool_words() {
	local kept=$1 line name
	local -a whole open
	for line in ${@:2}; do
		name=${line%%$'\t'*}
		# _describe wants NAME:DESCRIPTION.
		line=${${name% }//(#m)[\\:]/\\$MATCH}${${line#$name}/$'\t'/:}
		if [[ $name == *' ' ]]; then whole+=($line); else open+=($line); fi
	done
	_describe value whole -p "$kept" -- open -p "$kept" -S ''
}

_ptool() {
	local plain kept MATCH MBEGIN MEND
	local -a arguments=("${(@Q)words[2,-1]}") answer

	# Within a quote that opens the word, PREFIX is as it was typed.
	case $QIPREFIX in
	*\') plain=$PREFIX ;;
	*\") plain=${(Q):-\"$PREFIX\"} ;;
	*) plain=${(Q)PREFIX} ;;
	esac
	arguments[CURRENT-1]=$plain
	answer=("${(@f)$(${~words[1]} --complete $((CURRENT - 2)) "${(@)arguments}" 2>/dev/null)}")
	if [[ $answer[1] == command ]]; then
		shift $((answer[2] + 1)) words
		((CURRENT -= answer[2] + 1))
		_normal
		return
	fi

	# What stays is set aside as it was typed, unless the rest has quotes in it.
	if [[ $PREFIX == *$answer[2] ]]; then
		IPREFIX+=${PREFIX%$answer[2]} PREFIX=$answer[2]
	else
		kept=${plain%$answer[2]}
	fi
	case $answer[1] in
	words) _ptool_words "$kept" "${(@)answer[3,-1]}" ;;
	files) compset -p $#kept; _files ;;
	binaries) compset -p $#kept; _files -S : ;;
	esac
}

_ptool "$@"
