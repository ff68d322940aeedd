package servers

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// registered reports whether every nameserver lists the broker.
func (s *Server) registered() bool {
	for _, namesrv := range s.namesrvs() {
		if !bytes.Contains(s.ask(namesrv, remoting.GetBrokerClusterInfo, ""), []byte(`:`+s.Settings["listenPort"]+`"`)) {
			return false
		}
	}
	return true
}

// listening reports whether the HTTP port is open. A member that has not met its peers has nothing more to show.
func (s *Server) listening() bool {
	conn, err := net.DialTimeout("tcp", s.HTTP, time.Second)
	return err == nil && conn.Close() == nil
}

// ask returns the body of the answer to one request, or nil.
func (s *Server) ask(address string, code remoting.RequestCode, body string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var options remoting.ClientOptions
	if slices.Contains(s.options.JVMFlags, "-Dtls.server.mode=enforcing") {
		options.TLS = &tls.Config{InsecureSkipVerify: true} // the server has made its certificate up
	}
	client, err := remoting.Dial(ctx, address, options)
	if err != nil {
		return nil
	}
	defer func() { _ = client.Close() }()
	reply, err := client.Call(ctx, remoting.NewRequest(code).WithBody([]byte(body)))
	if err != nil {
		return nil
	}
	return reply.Body
}
