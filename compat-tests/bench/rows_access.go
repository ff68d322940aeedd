package main

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

func init() {
	const providers = "org.apache.rocketmq.auth."
	guarded := servers.Options{Settings: map[string]string{
		"authenticationEnabled": "true", "authorizationEnabled": "true",
		"initAuthenticationUser":               `{"username":"bench-admin","password":"admin-secret"}`,
		"innerClientAuthenticationCredentials": `{"accessKey":"bench-admin","secretKey":"admin-secret"}`,
		"authenticationMetadataProvider":       providers + "authentication.provider.LocalAuthenticationMetadataProvider",
		"authorizationMetadataProvider":        providers + "authorization.provider.LocalAuthorizationMetadataProvider",
	}}
	registerNotSlower(report.Features, Row{
		Name: "access-control", Title: "Send 1 KiB, signed by a user with a policy", Last: true, Prepare: pipelinedSends.prepare,
		Sides: []Side{withUser(rocketletWith(guarded)), withUser(apacheWith("apache-acl", guarded, pipelinedSends.prepare))},
	})
}

// withUser makes the generator a normal user, since a super user skips the policies.
func withUser(side Side) Side {
	start := side.Start
	side.Start = func(t *Target) (*Instance, error) {
		instance, err := start(t)
		if err != nil {
			return nil, err
		}
		if err := createUser(instance.Server.Broker); err != nil {
			return nil, errors.Join(err, instance.Stop())
		}
		instance.Sign = remoting.SignAs("bench-user", "user-secret")
		return instance, nil
	}
	return side
}

func createUser(broker string) error {
	ctx, cancel := context.WithTimeout(context.Background(), stallLimit)
	defer cancel()
	admin, err := remoting.Dial(ctx, broker, remoting.ClientOptions{Sign: remoting.SignAs("bench-admin", "admin-secret")})
	if err != nil {
		return err
	}
	defer func() { _ = admin.Close() }()
	if _, err := mustCall(ctx, admin, remoting.NewRequest(remoting.AuthCreateUser).With("username", "bench-user").
		WithBody(asJSON(map[string]any{"username": "bench-user", "password": "user-secret", "userType": "Normal"}))); err != nil {
		return err
	}
	var entries []map[string]any
	for _, resource := range []string{"Topic:bench*", "Group:*"} {
		entries = append(entries, map[string]any{"resource": resource, "actions": []string{"Pub", "Sub", "Create", "Get"}, "decision": "Allow"})
	}
	_, err = mustCall(ctx, admin, remoting.NewRequest(remoting.AuthCreateACL).With("subject", "User:bench-user").
		WithBody(asJSON(map[string]any{"subject": "User:bench-user", "policies": []any{map[string]any{"policyType": "Custom", "entries": entries}}})))
	return err
}

// signedBy has every link sign its requests, unless sign is nil.
func (f fleet) signedBy(sign func(*remoting.Command)) fleet {
	for _, l := range f {
		l.sign = sign
	}
	return f
}

// signQueued encodes the queued requests again, each with its signature.
func (l *link) signQueued() error {
	var request remoting.Command
	signed := l.spare[:0]
	for rest := l.out; len(rest) > 0; {
		size := 4 + int(binary.BigEndian.Uint32(rest))
		if err := request.Decode(rest[:size]); err != nil {
			return err
		}
		l.sign(&request)
		signed, rest = request.AppendTo(signed), rest[size:]
	}
	l.out, l.spare = signed, l.out
	return nil
}
