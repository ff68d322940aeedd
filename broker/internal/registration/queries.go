package registration

import (
	"context"
	"errors"

	"github.com/rocketlet/rocketlet/remoting"
)

// ErrNoNameserver means that the broker is registered with no nameserver at the moment.
var ErrNoNameserver = errors.New("no nameserver is connected")

// Route asks the nameservers for a topic's route. For an unknown topic the error is a [*remoting.ResponseError] with TOPIC_NOT_EXIST.
func (r *Registrar) Route(ctx context.Context, topic string) (remoting.TopicRoute, error) {
	var route remoting.TopicRoute
	err := r.ask(ctx, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", topic), &route)
	return route, err
}

// ask takes the first successful answer. A refusal is not final, since a nameserver that has just restarted knows little.
func (r *Registrar) ask(ctx context.Context, request *remoting.Command, body any) error {
	var failures []error
	for _, client := range r.workingClients() {
		attempt, cancel := context.WithTimeout(ctx, r.options.Timeout)
		response, err := client.Call(attempt, request)
		cancel()
		if err == nil {
			err = response.Err()
		}
		if err == nil {
			return remoting.UnmarshalBody(response.Body, body)
		}
		failures = append(failures, err)
	}
	if len(failures) == 0 {
		return ErrNoNameserver
	}
	return errors.Join(failures...)
}

func (r *Registrar) workingClients() (clients []*remoting.Client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		if l.working != nil {
			clients = append(clients, l.working)
		}
	}
	return clients
}

// Registered reports whether a nameserver took the latest registration that was tried.
func (r *Registrar) Registered() bool { return len(r.workingClients()) > 0 }
