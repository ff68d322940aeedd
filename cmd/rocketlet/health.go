package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/cmd/rocketlet/operator"
	"github.com/rocketlet/rocketlet/remoting"
)

type healthCheck struct {
	namesrvAddr   string
	addressesFile addressesFile
	wait          time.Duration
}

func newHealthCommand() *cobra.Command {
	h := &healthCheck{}
	command := &cobra.Command{
		Use:   "health",
		Short: "Exit 0 if a broker accepts a send",
		Long: `Finds the brokers through a nameserver, and sends a small message to the system
topic that bears a broker's name. Exits 0 once one accepts it, and otherwise 1.

With an addresses file it checks just the process that wrote the file. A lone
nameserver then only has to answer.`,
		Args: cobra.NoArgs,
		RunE: h.run,
	}
	flags := command.Flags()
	flags.StringVarP(&h.namesrvAddr, "namesrvAddr", "n", "",
		"ask these nameservers (`host:port;host:port`); by default "+namesrvVariable+", then 127.0.0.1:9876")
	flags.StringVar((*string)(&h.addressesFile), "addresses-file", "", "check the process that wrote this `file`")
	flags.DurationVar(&h.wait, "wait", 0, "keep trying for this long, such as 10s")
	return command
}

func (h *healthCheck) run(command *cobra.Command, _ []string) error {
	if err := applyFlagVariables(command.Flags()); err != nil {
		return err
	}
	const pause = 50 * time.Millisecond
	ctx, giveUp := command.Context(), time.Now().Add(h.wait)
	for {
		err := h.check(ctx)
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), "healthy")
			return err
		}
		if ctx.Err() != nil || time.Now().After(giveUp) {
			return fmt.Errorf("not healthy: %w", err)
		}
		time.Sleep(pause)
	}
}

func (h *healthCheck) check(ctx context.Context) error {
	if h.addressesFile != "" && h.namesrvAddr == "" {
		a, err := h.addressesFile.read()
		if err != nil {
			return err
		}
		return checkProcess(ctx, a)
	}
	return withCluster(ctx, h.namesrvAddr, func(cluster remoting.ClusterInfo) error {
		return anyPasses(slices.Sorted(maps.Keys(cluster.Brokers)), "no broker is registered", func(name string) error {
			return probeSend(ctx, cluster.Brokers[name].Addrs[remoting.MasterID], name)
		})
	})
}

// checkProcess dials the broker where it listens, since what it advertises may be unreachable from inside a container.
func checkProcess(ctx context.Context, a addresses) error {
	if a.Namesrv == "" {
		return errors.New("the addresses file names no nameserver")
	}
	if a.Broker == "" {
		return withCluster(ctx, a.Namesrv, func(remoting.ClusterInfo) error { return nil })
	}
	name, err := askBrokerName(ctx, a.Broker)
	if err != nil {
		return err
	}
	return withCluster(ctx, a.Namesrv, func(cluster remoting.ClusterInfo) error {
		if _, registered := cluster.Brokers[name]; !registered {
			return fmt.Errorf("broker %s is not registered", name)
		}
		return probeSend(ctx, a.Broker, name)
	})
}

// withCluster passes if check passes on what any of the nameservers knows.
func withCluster(ctx context.Context, namesrvAddr string, check func(remoting.ClusterInfo) error) error {
	nameservers, err := operator.Nameservers(namesrvAddr)
	if err != nil {
		return err
	}
	return anyPasses(nameservers, "no nameserver is named", func(nameserver string) error {
		cluster, err := askCluster(ctx, nameserver)
		if err != nil {
			return err
		}
		return check(cluster)
	})
}

func anyPasses(candidates []string, whenNone string, check func(string) error) error {
	var failures []string
	for _, candidate := range candidates {
		err := check(candidate)
		if err == nil {
			return nil
		}
		failures = append(failures, err.Error())
	}
	return errors.New(cmp.Or(strings.Join(failures, "; "), whenNone))
}
