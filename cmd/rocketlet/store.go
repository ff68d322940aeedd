package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/broker"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

func newStoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "store",
		Short: "Verify or repair the data folder of a stopped broker",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		newFolderCommand(verifyStore, &cobra.Command{
			Use:   "verify [folder]",
			Short: "Check every byte, and exit 1 if any is damaged",
		}),
		newFolderCommand(repairStore, &cobra.Command{
			Use:   "repair [folder]",
			Short: "Rebuild from the retained log, and name what is lost",
			Long: `Gives up the damaged entries of the log, and rebuilds damaged key files and a
damaged or missing checkpoint. What it takes out is kept in the folder "damaged".`,
		}),
	)
	return command
}

// newFolderCommand completes command so that it finds the data folder as a broker would.
func newFolderCommand(run func(*cobra.Command, settings.Settings) error, command *cobra.Command) *cobra.Command {
	l := &launch{role: pairRole}
	command.Flags().StringVarP(&l.configFile, "configFile", "c", "", "take storePathRootDir from this `file`")
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := applyFlagVariables(command.Flags()); err != nil {
			return err
		}
		if len(args) > 0 {
			args = []string{"storePathRootDir=" + strings.TrimPrefix(args[0], "storePathRootDir=")}
		}
		s, _, err := l.configure(command.Flags(), args)
		if err != nil {
			return err
		}
		return run(command, s)
	}
	return command
}

func verifyStore(command *cobra.Command, s settings.Settings) error {
	report, err := store.Verify(store.Options{Dir: s.StorePathRootDir})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(command.OutOrStdout(), describeReport(report)); err != nil || len(report.Damage) == 0 {
		return err
	}
	return errors.New("the store is damaged: restore a backup, or run `rocketlet store repair`")
}

func repairStore(command *cobra.Command, s settings.Settings) error {
	log := zerolog.New(zerolog.ConsoleWriter{Out: command.ErrOrStderr(), NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}})
	report, err := broker.Repair(s, log.Level(zerolog.WarnLevel))
	if err != nil {
		return err
	}
	text := describeReport(report)
	if report.RebuiltCheckpoint {
		text += "rebuilt the checkpoint from the log\n"
	}
	for _, lost := range report.LostMessages {
		text += fmt.Sprintf("lost: topic %s, queue %d, offsets %d to %d\n", lost.Topic, lost.Queue, lost.From, lost.To-1)
	}
	if report.SetAside != "" {
		text += "repaired; what was taken out is in " + report.SetAside + "\n"
	}
	_, err = fmt.Fprint(command.OutOrStdout(), text)
	return err
}

func describeReport(report store.Report) string {
	var text strings.Builder
	for _, damage := range report.Damage {
		fmt.Fprintln(&text, damage)
	}
	if torn := report.TornTail; torn != nil {
		fmt.Fprintf(&text, "%s has a torn tail from offset %d, which a crash leaves and a start cuts\n", torn.File, torn.Offset)
	}
	if report.LastTerm > 0 {
		fmt.Fprintf(&text, "last term: %d, last index: %d\n", report.LastTerm, report.LastIndex)
	}
	fmt.Fprintf(&text, "segments: %d, intact batches: %d, damaged places: %d\n", report.Segments, report.Batches, len(report.Damage))
	return text.String()
}
