package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

// mutexSampling records one contention in so many; the profile scales its figures back up.
const mutexSampling = 5

// profiles names the files for `go tool pprof`. The benchmark asks for them.
type profiles struct{ cpu, mutex string }

func (p *profiles) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.cpu, "cpu-profile", "", "write a CPU profile to this `file` on a clean exit")
	flags.StringVar(&p.mutex, "mutex-profile", "", "write a profile of lock contention to this `file` on a clean exit")
	flags.Lookup("cpu-profile").Hidden = true
	flags.Lookup("mutex-profile").Hidden = true
}

// record profiles work. It creates the files first, so that a bad path does not waste the run.
func (p *profiles) record(work func() error) (err error) {
	if p.cpu != "" {
		file, createErr := os.Create(p.cpu)
		if createErr != nil {
			return fmt.Errorf("--cpu-profile: %w", createErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return fmt.Errorf("--cpu-profile: %w", err)
		}
		defer pprof.StopCPUProfile()
	}
	if p.mutex != "" {
		file, createErr := os.Create(p.mutex)
		if createErr != nil {
			return fmt.Errorf("--mutex-profile: %w", createErr)
		}
		defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(mutexSampling))
		defer func() { err = errors.Join(err, pprof.Lookup("mutex").WriteTo(file, 0), file.Close()) }()
	}
	return work()
}
