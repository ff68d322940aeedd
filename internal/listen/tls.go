package listen

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

var clientAuthTypes = map[settings.ClientAuth]tls.ClientAuthType{
	settings.ClientAuthNone:     tls.NoClientCert,
	settings.ClientAuthOptional: tls.VerifyClientCertIfGiven,
	settings.ClientAuthRequire:  tls.RequireAndVerifyClientCert,
}

// TLS reads the configured files now, so that a bad one stops the start. The
// result's Load is always set, and makes a missing certificate at its first call.
func TLS(s settings.TLS) (remoting.TLSOptions, error) {
	mode, err := remoting.ParseTLSMode(string(s.TLSMode))
	if err != nil {
		return remoting.TLSOptions{}, fmt.Errorf("tls.server.mode: %w", err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: clientAuthTypes[s.TLSClientAuth]}
	if s.TLSCertPath != "" {
		certificate, err := tls.LoadX509KeyPair(s.TLSCertPath, s.TLSKeyPath)
		if err != nil {
			return remoting.TLSOptions{}, fmt.Errorf("tls.server.certPath and tls.server.keyPath: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if s.TLSTrustCertPath != "" {
		if config.ClientCAs, err = readAuthorities(s.TLSTrustCertPath); err != nil {
			return remoting.TLSOptions{}, fmt.Errorf("tls.server.trustCertPath: %w", err)
		}
	}
	load := sync.OnceValues(func() (*tls.Config, error) {
		if config.Certificates == nil {
			generated, err := remoting.SelfSigned()()
			if err != nil {
				return nil, err
			}
			config.Certificates = generated.Certificates
		}
		return config, nil
	})
	return remoting.TLSOptions{Mode: mode, Load: load}, nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return authorities, nil
}
