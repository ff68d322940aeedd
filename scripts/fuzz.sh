#!/bin/sh
# Runs each fuzz target for the time in $1, since go test fuzzes only one at a time.
set -eu

listing=$(go test -list '^Fuzz' ./...) || { echo "$listing" >&2; exit 1; }
targets=
echo "$listing" | while read -r word package _; do
	case $word in
	Fuzz*) targets="$targets $word" ;;
	ok)
		for target in $targets; do
			echo "$package $target"
			go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
		done
		targets=
		;;
	esac
done
