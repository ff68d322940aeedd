package deploy

import (
	"testing"

	"github.com/rocketlet/rocketlet/internal/processtest"
	"github.com/rocketlet/rocketlet/remoting"
)

func (n *network) call(t *testing.T, address string, request *remoting.Command) []byte {
	t.Helper()
	var client *remoting.Client
	var err error
	n.Do(func() { client, err = remoting.Dial(t.Context(), address, remoting.ClientOptions{}) })
	must(t, err)
	defer func() { _ = client.Close() }()
	response, err := client.Call(t.Context(), request)
	must(t, err)
	must(t, response.Err())
	return response.Body
}

// expectBroker checks which broker address a client in this network is given, and that a send there succeeds.
func (n *network) expectBroker(t *testing.T, nameserver, want string) {
	t.Helper()
	var route remoting.TopicRoute
	must(t, remoting.UnmarshalBody(n.call(t, nameserver, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", "TBW102")), &route))
	if got := route.Brokers[0].Addrs[remoting.MasterID]; got != want {
		t.Fatalf("the route names %s, want %s", got, want)
	}
	expectSuccess(t, n.start(t, processtest.Command(t, binary, "health", "-n", nameserver)))
}

func TestHostAndSiblingConnectWithNoAddressSet(t *testing.T) {
	host := newHost(t)
	inside, sibling := host.attach(t, "192.0.2.2"), host.attach(t, "192.0.2.3")
	c := newContainer(t)
	inside.start(t, c.command(t)).Await(t, "The broker[")
	host.publish(t, "127.0.0.1:9876", "192.0.2.2:9876")
	host.publish(t, "127.0.0.1:10911", "192.0.2.2:10911")

	host.expectBroker(t, "127.0.0.1:9876", "127.0.0.1:10911")
	sibling.expectBroker(t, "192.0.2.2:9876", "192.0.2.2:10911")
	expectSuccess(t, inside.start(t, c.command(t, "rocketlet", "health")))
}

func TestRemappedPortsAfterUpdateBrokerConfig(t *testing.T) {
	host := newHost(t)
	inside := host.attach(t, "192.0.2.2")
	c := newContainer(t)
	inside.start(t, c.command(t, "--dev")).Await(t, "The broker[")
	host.publish(t, "127.0.0.1:32768", "192.0.2.2:9876")
	host.publish(t, "127.0.0.1:32769", "192.0.2.2:10911")

	update := remoting.NewRequest(remoting.UpdateBrokerConfig).WithBody([]byte("brokerIP1=127.0.0.1\nlistenPort=32769\n"))
	host.call(t, "127.0.0.1:32769", update)
	host.expectBroker(t, "127.0.0.1:32768", "127.0.0.1:32769")
	expectSuccess(t, inside.start(t, c.command(t, "rocketlet", "health")))
}

func TestSeparateContainersFindEachOther(t *testing.T) {
	host := newHost(t)
	host.attach(t, "192.0.2.2").start(t, newContainer(t).command(t, "sh", "mqnamesrv")).Await(t, "boot success")
	host.attach(t, "192.0.2.3").start(t, newContainer(t).command(t, "sh", "mqbroker", "-n", "192.0.2.2:9876")).Await(t, "boot success")
	host.attach(t, "192.0.2.4").expectBroker(t, "192.0.2.2:9876", "192.0.2.3:10911")
}

func TestOutsideTheImageOnlyLoopbackIsOpen(t *testing.T) {
	host := newHost(t)
	machine := host.attach(t, "192.0.2.2")
	machine.start(t, processtest.Command(t, binary)).Await(t, "The broker[")
	machine.expectBroker(t, "127.0.0.1:9876", "127.0.0.1:10911")
	for _, port := range []string{"9876", "10909", "10911", "10913", "8081"} {
		host.start(t, processtest.Command(t, binary, "health", "-n", "192.0.2.2:"+port)).Await(t, "connection refused")
	}
}

func TestAnotherMachineIsGivenBrokerIP1(t *testing.T) {
	host := newHost(t)
	host.attach(t, "192.0.2.2").start(t, newContainer(t).command(t, "brokerIP1="+gateway)).Await(t, "The broker[")
	host.publish(t, gateway+":9876", "192.0.2.2:9876")
	host.publish(t, gateway+":10911", "192.0.2.2:10911")
	host.attach(t, "192.0.2.9").expectBroker(t, gateway+":9876", gateway+":10911")
}
