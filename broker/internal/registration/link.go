package registration

import (
	"context"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

const (
	shortestRetry = 20 * time.Millisecond
	longestRetry  = time.Second
	// unregisterTimeout is short because closing the connection unregisters too.
	unregisterTimeout = 500 * time.Millisecond
	// incrementalFrom is the number of topics from which a change sends only what differs, so that creating many does not
	// encode them all each time.
	incrementalFrom = 512
)

// link is the connection to one nameserver. It stays open, since a nameserver drops a broker whose connection closes.
type link struct {
	registrar *Registrar
	address   string
	changed   chan struct{}

	// Owned by run: the connection, and what was last registered on it.
	client *remoting.Client
	as     registrant
	sent   map[string]remoting.QueueData

	// Guarded by the registrar's lock.
	registered int64 // the last generation that the nameserver took
	failure    error // of the last attempt
	working    *remoting.Client
}

// registrant is a broker as a nameserver knows it.
type registrant struct {
	Identity
	address string
}

func (b registrant) request(code remoting.RequestCode) *remoting.Command {
	return remoting.NewRequest(code).With("clusterName", b.Cluster).With("brokerName", b.Name).WithInt("brokerId", b.ID).With("brokerAddr", b.address)
}

func (l *link) run() {
	r := l.registrar
	defer l.leave()
	periodic := time.NewTicker(r.options.Interval)
	defer periodic.Stop()
	for whole, retry := true, shortestRetry; ; {
		generation := r.currentGeneration()
		err := l.register(generation, whole)
		if r.ctx.Err() != nil {
			return
		}
		l.report(generation, err)
		if err == nil {
			retry = shortestRetry
			select {
			case <-l.changed:
				whole = false
				continue
			case <-periodic.C:
				whole = true
				continue
			case <-l.client.Done():
			case <-r.ctx.Done():
				return
			}
		}
		l.dropBrokenClient()
		select {
		case <-time.After(retry):
			whole, retry = true, min(2*retry, longestRetry)
		case <-r.ctx.Done():
			return
		}
	}
}

// dropBrokenClient keeps a connection that is still open: one refused registration must not take the broker's routes away.
func (l *link) dropBrokenClient() {
	if l.client == nil {
		return
	}
	select {
	case <-l.client.Done():
		l.client, l.as, l.sent = nil, registrant{}, nil
	default:
	}
}

func (l *link) register(generation int64, whole bool) error {
	r := l.registrar
	if l.client == nil {
		ctx, cancel := context.WithTimeout(r.ctx, r.options.Timeout)
		defer cancel()
		client, err := remoting.Dial(ctx, l.address, r.options.Client)
		if err != nil {
			return err
		}
		l.client = client
	}
	broker := registrant{r.options.Broker.Identity(), r.options.Broker.Address(l.client.LocalAddr())}
	if broker.address != l.as.address || broker.Name != l.as.Name || broker.Cluster != l.as.Cluster {
		l.unregister()
	}
	body, err := remoting.MarshalBody(remoting.RegisterBrokerBody{Table: remoting.TopicConfigTable{
		// Nameservers ignore changes to known topics until the version moves.
		DataVersion: remoting.DataVersion{Counter: generation, StateVersion: broker.Epoch, Timestamp: r.started.UnixMilli()},
		Topics:      l.topicsToSend(whole || broker != l.as),
	}})
	if err != nil {
		return err
	}
	l.as = broker
	request := broker.request(remoting.RegisterBroker).With("haServerAddr", broker.address).WithBool("compressed", false).
		WithInt("bodyCrc32", int64(remoting.BodyCRC(body))).WithBody(body)
	ctx, cancel := context.WithTimeout(r.ctx, r.options.Timeout)
	defer cancel()
	response, err := l.client.Call(ctx, request)
	if err != nil {
		_ = l.client.Close() // it may lead nowhere any more
		return err
	}
	return response.Err()
}

func (l *link) topicsToSend(whole bool) remoting.Table[remoting.TopicConfig] {
	topics := l.registrar.options.Broker.Topics()
	previous, table := l.sent, remoting.Table[remoting.TopicConfig]{}
	l.sent = nil
	if len(topics) >= incrementalFrom {
		l.sent = make(map[string]remoting.QueueData, len(topics))
		for _, topic := range topics {
			queues := topic.QueueData("")
			if old, known := previous[topic.TopicName]; !known || old != queues {
				table[topic.TopicName] = topic
			}
			l.sent[topic.TopicName] = queues
		}
	}
	// With no difference to be seen, a topic may have been deleted, from the nameserver too, and made again.
	if whole || len(table) == 0 {
		for _, topic := range topics {
			table[topic.TopicName] = topic
		}
	}
	return table
}

func (l *link) report(generation int64, err error) {
	r := l.registrar
	r.mu.Lock()
	first, wasFailing := l.registered == 0, l.failure != nil
	if l.failure, l.working = err, nil; err == nil {
		l.registered, l.working = generation, l.client
	}
	close(r.progress)
	r.progress = make(chan struct{})
	r.mu.Unlock()

	if err != nil && !wasFailing {
		r.options.Logger.Warn().Str("nameserver", l.address).Err(err).Msg("cannot register with the nameserver, and will keep trying")
	} else if err == nil && (first || wasFailing) {
		r.options.Logger.Info().Str("nameserver", l.address).Str("address", l.as.address).Msg("registered with the nameserver")
	}
}

func (l *link) unregister() {
	if l.as.address == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), unregisterTimeout)
	defer cancel()
	_, _ = l.client.Call(ctx, l.as.request(remoting.UnregisterBroker)) // if it fails, the entry expires
}

func (l *link) leave() {
	if l.client != nil {
		l.unregister()
		_ = l.client.Close()
	}
}
