package servers

import (
	"bytes"
	"crypto/tls"
	endian "encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

const (
	updateBrokerConfig   = 25
	getBrokerClusterInfo = 106
)

// registered reports whether every nameserver lists the broker.
func (s *Server) registered() bool {
	for _, namesrv := range s.namesrvs() {
		if !bytes.Contains(s.ask(namesrv, getBrokerClusterInfo, ""), []byte(`:`+s.Settings["listenPort"]+`"`)) {
			return false
		}
	}
	return true
}

// ask returns the frame that answers one request, or nil.
func (s *Server) ask(address string, code int, body string) []byte {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return nil
	}
	if slices.Contains(s.options.JVMFlags, "-Dtls.server.mode=enforcing") {
		conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // the server has made its certificate up
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	header := fmt.Sprintf(`{"code":%d,"flag":0,"language":"GO","opaque":1,"version":515}`, code)
	frame := endian.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	frame = endian.BigEndian.AppendUint32(frame, uint32(len(header)))
	var length uint32
	if _, err := conn.Write(append(frame, header+body...)); err != nil || endian.Read(conn, endian.BigEndian, &length) != nil {
		return nil
	}
	reply, _ := io.ReadAll(io.LimitReader(conn, int64(length)))
	return reply
}
