package registration

import (
	"context"

	"github.com/rocketlet/rocketlet/remoting"
)

// AskBroker makes one request of a broker that a route names. A refusal is a [*remoting.ResponseError].
func (r *Registrar) AskBroker(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	client, err := remoting.Dial(ctx, address, r.options.Client)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	response, err := client.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return response, response.Err()
}
