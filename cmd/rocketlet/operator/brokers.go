package operator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/remoting"
)

func brokersCommand() *cobra.Command {
	return connect(&cobra.Command{Use: "brokers", Short: "List the brokers, with their traffic and backlog", Args: cobra.NoArgs}, listBrokers)
}

func listBrokers(j *job) error {
	j.header("BROKER", "CLUSTER", "ADDRESS", "IN/S", "OUT/S", "TIMERS", "TRANSACTIONS", "DISK USED")
	return j.each(j.ctx, func(b broker) error {
		response, err := j.call(j.ctx, b.Address, remoting.NewRequest(remoting.GetBrokerRuntimeInfo))
		if err != nil {
			return err
		}
		var info remoting.KVTable
		if err := remoting.UnmarshalBody(response.Body, &info); err != nil {
			return err
		}
		in, _, _ := strings.Cut(info.Table["putTps"], " ")
		out, _, _ := strings.Cut(info.Table["getTransferredTps"], " ")
		j.row(b, map[string]any{"cluster": b.Cluster, "address": b.Address, "status": info.Table},
			b.Cluster, b.Address, in, out, info.Table["timerCongestNum"], info.Table["openTransactions"], percent(info.Table["commitLogDiskRatio"]))
		return nil
	})
}

// percent is empty for a ratio that the broker did not report.
func percent(ratio string) string {
	value, err := strconv.ParseFloat(ratio, 64)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*value)
}

func configCommand() *cobra.Command {
	command := connect(&cobra.Command{Use: "config", Short: "Show or change the settings of running brokers", Args: cobra.NoArgs}, showConfig)
	command.AddCommand(connect(&cobra.Command{Use: "set key=value...", Short: "Change live settings, all or none on each broker", Args: cobra.MinimumNArgs(1)},
		func(j *job) error { return setConfig(j, j.args) }))
	return command
}

func showConfig(j *job) error {
	j.header("BROKER", "KEY", "VALUE")
	return j.each(j.ctx, func(b broker) error {
		response, err := j.call(j.ctx, b.Address, remoting.NewRequest(remoting.GetBrokerConfig))
		if err != nil {
			return err
		}
		loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
		config, err := loader.LoadBytes(response.Body)
		if err != nil {
			return err
		}
		values := config.Map()
		for _, key := range slices.Sorted(maps.Keys(values)) {
			j.row(b, map[string]string{"key": key, "value": values[key]}, key, values[key])
		}
		return nil
	})
}

func setConfig(j *job, assignments []string) error {
	config := properties.NewProperties()
	config.DisableExpansion = true
	for _, assignment := range assignments {
		key, value, found := strings.Cut(assignment, "=")
		if !found || key == "" {
			return fmt.Errorf("%q is not key=value", assignment)
		}
		config.MustSet(key, value)
	}
	var body strings.Builder
	if _, err := config.Write(&body, properties.UTF8); err != nil {
		return err
	}
	if _, perBroker := config.Get("brokerIP1"); perBroker || slices.Contains(config.Keys(), "listenPort") {
		if brokers, _ := j.brokers(j.ctx); len(brokers) > 1 { // an error comes again below
			return errors.New("an address belongs to one broker: name it with -b")
		}
	}
	return j.change(remoting.NewRequest(remoting.UpdateBrokerConfig).WithBody([]byte(body.String())), "set "+strings.Join(config.Keys(), ", "))
}

// change makes one request of every broker.
func (j *job) change(request *remoting.Command, outcome string) error {
	return j.each(j.ctx, func(b broker) error {
		_, err := j.call(j.ctx, b.Address, request)
		if err == nil {
			j.done(b, "%s", outcome)
		}
		return err
	})
}
