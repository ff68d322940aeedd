package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/cmd/rocketlet/operator"
)

func newRootCommand() *cobra.Command {
	root := newServerCommand(pairRole, &cobra.Command{
		Use:   "rocketlet [key=value...]",
		Short: "A nameserver and broker for Apache RocketMQ's clients",
		Long: `Runs a RocketMQ nameserver (port 9876) and broker (port 10911) in one process,
with its data in ./data. It listens on this machine only, until bindAddress or
brokerIP1 says otherwise.

Settings keep Apache RocketMQ's names. "rocketlet help settings" lists them.`,
		Example: `  rocketlet
  rocketlet -c broker.conf bindAddress=0.0.0.0
  rocketlet --dev --free-ports --addresses-file -`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,

		SuggestionsMinimumDistance: 2,
	})
	root.AddCommand(
		newServerCommand(nameserverRole, &cobra.Command{
			Use:   "nameserver [key=value...]",
			Short: "Run only a nameserver, as mqnamesrv does",
		}),
		newServerCommand(brokerRole, &cobra.Command{
			Use:     "broker [key=value...]",
			Short:   "Run only a broker, as mqbroker does",
			Example: `  rocketlet broker -n "10.0.0.1:9876;10.0.0.2:9876" -c broker.conf`,
		}),
		newHealthCommand(),
		newStoreCommand(),
		&cobra.Command{Use: "settings", Short: "Every setting, and where settings come from", Long: settingsHelp()},
	)
	root.AddCommand(operator.Commands()...)
	return root
}

// newServerCommand completes command so that it runs servers in the given role.
func newServerCommand(r role, command *cobra.Command) *cobra.Command {
	launch := &launch{role: r}
	launch.addFlags(command.Flags())
	command.Args = onlyAssignments
	command.RunE = launch.run
	return command
}

func onlyAssignments(command *cobra.Command, args []string) error {
	for _, arg := range args {
		if strings.Contains(arg, "=") {
			continue
		}
		if likely := command.SuggestionsFor(arg); len(likely) > 0 {
			return fmt.Errorf("unknown command %q (did you mean %s?)", arg, likely[0])
		}
		return fmt.Errorf("%q is neither a command nor key=value: see %s --help", arg, command.CommandPath())
	}
	return nil
}
