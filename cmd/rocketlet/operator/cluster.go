// Package operator holds the subcommands of rocketlet that talk to running brokers. All of them use the remoting port.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

// cluster is the servers that one command talks to.
type cluster struct {
	identity
	namesrvAddr, brokerAddr, clusterName string
	timeout                              time.Duration

	mu      sync.Mutex
	clients map[string]*remoting.Client
}

type broker struct{ Name, Cluster, Address string }

func (c *cluster) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&c.namesrvAddr, "namesrvAddr", "n", "", "ask these nameservers (`host:port;host:port`); by default NAMESRV_ADDR, then 127.0.0.1:9876")
	flags.StringVarP(&c.brokerAddr, "brokerAddr", "b", "", "talk only to the broker at this `host:port`")
	flags.StringVarP(&c.clusterName, "clusterName", "c", "", "talk only to the brokers of this `cluster`")
	flags.DurationVar(&c.timeout, "timeout", 10*time.Second, "give up on a request after this long")
	c.identity.addFlags(flags)
}

func (c *cluster) close() {
	for _, client := range c.clients {
		_ = client.Close()
	}
}

func (c *cluster) client(ctx context.Context, address string) (*remoting.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client := c.clients[address]; client != nil {
		return client, nil
	}
	options, err := c.clientOptions()
	if err != nil {
		return nil, err
	}
	client, err := remoting.Dial(ctx, address, options)
	if c.clients == nil {
		c.clients = map[string]*remoting.Client{}
	}
	if err == nil {
		c.clients[address] = client
	}
	return client, err
}

// call returns a successful response.
func (c *cluster) call(ctx context.Context, address string, request *remoting.Command) (response *remoting.Command, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	client, err := c.client(ctx, address)
	if err == nil {
		response, err = client.Call(ctx, request)
	}
	switch {
	case errors.Is(err, remoting.ErrClosed) && !c.usesTLS():
		return nil, fmt.Errorf("%s: %w (if it enforces TLS, use --tls)", address, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", address, err)
	case response.ResponseCode() == remoting.NoPermission && c.accessKey() == "":
		return nil, fmt.Errorf("%s: %w (credentials go in %s and %s)", address, response.Err(), accessKeyVariable, secretKeyVariable)
	case response.Err() != nil:
		return nil, fmt.Errorf("%s: %w", address, response.Err())
	}
	return response, nil
}

// Nameservers returns those that the flag names, or else NAMESRV_ADDR, or else the one on this machine.
func Nameservers(flag string) ([]string, error) {
	var s settings.Settings
	err := s.Set("namesrvAddr", cmp.Or(flag, os.Getenv("NAMESRV_ADDR"), fmt.Sprintf("127.0.0.1:%d", settings.DefaultNamesrvPort)))
	if err == nil && len(s.NamesrvAddr) == 0 {
		err = errors.New("no nameserver is named")
	}
	return s.NamesrvAddr, err
}

// askNameserver takes the first answer.
func (c *cluster) askNameserver(ctx context.Context, request *remoting.Command, into any) error {
	addresses, err := Nameservers(c.namesrvAddr)
	for _, address := range addresses {
		var response *remoting.Command
		if response, err = c.call(ctx, address, request); err == nil {
			return remoting.UnmarshalBody(response.Body, into)
		}
	}
	return err
}

// brokers returns the masters that the flags select, by name.
func (c *cluster) brokers(ctx context.Context) (selected []broker, err error) {
	if c.brokerAddr != "" {
		return []broker{{Name: c.brokerAddr, Address: c.brokerAddr}}, nil
	}
	var info remoting.ClusterInfo
	if err := c.askNameserver(ctx, remoting.NewRequest(remoting.GetBrokerClusterInfo), &info); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(info.Brokers)) {
		if data := info.Brokers[name]; data.Addrs[remoting.MasterID] != "" && cmp.Or(c.clusterName, data.Cluster) == data.Cluster {
			selected = append(selected, broker{name, data.Cluster, data.Addrs[remoting.MasterID]})
		}
	}
	switch {
	case len(selected) > 0:
		return selected, nil
	case c.clusterName != "":
		return nil, fmt.Errorf("no broker of the cluster %q is registered", c.clusterName)
	}
	return nil, errors.New("no broker is registered")
}

// each visits every broker, and fails if any visit does.
func (c *cluster) each(ctx context.Context, visit func(broker) error) error {
	brokers, err := c.brokers(ctx)
	for _, b := range brokers {
		err = errors.Join(err, visit(b))
	}
	return err
}

// whereKnown is each for a topic, a group or a transaction that only some brokers need have.
func (c *cluster) whereKnown(ctx context.Context, visit func(broker) error) error {
	var unknown error
	known := false
	err := c.each(ctx, func(b broker) error {
		err := visit(b)
		if refused(err, remoting.TopicNotExist, remoting.SubscriptionGroupNotExist, remoting.QueryNotFound) {
			unknown = err
			return nil
		}
		known = true
		return err
	})
	if !known {
		return cmp.Or(err, unknown)
	}
	return err
}

func refused(err error, codes ...remoting.ResponseCode) bool {
	response, isResponse := errors.AsType[*remoting.ResponseError](err)
	return isResponse && slices.Contains(codes, response.Code)
}
