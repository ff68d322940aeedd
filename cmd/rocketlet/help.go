package main

import (
	"fmt"
	"strings"

	"github.com/rocketlet/rocketlet/settings"
)

func settingsHelp() string {
	var help strings.Builder
	help.WriteString(`A setting can come from four places. The later ones win:

  a config file     listenPort=10921, in the file that -c names
  the environment   ROCKETLET_LISTEN_PORT=10921
  a flag            --listenPort 10921
  an argument       listenPort=10921

--print-config shows the values in force. Below, each key has its default.
`)
	group := ""
	for _, setting := range settings.All() {
		if setting.Group != group {
			group = setting.Group
			fmt.Fprintf(&help, "\n%s:\n", group)
		}
		fmt.Fprintf(&help, "  %s=%s  (%s)\n      %s\n", setting.Key, setting.Default, setting.Kind, setting.Help)
	}
	return help.String()
}
