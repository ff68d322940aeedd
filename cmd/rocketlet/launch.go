package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocketlet/rocketlet/settings"
)

// role says which servers a process runs.
type role int

const (
	pairRole role = iota
	nameserverRole
	brokerRole
)

// launch holds the flags of a server command that are not settings.
type launch struct {
	role          role
	configFile    string
	addressesFile addressesFile
	printConfig   bool
	freePorts     bool
	dev           bool
	enableProxy   bool
	profiles      profiles
}

func (l *launch) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&l.configFile, "configFile", "c", "", "read settings from this `file`, such as a broker.conf")
	flags.StringVar((*string)(&l.addressesFile), "addresses-file", "",
		"once ready, write the addresses as JSON to this `file`, or - for standard output")
	flags.BoolVar(&l.printConfig, "print-config", false, "print the settings in force, and exit")
	flags.BoolVar(&l.freePorts, "free-ports", false, "listen on any free ports, whatever the settings say")
	if l.role != nameserverRole {
		flags.BoolVar(&l.dev, "dev", false, "for tests: throw-away data, no fsync, topics on first mention, test controls")
		flags.BoolVar(&l.enableProxy, "enable-proxy", false, "serve gRPC clients, which a lone broker otherwise does not")
		flags.StringP("namesrvAddr", "n", "", "register with these nameservers (`host:port;host:port`)")
	}
	l.profiles.addFlags(flags)
	// The help stays short: "rocketlet help settings" describes these.
	for _, setting := range settings.All() {
		if flags.Lookup(setting.Key) != nil {
			continue
		}
		flags.String(setting.Key, "", setting.Help)
		flag := flags.Lookup(setting.Key)
		flag.Hidden = true
		if setting.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

func (l *launch) run(command *cobra.Command, args []string) error {
	if err := applyFlagVariables(command.Flags()); err != nil {
		return err
	}
	s, unused, err := l.configure(command.Flags(), args)
	if err != nil {
		return err
	}
	log := newLogger(command.ErrOrStderr(), s.LogLevel)
	warnOfUnused(log, unused)
	if l.printConfig {
		return printConfig(command.OutOrStdout(), &s)
	}
	if s.FlushDiskType == settings.SyncFlush && !l.dev {
		keepSpareProcessor()
	}
	return l.profiles.record(func() error { return l.serve(command, s, log) })
}

// flagVariables stand in for flags where a container can be given an environment but no command.
var flagVariables = map[string]string{
	"dev":            "ROCKETLET_DEV",
	"addresses-file": "ROCKETLET_ADDRESSES_FILE",
}

func applyFlagVariables(flags *pflag.FlagSet) error {
	for name, variable := range flagVariables {
		flag, text := flags.Lookup(name), os.Getenv(variable)
		if flag == nil || flag.Changed || text == "" {
			continue
		}
		if err := flag.Value.Set(text); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}
