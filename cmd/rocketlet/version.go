package main

import "runtime/debug"

// release is the version that this source is, or is on its way to. scripts/dist.sh reads it here.
const release = "0.1.0"

// version is set by the linker in the release's archives.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return versionOfModule(module)
}

// versionOfModule words the version that Go recorded: a tag, a pseudo-version that names a commit, or none.
func versionOfModule(module string) string {
	switch module {
	case "v" + release:
		return release
	case "", "(devel)":
		return release + "-dev"
	}
	return release + "-dev (" + module + ")"
}
