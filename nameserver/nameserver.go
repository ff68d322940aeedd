// Package nameserver tells clients which brokers have a topic. It speaks RocketMQ's nameserver protocol, so Apache's brokers can
// register with it as well as ours.
package nameserver

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/remoting"
)

// DefaultBrokerExpiry is how long a silent broker stays in the routes.
const DefaultBrokerExpiry = 120 * time.Second

// LocalBroker is a master in the same process. It is asked on each request instead of registering, so its routes never lag.
// Its methods run on the nameserver's event loop, with no lock held, and must not block for long.
type LocalBroker interface {
	Identity() (cluster, name string)
	// Address returns the host:port to advertise to the client whose socket has these two ends.
	Address(local, remote netip.AddrPort) string
	// Topic may create a topic on its first mention.
	Topic(name string) (remoting.TopicConfig, bool)
	TopicNames() []string
}

// Options configures a [Server]. Only Listener is required.
type Options struct {
	// Listener is closed by the server, also when it fails to start.
	Listener net.Listener
	Logger   zerolog.Logger
	TLS      remoting.TLSOptions
	// BrokerExpiry applies to brokers that name no timeout of their own.
	BrokerExpiry time.Duration
	Local        LocalBroker
	// Guard, if set, sees each request that changes state, and refuses it with NO_PERMISSION by returning an error.
	Guard func(conn *remoting.Conn, request *remoting.Command) error
	// KVConfigPath is the file that keeps the KV config, in Apache's format. Without it the config lasts as long as the server.
	KVConfigPath string
	// OrderMessageEnable adds a topic's ORDER_TOPIC_CONFIG entry to its route.
	OrderMessageEnable bool

	// As in [remoting.Options].
	MaxConnections int
	IdleTimeout    time.Duration
	Budget         *remoting.Budget
}

// Server is a running nameserver.
type Server struct {
	options  Options
	wire     *remoting.Server
	registry *registry
	kv       *kvConfig
	settings settings
}

// Start serves on the listener until Close.
func Start(options Options) (*Server, error) {
	if options.Listener == nil {
		return nil, errors.New("the nameserver needs a listener")
	}
	options.BrokerExpiry = cmp.Or(options.BrokerExpiry, DefaultBrokerExpiry)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, remoting.DefaultIdleTimeout)
	kv, err := openKVConfig(options.KVConfigPath)
	if err != nil {
		_ = options.Listener.Close()
		return nil, err
	}
	s := &Server{options: options, kv: kv, registry: &registry{log: options.Logger}}
	s.settings.orderMessageEnable.Store(options.OrderMessageEnable)
	s.settings.returnOrderTopicConfigToBroker.Store(true)
	s.wire, err = remoting.Serve(remoting.Options{
		Listeners: []net.Listener{options.Listener},
		Open: func(conn *remoting.Conn) remoting.Session {
			return &session{Server: s, conn: conn, local: conn.LocalAddr(), remote: conn.RemoteAddr()}
		},
		Logger:         options.Logger,
		TLS:            options.TLS,
		Loops:          1,
		MaxConnections: options.MaxConnections,
		IdleTimeout:    options.IdleTimeout,
		Budget:         options.Budget,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.options.Listener.Addr() }

// Close ends all connections, and with them all registrations.
func (s *Server) Close() error { return s.wire.Close() }
