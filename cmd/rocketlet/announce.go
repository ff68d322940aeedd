package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/settings"
)

// announce tells people and programs that the servers are ready.
func (l *launch) announce(command *cobra.Command, s settings.Settings, a addresses, log zerolog.Logger) error {
	stdout := command.OutOrStdout()
	if err := l.addressesFile.write(a, stdout); err != nil {
		return err
	}
	// Beside JSON on standard output, anything else would be in a reader's way.
	if l.addressesFile == "-" {
		stdout = command.ErrOrStderr()
	}
	// Servers that work go on even if nobody reads this.
	_, _ = io.WriteString(stdout, l.bootLines(s, a))

	if a.HTTP != "" {
		log.Info().Str("url", s.HTTPScheme()+"://"+a.HTTP+"/").Msg("console and HTTP API")
	}
	if a.GRPC != "" {
		log.Info().Str("endpoint", a.GRPC).Msg("gRPC clients")
	}
	switch {
	case settings.IsLoopback(s.BindHost()):
		log.Info().Msg("only this machine can connect: to open it to others, add bindAddress=0.0.0.0")
	case l.dev:
		log.Warn().Str("bindAddress", s.BindHost()).Msg("other machines can connect, and can use the test controls")
	}
	if l.dev {
		log.Info().Msg("test mode: all data is thrown away on exit")
	}
	return nil
}

// bootLines are Apache RocketMQ's, word for word, because scripts wait for them.
func (l *launch) bootLines(s settings.Settings, a addresses) string {
	var lines strings.Builder
	if l.role != brokerRole {
		fmt.Fprintf(&lines, "The Name Server boot success. serializeType=JSON, address %s\n", withHost(a.Namesrv, s.BindHost()))
	}
	if l.role != nameserverRole {
		fmt.Fprintf(&lines, "The broker[%s, %s] boot success. serializeType=JSON and name server is %s\n",
			s.BrokerName, withHost(a.Broker, cmp.Or(s.BrokerIP1, s.BindHost())), a.Namesrv)
	}
	if l.enableProxy && a.GRPC != "" {
		lines.WriteString("rocketmq-proxy startup successfully\n")
	}
	return lines.String()
}

func withHost(address, host string) string {
	_, port, _ := net.SplitHostPort(address) // a listener's address always splits
	return net.JoinHostPort(host, port)
}
