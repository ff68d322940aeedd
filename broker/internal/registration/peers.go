package registration

import (
	"context"

	"github.com/rocketlet/rocketlet/remoting"
)

// AskBroker makes one request of a broker that a route names. A refusal is a [*remoting.ResponseError].
func (r *Registrar) AskBroker(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	return remoting.Ask(ctx, address, r.options.Client, request)
}
