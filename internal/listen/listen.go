// Package listen opens ports and loads certificates as the settings describe them.
package listen

import (
	"errors"
	"fmt"
	"net"
	"os"
)

// TCP listens on address. Its error names key, the setting that moves the port.
func TCP(key, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		return listener, nil
	}
	var refused *os.SyscallError
	if errors.As(err, &refused) {
		err = refused.Err
	}
	return nil, fmt.Errorf("cannot listen on %s (set by bindAddress and %s): %w", address, key, err)
}
