package replica

import (
	"context"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// A connection starts with a hello from the dialler and an answer, each as size 2 | JSON, inside TLS if there is a secret.
const (
	protocolVersion = 1
	maxHelloSize    = 4 << 10
	dialLimit       = time.Second
	helloLimit      = 3 * time.Second
	// stretchRounds slows down whoever guesses at a secret from the public key.
	stretchRounds = 200_000
)

type hello struct {
	Protocol int      `json:"protocol"`
	Group    string   `json:"group"`
	Members  []string `json:"members"`
	Shared   string   `json:"shared"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	Console  string   `json:"console,omitempty"`
	Snapshot bool     `json:"snapshot,omitempty"`
}

// refusal is a failure that no retry will mend.
type refusal string

func (r refusal) Error() string { return string(r) }

const errSecret = refusal("the two do not have the same dLegerGroup and dLegerSecret, or the other is not a Rocketlet broker")

type handshake struct {
	group, shared, self, console string
	members                      []string
	tls                          *tls.Config // nil without a secret
}

func newHandshake(options Options, members []string) (h handshake, err error) {
	h = handshake{group: options.Group, shared: options.Shared, self: options.Self, console: options.Console, members: members}
	if options.Secret != "" {
		h.tls, err = mutualTLS(options.Group, options.Secret)
	}
	return h, err
}

// mutualTLS derives one key from the secret. A member shows a certificate for it, and accepts no other.
func mutualTLS(group, secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("rocketlet replica group "+group), stretchRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key, template := ed25519.NewKeyFromSeed(seed), &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // the key is checked below, instead of a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return errSecret
			}
			return nil
		},
	}, err
}

func (h *handshake) dial(ctx context.Context, name, address string, forSnapshot bool) (net.Conn, error) {
	raw, err := (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := h.begin(raw, tls.Client)
	var objection string
	if err = writeJSON(conn, hello{protocolVersion, h.group, h.members, h.shared, h.self, name, h.console, forSnapshot}); err == nil {
		err = readJSON(conn, &objection)
	}
	if err == nil && objection != "" {
		err = refusal(fmt.Sprintf("it refuses: %.1500q", objection))
	}
	if err != nil {
		_ = raw.Close()
		return nil, explain(err)
	}
	return unlingering{conn, raw}, conn.SetDeadline(time.Time{})
}

func (h *handshake) accept(raw net.Conn) (conn net.Conn, said hello, err error) {
	conn = h.begin(raw, tls.Server)
	if err = readJSON(conn, &said); err != nil {
		if errors.Is(explain(err), errSecret) {
			_ = writeJSON(raw, errSecret) // a dialler without TLS can read it, and one with TLS sees that it is not TLS
		}
		return nil, said, explain(err)
	}
	objection := ""
	if said.Protocol != protocolVersion {
		objection = fmt.Sprintf("it speaks version %d of the peer protocol, and the dialler version %d", protocolVersion, said.Protocol)
	} else if said.Group != h.group || said.To != h.self || !slices.Equal(said.Members, h.members) || said.From == h.self || !slices.Contains(h.members, said.From) {
		objection = fmt.Sprintf("this is %s of the group %s with the members %s, and %.64q looks for %.64q of %.64q with %.64q",
			h.self, h.group, h.members, said.From, said.To, said.Group, said.Members)
	} else if said.Shared != h.shared {
		objection = fmt.Sprintf("these must be alike: %s has %s, and %s has %.600q", h.self, h.shared, said.From, said.Shared)
	}
	if err = writeJSON(conn, objection); objection != "" {
		return nil, said, refusal(objection)
	}
	return conn, said, errors.Join(err, conn.SetDeadline(time.Time{}))
}

func (h *handshake) begin(raw net.Conn, secure func(net.Conn, *tls.Config) *tls.Conn) net.Conn {
	_ = raw.SetDeadline(time.Now().Add(helloLimit)) // the first read meets the same error
	if h.tls == nil {
		return raw
	}
	return secure(raw, h.tls)
}

// unlingering closes without TLS's farewell, which would wait for a peer that is cut off.
type unlingering struct {
	net.Conn
	raw net.Conn
}

func (u unlingering) Close() error { return u.raw.Close() }

// explain names the usual cause of a handshake that meets another language.
func explain(err error) error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	if alert, ok := errors.AsType[*net.OpError](err); notTLS || notJSON || ok && alert.Op == "remote error" {
		return errSecret
	}
	return err
}

func writeJSON(to io.Writer, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = to.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(text))), text...))
	}
	return err
}

func readJSON(from io.Reader, value any) error {
	var size uint16
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > maxHelloSize { // as the first bytes of TLS are
		return errSecret
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(from, text); err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
