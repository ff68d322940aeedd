package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/cmd/rocketlet/operator"
	"github.com/rocketlet/rocketlet/remoting"
)

const probeTimeout = 3 * time.Second

func askCluster(ctx context.Context, nameserver string) (remoting.ClusterInfo, error) {
	var cluster remoting.ClusterInfo
	response, err := probe(ctx, nameserver, remoting.NewRequest(remoting.GetBrokerClusterInfo))
	if err == nil {
		err = remoting.UnmarshalBody(response.Body, &cluster)
	}
	if err != nil {
		return cluster, fmt.Errorf("nameserver at %s: %w", nameserver, err)
	}
	return cluster, nil
}

// askBrokerName fails if the broker is not ready. It needs no credentials.
func askBrokerName(ctx context.Context, broker string) (string, error) {
	response, err := probe(ctx, broker, remoting.NewRequest(remoting.CheckReadiness))
	if err != nil {
		return "", fmt.Errorf("broker at %s: %w", broker, err)
	}
	return string(response.Body), nil
}

// probeSend uses the topic that every broker keeps under its own name, as mqadmin's sendMsgStatus does.
func probeSend(ctx context.Context, broker, brokerName string) error {
	// Under access control the broker's own word has to do: a send would be logged and counted as an intruder's.
	// So does a follower's, which takes no sends.
	response, err := probe(ctx, broker, remoting.NewRequest(remoting.CheckReadiness))
	if response == nil || string(response.Field("guarded")) == "true" || string(response.Field("following")) == "true" {
		if err != nil {
			return fmt.Errorf("broker %s at %s: %w", brokerName, broker, err)
		}
		return nil
	}
	request := remoting.NewRequest(remoting.SendMessage).
		With("producerGroup", api.HealthGroup).
		With("topic", brokerName).
		With("defaultTopic", "TBW102").
		WithInt("defaultTopicQueueNums", 1).
		WithInt("queueId", 0).
		WithInt("sysFlag", 0).
		WithInt("flag", 0).
		WithInt("bornTimestamp", time.Now().UnixMilli()).
		WithBody([]byte("health"))
	if _, err := probe(ctx, broker, request); err != nil {
		return fmt.Errorf("send to %s at %s: %w", brokerName, broker, err)
	}
	return nil
}

// probe returns a refusal both as the response and as an error.
func probe(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	response, err := call(ctx, address, nil, request)
	if !errors.Is(err, remoting.ErrClosed) {
		return response, err
	}
	// A port that enforces TLS hangs up on plain text. The probe carries no secret, so any certificate will do.
	own, tlsErr := operator.ClientCertificates("", "")
	if tlsErr == nil {
		response, tlsErr = call(ctx, address, &tls.Config{InsecureSkipVerify: true, Certificates: own}, request)
	}
	if tlsErr != nil {
		return response, fmt.Errorf("%w, and over TLS: %w", err, tlsErr)
	}
	return response, nil
}

func call(ctx context.Context, address string, config *tls.Config, request *remoting.Command) (*remoting.Command, error) {
	return remoting.Ask(ctx, address, remoting.ClientOptions{TLS: config}, request)
}
