package standalone_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/standalone"
)

// A test starts a pair of its own, and gives the nameserver's address to any RocketMQ client.
func ExampleForTest() {
	_ = func(t *testing.T) {
		pair := standalone.ForTest(t, "topics=orders:4", "transactionTimeOut=100ms")
		t.Setenv("NAMESRV_ADDR", pair.NameserverAddr())
	}
}

// Without a test, as in TestMain, start and close the pair yourself.
func ExampleStart() {
	options, err := standalone.DevOptions("topics=orders:4")
	if err != nil {
		log.Fatal(err)
	}
	pair, err := standalone.Start(options)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = pair.Close() }()

	response, err := call(pair.NameserverAddr(), remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", "orders"))
	var route remoting.TopicRoute
	if err == nil {
		err = remoting.UnmarshalBody(response.Body, &route)
	}
	fmt.Println(route.Queues[0].BrokerName, route.Queues[0].WriteQueueNums, err)
	// Output: broker-a 4 <nil>
}

func call(address string, request *remoting.Command) (*remoting.Command, error) {
	client, err := remoting.Dial(context.Background(), address, remoting.ClientOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	response, err := client.Call(context.Background(), request)
	if err != nil {
		return nil, err
	}
	return response, response.Err()
}
