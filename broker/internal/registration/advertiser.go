package registration

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const lookupTimeout = 2 * time.Second

var (
	loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	// hostName allows underscores, which the names of compose services have.
	hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,247}$`)
)

// AdvertiserOptions configures an [Advertiser].
type AdvertiserOptions struct {
	// Host is brokerIP1: an address or a host name. If empty, each client is told the address by which it came.
	Host string
	Port uint16
	// Bind is the address that the broker listens on. Unless it is a wildcard, no other is worth advertising.
	Bind netip.Addr
	// Gateway, if set, is a peer that is told 127.0.0.1: in a container, connections to a published port come from the
	// [DefaultGateway], and their clients are on the host.
	Gateway netip.Addr
}

// Advertiser says at which host and port a client can reach the broker. It is safe for concurrent use.
type Advertiser struct {
	bind, gateway netip.Addr
	changing      sync.Mutex
	current       atomic.Pointer[advertised]
}

type advertised struct {
	host    string
	port    uint16
	address string     // both, if there is a host
	ipv4    netip.Addr // of the host, if it has one
}

// NewAdvertiser returns an advertiser. It looks up a host name, as SetHost does.
func NewAdvertiser(options AdvertiserOptions) (*Advertiser, error) {
	a := &Advertiser{bind: options.Bind.Unmap(), gateway: options.Gateway.Unmap()}
	a.current.Store(&advertised{port: options.Port})
	if err := a.SetHost(options.Host); err != nil {
		return nil, err
	}
	return a, nil
}

// Host returns the fixed host, or "" if there is none.
func (a *Advertiser) Host() string { return a.current.Load().host }

// SetHost changes the fixed host; "" removes it. A name is looked up once, for the store host, which can take two seconds.
// It need not resolve here, as long as it does for clients.
func (a *Advertiser) SetHost(host string) error {
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	switch {
	case err == nil && ip.IsUnspecified():
		return fmt.Errorf("%s is no address that a client can dial: name one, or leave it empty to tell each client the address it came by", host)
	case err == nil:
		ip = ip.Unmap()
		host = ip.String()
	case hostName.MatchString(host):
		ip = lookUpIPv4(host)
	case host != "":
		return fmt.Errorf("%q is neither an IP address nor a host name", host)
	}
	if !ip.Is4() {
		ip = netip.Addr{}
	}
	a.change(func(next *advertised) { next.host, next.ipv4 = host, ip })
	return nil
}

// SetPort changes the advertised port, for a broker whose real port is mapped to another.
func (a *Advertiser) SetPort(port uint16) { a.change(func(next *advertised) { next.port = port }) }

func (a *Advertiser) change(edit func(*advertised)) {
	a.changing.Lock()
	defer a.changing.Unlock()
	next := *a.current.Load()
	edit(&next)
	next.address = net.JoinHostPort(next.host, strconv.Itoa(int(next.port)))
	a.current.Store(&next)
}

func lookUpIPv4(name string) netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", name)
	if err != nil || len(ips) == 0 {
		return netip.Addr{}
	}
	return ips[0].Unmap()
}

// Address returns the host:port for the client whose socket has these two ends. For a registration, pass the local end of the
// nameserver connection and no remote.
func (a *Advertiser) Address(local, remote netip.AddrPort) string {
	current := a.current.Load()
	if current.host != "" {
		return current.address
	}
	return netip.AddrPortFrom(a.reachedBy(local, remote), current.port).String()
}

// StoreHost returns the address to stamp on the messages sent to that client. It is always IPv4, since the Go client misreads
// any other, and so is 127.0.0.1 where there is no such address.
func (a *Advertiser) StoreHost(local, remote netip.AddrPort) netip.AddrPort {
	current := a.current.Load()
	ip := current.ipv4
	if !ip.IsValid() {
		if ip = a.reachedBy(local, remote); !ip.Is4() {
			ip = loopback
		}
	}
	return netip.AddrPortFrom(ip, current.port)
}

func (a *Advertiser) reachedBy(local, remote netip.AddrPort) netip.Addr {
	switch ip := local.Addr().Unmap(); {
	case a.gateway.IsValid() && remote.Addr().Unmap() == a.gateway:
		return loopback
	case a.bind.IsValid() && !a.bind.IsUnspecified():
		return a.bind
	case !ip.IsValid() || ip.IsUnspecified() || ip == netip.IPv6Loopback():
		return loopback // "localhost" often arrives as ::1, and the Go client cannot read an IPv6 address in a route
	default:
		return ip
	}
}
