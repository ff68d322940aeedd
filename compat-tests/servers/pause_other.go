//go:build !unix

package servers

import "errors"

// Pause needs SIGSTOP.
func (s *Server) Pause() (resume func() error, err error) { return nil, errors.ErrUnsupported }
