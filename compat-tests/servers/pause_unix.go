//go:build unix

package servers

import "syscall"

// Pause freezes the broker with SIGSTOP, until resume is called.
func (s *Server) Pause() (resume func() error, err error) {
	pid := s.BrokerPid()
	return func() error { return syscall.Kill(pid, syscall.SIGCONT) }, syscall.Kill(pid, syscall.SIGSTOP)
}
