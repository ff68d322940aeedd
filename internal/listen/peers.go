package listen

import (
	"crypto/tls"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

// PeerTLS returns how a broker dials nameservers and other brokers: in plain text, unless it enforces TLS itself.
// Then it shows its own certificate and, if it has authorities to trust, checks theirs.
func PeerTLS(s settings.TLS, own remoting.TLSOptions) (*tls.Config, error) {
	if s.TLSMode != settings.TLSEnforcing {
		return nil, nil
	}
	server, err := own.Load()
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: server.MinVersion, Certificates: server.Certificates, RootCAs: server.ClientCAs, InsecureSkipVerify: server.ClientCAs == nil}, nil
}
