package settings

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// The ports that clients expect.
const (
	DefaultListenPort  = 10911
	DefaultNamesrvPort = 9876
	DefaultHTTPPort    = DefaultListenPort + 2
	DefaultGRPCPort    = 8081
)

// SidePort is a port number, 0 for any free port, [PortAuto] or [PortOff].
type SidePort int

const (
	// PortAuto keeps the distance from listenPort that the two defaults have.
	PortAuto SidePort = -1
	// PortOff means that nothing listens.
	PortOff SidePort = -2
)

// Network says where to listen and which address to advertise.
type Network struct {
	BindAddress       string
	ListenPort        int
	NamesrvListenPort SidePort
	HTTPListenPort    SidePort
	HTTPAllowedHosts  []string
	GRPCServerPort    SidePort
	BrokerIP1         string
	NamesrvAddr       []string
	// GatewayIsLoopback tells a peer that is the default gateway to use 127.0.0.1.
	GatewayIsLoopback bool
}

func (n *Network) declare() (string, []Setting) {
	listenPort := integer(&n.ListenPort, 0, math.MaxUint16)
	listenPort.kind = "port"
	return "Network", []Setting{
		declare("bindAddress", host(&n.BindAddress), "",
			"Address that every port listens on. Empty means 127.0.0.1, or 0.0.0.0 when brokerIP1 is not loopback."),
		declare("listenPort", listenPort, strconv.Itoa(DefaultListenPort),
			"The broker's port; 0 takes any free one. Under `rocketlet nameserver` it is the nameserver's port, 9876 by default.").live(),
		declare("namesrvListenPort", sidePort(&n.NamesrvListenPort), "auto",
			"Port of the nameserver that runs with the broker. auto is 9876, moved as far as listenPort is."),
		declare("httpListenPort", sidePort(&n.HTTPListenPort), "auto",
			"Port of the HTTP API and the console, or off. auto is listenPort + 2."),
		declare("httpAllowedHosts", list(&n.HTTPAllowedHosts, ",", parseHost, func(name string) string { return name }), "",
			"Host names under which the HTTP API answers, besides addresses, names without a dot, private names and brokerIP1."),
		declare("grpcServerPort", sidePort(&n.GRPCServerPort), "auto",
			"Port for gRPC clients, or off. auto is 8081, moved as far as listenPort is. Off under `rocketlet broker` without --enable-proxy."),
		declare("brokerIP1", host(&n.BrokerIP1), "",
			"Address or host name that routes give to clients. Empty means the address at which the nameserver was reached.").live(),
		declare("namesrvAddr", list(&n.NamesrvAddr, ";", parseHostPort, func(addr string) string { return addr }), "",
			"Nameservers to register with, as host:port;host:port. `rocketlet broker` falls back on NAMESRV_ADDR."),
		declare("gatewayIsLoopback", boolean(&n.GatewayIsLoopback), "false",
			"Advertise 127.0.0.1 to a client that connects from the default gateway, as a container's host does through a published port."),
	}
}

func (n *Network) validate() error {
	if n.NamesrvListenPort == PortOff {
		return errors.New("namesrvListenPort=off: for a broker without a nameserver, run `rocketlet broker`")
	}
	return nil
}

// UseFreePorts leaves the choice of every port that is not off to the system.
func (n *Network) UseFreePorts() {
	n.ListenPort = 0
	for _, port := range []*SidePort{&n.NamesrvListenPort, &n.HTTPListenPort, &n.GRPCServerPort} {
		if *port != PortOff {
			*port = PortAuto
		}
	}
}

// BindHost is the host that every listener binds: loopback unless a setting opens it.
func (n Network) BindHost() string {
	switch {
	case n.BindAddress != "":
		return n.BindAddress
	case n.BrokerIP1 == "" || strings.EqualFold(n.BrokerIP1, "localhost"):
		return "127.0.0.1"
	case IsLoopback(n.BrokerIP1):
		return n.BrokerIP1
	}
	return "0.0.0.0"
}

// ListenAddr is the address of listenPort.
func (n Network) ListenAddr() string {
	return net.JoinHostPort(n.BindHost(), strconv.Itoa(n.ListenPort))
}

// NamesrvListenAddr is the address of the nameserver that runs with the broker.
func (n Network) NamesrvListenAddr() string {
	return n.sideAddr(n.NamesrvListenPort, DefaultNamesrvPort)
}

// HTTPListenAddr is the address of the HTTP API, or "" when it is off.
func (n Network) HTTPListenAddr() string { return n.sideAddr(n.HTTPListenPort, DefaultHTTPPort) }

// GRPCListenAddr is the address for gRPC clients, or "" when it is off.
func (n Network) GRPCListenAddr() string { return n.sideAddr(n.GRPCServerPort, DefaultGRPCPort) }

func (n Network) sideAddr(side SidePort, usual int) string {
	port := int(side)
	switch side {
	case PortOff:
		return ""
	case PortAuto:
		port = usual + n.ListenPort - DefaultListenPort
		// Where no ordinary port lies at that distance, any free one does.
		if n.ListenPort == 0 || port < 1024 || port > math.MaxUint16 {
			port = 0
		}
	}
	return net.JoinHostPort(n.BindHost(), strconv.Itoa(port))
}

// IsLoopback reports whether host is "localhost" or a loopback address. It resolves no names.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// Dialable returns the address at which this machine reaches a listener: loopback in place of a wildcard.
func Dialable(listener string) string {
	if addr, err := netip.ParseAddrPort(listener); err == nil && addr.Addr().IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(addr.Port())))
	}
	return listener
}

func sidePort(p *SidePort) value {
	parse := func(text string) (SidePort, error) {
		switch strings.ToLower(text) {
		case "auto":
			return PortAuto, nil
		case "off":
			return PortOff, nil
		}
		port, err := parseInteger(text, 0, math.MaxUint16)
		if err != nil {
			return 0, fmt.Errorf("%w, auto or off", err)
		}
		return SidePort(port), nil
	}
	format := func(port SidePort) string {
		switch port {
		case PortAuto:
			return "auto"
		case PortOff:
			return "off"
		}
		return strconv.Itoa(int(port))
	}
	return field(p, "port", parse, format)
}

// hostName needs a letter, so that a mistyped IP address does not pass as a name.
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || len(text) <= 253 && hostName.MatchString(text)
}

func host(p *string) value {
	return checkedText(p, "host", func(text string) error {
		_, err := parseHost(text)
		return err
	})
}

func parseHost(text string) (string, error) {
	if text != "" && !isHost(text) {
		return "", errors.New("want an IP address or a host name, without a port")
	}
	return text, nil
}

func parseHostPort(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = parseInteger(port, 1, math.MaxUint16)
	}
	if err != nil || !isHost(host) {
		return "", errors.New("want host:port")
	}
	return text, nil
}
