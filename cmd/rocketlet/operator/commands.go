package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/api"
)

// Commands returns the subcommands.
func Commands() []*cobra.Command {
	return []*cobra.Command{brokersCommand(), configCommand(), topicsCommand(), groupsCommand(), sendCommand(), tailCommand(),
		findCommand(), timersCommand(), transactionsCommand(), mqadminCommand()}
}

// job is one run of a subcommand.
type job struct {
	*cluster
	*printer
	ctx     context.Context
	command *cobra.Command
	args    []string
}

// connect completes a command that talks to the cluster.
func connect(command *cobra.Command, run func(*job) error) *cobra.Command {
	c, p := &cluster{}, &printer{}
	c.addFlags(command.Flags())
	command.Flags().BoolVar(&p.json, "json", false, "print one JSON object per line")
	command.RunE = func(command *cobra.Command, args []string) error {
		defer c.close()
		p.out = command.OutOrStdout()
		return errors.Join(run(&job{c, p, command.Context(), command, args}), p.flush())
	}
	if kind := command.Annotations[completes]; kind != "" {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return c.names(command.Context(), kind), cobra.ShellCompDirectiveNoFileComp
		}
	}
	_ = command.RegisterFlagCompletionFunc("topic", func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return c.names(command.Context(), "topics"), cobra.ShellCompDirectiveNoFileComp
	}) // it fails for a command without that flag
	return command
}

// completes is the annotation that names the view from which a first argument is completed.
const completes = "completes"

var (
	ofTopics = map[string]string{completes: "topics"}
	ofGroups = map[string]string{completes: "groups"}
)

func (c *cluster) names(ctx context.Context, view string) (names []string) {
	defer c.close()
	c.timeout = min(c.timeout, 2*time.Second)
	_ = c.each(ctx, func(b broker) error { // a shell has no place for an error
		var paging api.Paging
		_, err := pages(ctx, c, b, view, &paging, &paging, 0, func(item struct{ Name string }) { names = append(names, item.Name) })
		return err
	})
	slices.Sort(names)
	return slices.Compact(names)
}
