#!/bin/sh
# Builds the release in dist/: an archive for each platform, the JUnit extension, and their checksums.
# PLATFORMS="linux-amd64" builds fewer.
set -eu
cd "$(dirname "$0")/.."

# COPYFILE_DISABLE keeps macOS's tar from adding ._ files.
export CGO_ENABLED=0 COPYFILE_DISABLE=1
version=$(sed -n 's/^const release = "\(.*\)"/\1/p' cmd/rocketlet/version.go)
platforms=${PLATFORMS:-linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64}

for program in git go zip mvn; do
	command -v $program >/dev/null || { echo "make dist needs $program on the PATH" >&2; exit 1; }
done
rm -rf dist
mkdir dist

for platform in $platforms; do
	name=rocketlet-$version-$platform
	echo "$name"
	export GOOS="${platform%-*}" GOARCH="${platform#*-}"
	go build -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/$name/" ./cmd/rocketlet
	sh scripts/third-party-notices.sh >"dist/$name/THIRD-PARTY-NOTICES"
	git ls-files LICENSE NOTICE '*.md' docs examples api/openapi.json deploy/rocketlet.service |
		tar -cf - -T - | tar -xf - -C "dist/$name"
	case $GOOS in
	windows) (cd dist && zip -qr "$name.zip" "$name") ;;
	*) tar -czf "dist/$name.tar.gz" --owner=0 --group=0 -C dist "$name" ;;
	esac
	rm -r "dist/$name"
done

echo "rocketlet-junit-$version"
mvn -B -q -f junit clean package -Dmaven.test.skip
cp "junit/target/rocketlet-junit-$version.jar" dist/
cp junit/pom.xml "dist/rocketlet-junit-$version.pom"

cd dist
if command -v sha256sum >/dev/null; then sha256sum rocketlet-*; else shasum -a 256 rocketlet-*; fi >SHA256SUMS
