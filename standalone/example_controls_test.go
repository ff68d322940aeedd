package standalone_test

import (
	"fmt"
	"log"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/standalone"
)

// startPair stands in for [standalone.ForTest], which needs a test.
func startPair() *standalone.Pair {
	options, _ := standalone.DevOptions()
	pair, err := standalone.Start(options)
	if err != nil {
		log.Fatal(err)
	}
	return pair
}

func ExamplePair_FastForward() {
	pair := startPair()
	defer func() { _ = pair.Close() }()

	_, _ = pair.Publish(api.Publication{Topic: "reminders", Body: "pay now", Delay: api.Duration(2 * time.Hour)})
	for range 2 {
		_ = pair.FastForward(time.Hour)
		reminders, err := pair.Messages(api.Match{Topic: "reminders"})
		fmt.Println(len(reminders), err)
	}
	// Output:
	// 0 <nil>
	// 1 <nil>
}

func ExamplePair_WaitForMessages() {
	pair := startPair()
	defer func() { _ = pair.Close() }()

	half, _ := pair.Publish(api.Publication{Topic: "orders", Body: "order 1", TransactionGroup: "shop"})
	wait := api.MessageWait{Match: api.Match{Topic: "orders"}, Timeout: api.Duration(time.Millisecond)}
	_, err := pair.WaitForMessages(wait)
	fmt.Println(err)

	_, _ = pair.Commit(half.ID)
	orders, _ := pair.WaitForMessages(wait)
	fmt.Println(orders[0].Body)
	// Output:
	// timed out: after 1ms, 0 of 1 messages match. A transaction of the producer group "shop" is undecided
	// order 1
}

func ExamplePair_Inject() {
	pair := startPair()
	defer func() { _ = pair.Close() }()

	_ = pair.Inject(api.Fault{Kind: api.RefuseSend, Topic: "orders", Code: 14, Times: 1})
	for range 2 {
		_, err := sendByRoute(pair, "orders")
		fmt.Println("refused:", err != nil)
	}
	// Output:
	// refused: true
	// refused: false
}
