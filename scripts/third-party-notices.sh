#!/bin/sh
# Prints the licences and notices of Go and of each module that the binary for GOOS and GOARCH links.
set -eu

# show prints the files of one component, and fails if it has none.
show() {
	files=$(find "$2" -maxdepth "$3" -type f ! -name '*.go' ! -path '*/testdata/*' \
		\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) | sort)
	[ -n "$files" ] || { echo "$1 has no licence file in $2" >&2; exit 1; }
	echo "$files" | while read -r file; do
		printf '\n======== %s: %s\n\n' "$1" "${file#"$2"/}"
		cat "$file"
	done
}

modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/rocketlet)
echo "The rocketlet binary contains the following software."
show "$(go env GOVERSION)" "$(go env GOROOT)" 1
echo "$modules" | sort -u | while read -r module folder; do
	show "$module" "$folder" 9
done
