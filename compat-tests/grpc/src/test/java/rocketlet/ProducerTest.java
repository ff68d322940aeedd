package rocketlet;

import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.client.apis.consumer.*;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.*;
import org.junit.jupiter.api.Test;

class ProducerTest extends Scenario {
    @Test
    void everyFieldArrives() throws Exception {
        String topic = Site.topic("NORMAL");
        long before = System.currentTimeMillis();
        SendReceipt receipt = producer(topic).send(
            message(topic, "订单 1").setTag("paid").setKeys("k1", "k2").addProperty("city", "杭州").build());

        List<MessageView> received = drain(simple(Site.group(), topic), 1);
        assertEquals(List.of("订单 1"), sortedBodies(received));
        MessageView got = received.get(0);
        assertEquals(receipt.getMessageId(), got.getMessageId());
        assertEquals(topic, got.getTopic());
        assertEquals(Optional.of("paid"), got.getTag());
        assertEquals(List.of("k1", "k2"), List.copyOf(got.getKeys()));
        assertEquals(Map.of("city", "杭州"), got.getProperties());
        assertEquals(1, got.getDeliveryAttempt());
        assertEquals(Optional.empty(), got.getMessageGroup());
        assertEquals(Optional.empty(), got.getDeliveryTimestamp());
        assertTrue(got.getBornTimestamp() >= before && got.getBornTimestamp() <= System.currentTimeMillis());
    }

    @Test
    void theLargestBodyPassesInPlainText() throws Exception {
        String topic = Site.topic("NORMAL");
        Producer producer = closing(CLIENTS.newProducerBuilder().setClientConfiguration(
            org.apache.rocketmq.client.apis.ClientConfiguration.newBuilder().setEndpoints(Site.ENDPOINT).enableSsl(false)
                .setRequestTimeout(Duration.ofMillis(Site.TIMEOUT_MS)).build()).setTopics(topic).build());
        String largest = "x".repeat(4 << 20);
        producer.send(message(topic, largest).build());
        assertThrows(Exception.class, () -> producer.send(message(topic, largest + "x").build()));
        assertTrue(List.of(largest).equals(sortedBodies(drain(simple(Site.group(), topic), 1))));
    }

    @Test
    void aDelayedMessageIsNeverEarly() throws Exception {
        String topic = Site.topic("DELAY");
        SimpleConsumer consumer = simple(Site.group(), topic);
        Producer producer = producer(topic);
        long due = (System.currentTimeMillis() / 1000 + 4) * 1000;
        producer.send(message(topic, "later").setDeliveryTimestamp(due).build());
        MessageView got = receive(consumer, 1, LONG).get(0);
        // Apache's timer wheel has slots of a second.
        assertTrue(System.currentTimeMillis() >= due - Site.expect("timer-precision", 1000, 0));
        assertEquals(Optional.of(due), got.getDeliveryTimestamp());
    }

    @Test
    void aDeclaredTypeIsEnforced() throws Exception {
        String topic = Site.topic("FIFO");
        Producer producer = producer(topic);
        Exception refused = assertThrows(Exception.class, () -> producer.send(message(topic, "plain").build()));
        assertTrue(refused.toString().contains("not match with topic accept message types"), refused.toString());
    }

    @Test
    void anUndeclaredTopicTakesEveryType() throws Exception {
        String topic = Site.topic(Site.name(), null, 1);
        Producer producer = producer(topic);
        producer.send(message(topic, "normal").build());
        List<Boolean> accepted = new ArrayList<>();
        for (var typed : List.of(message(topic, "fifo").setMessageGroup("g"), message(topic, "delay").setDeliveryTimestamp(System.currentTimeMillis() + 1000))) {
            try {
                accepted.add(producer.send(typed.build()) != null);
            } catch (IllegalArgumentException refused) {
                accepted.add(false);
            }
        }
        assertEquals(Site.expect("grpc-undeclared-type", List.of(false, false), List.of(true, true)), accepted);
    }

    @Test
    void oneEndpointReachesEveryBroker() throws Exception {
        String topic = Site.topic(Site.name(), "NORMAL", 2);
        Producer producer = producer(topic);
        List<String> sent = new ArrayList<>();
        for (int i = 10; i < 42; i++) {
            sent.add("m" + i);
            producer.sendAsync(message(topic, "m" + i).build()).get();
        }
        Set<String> holders = new TreeSet<>();
        await("messages on both brokers", () -> {
            for (var queue : Site.REMOTING.fetchPublishMessageQueues(topic)) {
                if (Site.REMOTING.maxOffset(queue) > 0) {
                    holders.add(queue.getBrokerName());
                }
            }
            return holders.size() == 2;
        });
        assertEquals(sent, sortedBodies(drain(simple(Site.group(), topic), sent.size())));

        Queue<MessageView> pushed = new ConcurrentLinkedQueue<>();
        push(Site.group(), topic, message -> {
            pushed.add(message);
            return ConsumeResult.SUCCESS;
        });
        await("the push consumer", () -> pushed.size() >= sent.size());
        assertEquals(sent, sortedBodies(pushed));
    }
}
