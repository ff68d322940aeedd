package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/cmd/rocketlet/operator"
	"github.com/rocketlet/rocketlet/remoting"
)

const probeTimeout = 3 * time.Second

func askCluster(ctx context.Context, nameserver string) (remoting.ClusterInfo, error) {
	var cluster remoting.ClusterInfo
	body, err := probe(ctx, nameserver, remoting.NewRequest(remoting.GetBrokerClusterInfo))
	if err == nil {
		err = remoting.UnmarshalBody(body, &cluster)
	}
	if err != nil {
		return cluster, fmt.Errorf("nameserver at %s: %w", nameserver, err)
	}
	return cluster, nil
}

// askBrokerName fails if the broker is not ready. It needs no credentials.
func askBrokerName(ctx context.Context, broker string) (string, error) {
	name, err := probe(ctx, broker, remoting.NewRequest(remoting.CheckReadiness))
	if err != nil {
		return "", fmt.Errorf("broker at %s: %w", broker, err)
	}
	return string(name), nil
}

// probeSend uses the topic that every broker keeps under its own name, as mqadmin's sendMsgStatus does.
func probeSend(ctx context.Context, broker, brokerName string) error {
	request := remoting.NewRequest(remoting.SendMessage).
		With("producerGroup", "rocketlet-health").
		With("topic", brokerName).
		With("defaultTopic", "TBW102").
		WithInt("defaultTopicQueueNums", 1).
		WithInt("queueId", 0).
		WithInt("sysFlag", 0).
		WithInt("flag", 0).
		WithInt("bornTimestamp", time.Now().UnixMilli()).
		WithBody([]byte("health"))
	_, err := probe(ctx, broker, request)
	if refused, is := errors.AsType[*remoting.ResponseError](err); is && refused.Code == remoting.NoPermission {
		// Under access control the broker's own word has to do.
		if _, notReady := askBrokerName(ctx, broker); notReady == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("send to %s at %s: %w", brokerName, broker, err)
	}
	return nil
}

// probe returns the body of a successful response.
func probe(ctx context.Context, address string, request *remoting.Command) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	body, err := call(ctx, address, nil, request)
	if !errors.Is(err, remoting.ErrClosed) {
		return body, err
	}
	// A port that enforces TLS hangs up on plain text. The probe carries no secret, so any certificate will do.
	own, tlsErr := operator.ClientCertificates("", "")
	if tlsErr == nil {
		body, tlsErr = call(ctx, address, &tls.Config{InsecureSkipVerify: true, Certificates: own}, request)
	}
	if tlsErr != nil {
		return nil, fmt.Errorf("%w, and over TLS: %w", err, tlsErr)
	}
	return body, nil
}

func call(ctx context.Context, address string, config *tls.Config, request *remoting.Command) ([]byte, error) {
	client, err := remoting.Dial(ctx, address, remoting.ClientOptions{TLS: config})
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	response, err := client.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return response.Body, response.Err()
}
