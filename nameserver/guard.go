package nameserver

import (
	"errors"

	"github.com/rocketlet/rocketlet/remoting"
	config "github.com/rocketlet/rocketlet/settings"
)

var errDenied = errors.New("access denied: a change to this nameserver must be signed by one of the super users in its settings")

// guardFrom returns nil with access control off. A nameserver on its own has no store, so it knows only the users in its settings.
func guardFrom(s *config.Access) func(*remoting.Conn, *remoting.Command) error {
	if !s.Authenticates() {
		return nil
	}
	keys := s.SuperKeys()
	return func(_ *remoting.Conn, request *remoting.Command) error {
		for _, key := range keys {
			if key.Name == string(request.Field(remoting.AccessKeyField)) && new(remoting.Signer).Verify(request, key.Secret) {
				return nil
			}
		}
		return errDenied
	}
}
