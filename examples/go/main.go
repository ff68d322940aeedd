// This program takes three orders, each in a transaction with its message, and shows which of them a consumer gets.
//
//	go run . [NAMESERVER]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

const topic = "example-orders"

// shop stands for a service and its database.
type shop struct{ saved sync.Map }

// ExecuteLocalTransaction runs once the broker holds the message, which no consumer can see yet.
func (s *shop) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	order := string(m.Body)
	switch order {
	case "piano":
		fmt.Println("shop: piano is out of stock, so roll back")
		return primitive.RollbackMessageState
	case "lamp":
		s.saved.Store(order, true)
		fmt.Println("shop: lamp is saved, but the broker is not told")
		return primitive.UnknowState
	}
	s.saved.Store(order, true)
	fmt.Printf("shop: %s is saved, so commit\n", order)
	return primitive.CommitMessageState
}

// CheckLocalTransaction answers the broker, which asks when it has had no verdict for six seconds.
func (s *shop) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	if _, saved := s.saved.Load(string(m.Body)); !saved {
		return primitive.RollbackMessageState
	}
	fmt.Printf("shop: the broker asks about %s, which is saved, so commit\n", m.Body)
	return primitive.CommitMessageState
}

func main() {
	nameserver := "127.0.0.1:9876"
	if len(os.Args) > 1 {
		nameserver = os.Args[1]
	}
	rlog.SetLogLevel("fatal")
	if err := run([]string{nameserver}); err != nil {
		log.Fatalf("%v (is Rocketlet running at %s?)", err, nameserver)
	}
}

func run(nameservers []string) error {
	// The tag keeps this run's orders apart from those of earlier runs.
	tag := fmt.Sprint("run-", time.Now().UnixMilli())

	sender, err := rocketmq.NewTransactionProducer(&shop{}, producer.WithNameServer(nameservers),
		producer.WithGroupName("example-shop"), producer.WithInstanceName("shop"))
	if err != nil {
		return err
	}
	if err := sender.Start(); err != nil {
		return err
	}
	defer func() { _ = sender.Shutdown() }()
	for _, order := range []string{"book", "piano", "lamp"} {
		if _, err := sender.SendMessageInTransaction(context.Background(), primitive.NewMessage(topic, []byte(order)).WithTag(tag)); err != nil {
			return err
		}
	}
	// The first send has created the topic, without which this client's consumers do not start.
	return ship(nameservers, tag, 2)
}

func ship(nameservers []string, tag string, count int) error {
	warehouse, err := rocketmq.NewPushConsumer(consumer.WithNameServer(nameservers),
		consumer.WithGroupName("example-warehouse"), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	if err != nil {
		return err
	}
	orders := make(chan string, count)
	err = warehouse.Subscribe(topic, consumer.MessageSelector{Type: consumer.TAG, Expression: tag},
		func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, m := range messages {
				orders <- string(m.Body)
			}
			return consumer.ConsumeSuccess, nil
		})
	if err != nil {
		return err
	}
	if err := warehouse.Start(); err != nil {
		return err
	}
	defer func() { _ = warehouse.Shutdown() }()
	for range count {
		select {
		case order := <-orders:
			fmt.Println("warehouse: ships", order)
		case <-time.After(time.Minute):
			return errors.New("no order came for a minute")
		}
	}
	return nil
}
