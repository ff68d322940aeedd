package listen

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rocketlet/rocketlet/settings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// identity writes a self-signed certificate and its key to one file.
func identity(t *testing.T) (string, tls.Certificate) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...)
	path := filepath.Join(t.TempDir(), "identity.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path, must(tls.X509KeyPair(text, text))
}

// handshake returns the server's verdict.
func handshake(s settings.TLS, client *tls.Config) error {
	listener := must(TCP("listenPort", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go func() {
		if conn, err := tls.Dial("tcp", listener.Addr().String(), client); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	server := tls.Server(must(listener.Accept()), must(must(TLS(s)).Load()))
	defer func() { _ = server.Close() }()
	return server.Handshake()
}

func TestTheConfiguredCertificateIsServed(t *testing.T) {
	path, _ := identity(t)
	client := &tls.Config{RootCAs: must(readAuthorities(path)), ServerName: "localhost"}
	s := settings.Defaults().TLS
	if handshake(s, client) == nil {
		t.Error("the client trusted a generated certificate")
	}
	s.TLSCertPath, s.TLSKeyPath = path, path
	if err := handshake(s, client); err != nil {
		t.Error(err)
	}
}

func TestClientCertificates(t *testing.T) {
	path, trusted := identity(t)
	_, stranger := identity(t)
	for auth, want := range map[settings.ClientAuth][3]bool{
		settings.ClientAuthNone:     {true, true, true},
		settings.ClientAuthOptional: {true, true, false},
		settings.ClientAuthRequire:  {true, false, false},
	} {
		s := settings.TLS{TLSMode: settings.TLSEnforcing, TLSTrustCertPath: path, TLSClientAuth: auth}
		for i, certificate := range []tls.Certificate{trusted, {}, stranger} {
			err := handshake(s, &tls.Config{
				InsecureSkipVerify:   true,
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
			})
			if (err == nil) != want[i] {
				t.Errorf("%s, client %d: got %v", auth, i, err)
			}
		}
	}
}

func TestAFileWithoutCertificatesStopsTheStart(t *testing.T) {
	s := settings.Defaults().TLS
	s.TLSTrustCertPath = "tls.go"
	if _, err := TLS(s); err == nil || !strings.Contains(err.Error(), "trustCertPath: tls.go holds no PEM certificate") {
		t.Errorf("got %v", err)
	}
}
