//go:build !linux

package servers

import (
	"fmt"
	"os/exec"
)

// startTied leaves a shell beside the child, which kills it when our end of a pipe closes.
// Where there is no shell, the child runs untied.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watchdog := exec.Command("/bin/sh", "-c", fmt.Sprintf("read _; kill -9 %d", cmd.Process.Pid))
	if _, err := watchdog.StdinPipe(); err != nil || watchdog.Start() != nil {
		return func() {}, nil
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}
