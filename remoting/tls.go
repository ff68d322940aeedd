package remoting

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// TLSMode says which of TLS and plain connections a port takes.
type TLSMode int

// The modes, as Apache's tls.server.mode has them.
const (
	TLSPermissive TLSMode = iota // both
	TLSEnforcing                 // only TLS
	TLSDisabled                  // only plain
)

var tlsModeNames = []string{"permissive", "enforcing", "disabled"}

func (m TLSMode) String() string { return tlsModeNames[m] }

// ParseTLSMode reads a mode's name, in any case.
func ParseTLSMode(name string) (TLSMode, error) {
	mode := slices.Index(tlsModeNames, strings.ToLower(name))
	if mode < 0 {
		return 0, fmt.Errorf("%q is not one of %s", name, strings.Join(tlsModeNames, ", "))
	}
	return TLSMode(mode), nil
}

// Admit decides by a connection's first byte. No frame starts as a TLS handshake does: it would be over 350 MiB long.
func (m TLSMode) Admit(first byte) (secure bool, err error) {
	const handshakeRecord = 0x16
	switch secure = first == handshakeRecord; {
	case secure && m == TLSDisabled:
		return false, errors.New("the peer uses TLS, which is disabled")
	case !secure && m == TLSEnforcing:
		return false, errors.New("the peer does not use TLS, which is enforced")
	}
	return secure, nil
}

// TLSOptions configures TLS on a server's ports. The zero value takes both kinds of connection, with a self-signed certificate.
type TLSOptions struct {
	Mode   TLSMode
	Config *tls.Config
	// Load, used when Config is nil, is called for each TLS connection.
	Load func() (*tls.Config, error)
}

func (o TLSOptions) source() func() (*tls.Config, error) {
	switch {
	case o.Config != nil:
		return func() (*tls.Config, error) { return o.Config, nil }
	case o.Load != nil:
		return o.Load
	}
	return SelfSigned()
}

// SelfSigned returns a function that makes a certificate for the loopback names on its first call, and returns the same
// configuration ever after. Clone that before changing it.
func SelfSigned() func() (*tls.Config, error) {
	return sync.OnceValues(func() (*tls.Config, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, fmt.Errorf("making a TLS key: %w", err)
		}
		template := &x509.Certificate{
			Subject:     pkix.Name{CommonName: "rocketlet"},
			DNSNames:    []string{"localhost"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
			NotBefore:   time.Now().Add(-24 * time.Hour),
			NotAfter:    time.Now().AddDate(10, 0, 0),
			KeyUsage:    x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		if err != nil {
			return nil, fmt.Errorf("making a TLS certificate: %w", err)
		}
		return &tls.Config{
			MinVersion:   tls.VersionTLS12,
			Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		}, nil
	})
}
