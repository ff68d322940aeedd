package settings

import "errors"

// TLSMode says which of TLS and plain text a port accepts.
type TLSMode string

// The TLS modes.
const (
	TLSPermissive TLSMode = "permissive"
	TLSEnforcing  TLSMode = "enforcing"
	TLSDisabled   TLSMode = "disabled"
)

// ClientAuth says whether TLS clients must show a certificate.
type ClientAuth string

// The choices of client authentication.
const (
	ClientAuthNone     ClientAuth = "none"
	ClientAuthOptional ClientAuth = "optional"
	ClientAuthRequire  ClientAuth = "require"
)

// TLS holds what Apache RocketMQ reads from its tls.* system properties.
type TLS struct {
	TLSMode          TLSMode
	TLSCertPath      string
	TLSKeyPath       string
	TLSTrustCertPath string
	TLSClientAuth    ClientAuth
}

func (t *TLS) declare() (string, []Setting) {
	return "TLS", []Setting{
		declare("tls.server.mode", oneOf(&t.TLSMode, TLSPermissive, TLSEnforcing, TLSDisabled), string(TLSPermissive),
			"permissive takes TLS and plain text on the same port, enforcing only TLS, disabled only plain text."),
		declare("tls.server.certPath", anyText(&t.TLSCertPath), "",
			"The server's certificate chain, in PEM. Empty means a generated, self-signed certificate.").path(),
		declare("tls.server.keyPath", anyText(&t.TLSKeyPath), "",
			"Its private key, in PEM.").path(),
		declare("tls.server.trustCertPath", anyText(&t.TLSTrustCertPath), "",
			"The authorities that may sign client certificates, in PEM.").path(),
		declare("tls.server.need.client.auth", oneOf(&t.TLSClientAuth, ClientAuthNone, ClientAuthOptional, ClientAuthRequire), string(ClientAuthNone),
			"Whether to ask for a client certificate: none, optional or require."),
	}
}

func (t *TLS) validate() error {
	switch {
	case (t.TLSCertPath == "") != (t.TLSKeyPath == ""):
		return errors.New("tls.server.certPath and tls.server.keyPath must be set together")
	case t.TLSClientAuth != ClientAuthNone && t.TLSTrustCertPath == "":
		return errors.New("tls.server.need.client.auth needs tls.server.trustCertPath, to check certificates against")
	case t.TLSClientAuth == ClientAuthRequire && t.TLSMode != TLSEnforcing:
		return errors.New("tls.server.need.client.auth=require needs tls.server.mode=enforcing, or clients could avoid it by not using TLS")
	}
	return nil
}

// HTTPScheme is how the HTTP API and the console are reached.
func (t *TLS) HTTPScheme() string {
	if t.TLSMode == TLSEnforcing {
		return "https"
	}
	return "http"
}
