package rocketlet;

import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.client.apis.consumer.*;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.*;
import org.junit.jupiter.api.Test;

class PriorityAndRecallTest extends Scenario {
    @Test
    void theHighestPriorityComesFirst() throws Exception {
        String topic = Site.topic("PRIORITY");
        Producer producer = producer(topic);
        for (int priority : List.of(1, 3, 0, 2)) {
            producer.send(message(topic, "p" + priority).setPriority(priority).build());
        }
        for (var queue : Site.REMOTING.fetchPublishMessageQueues(topic)) {
            await("a message in each queue", () -> Site.REMOTING.maxOffset(queue) == 1);
        }
        List<MessageView> received = receive(simple(Site.group(), topic), 4, LONG);
        assertEquals(List.of("p3", "p2", "p1", "p0"), received.stream().map(Scenario::body).toList());
        assertEquals(Optional.of(3), received.get(0).getPriority());
    }

    @Test
    void aRecalledMessageNeverArrivesFromAnyBroker() throws Exception {
        String topic = Site.topic(Site.name(), "DELAY", 2);
        Producer producer = producer(topic);
        SimpleConsumer consumer = simple(Site.group(), topic);
        long due = 0;
        for (int i = 0; i < 8; i++) {
            due = System.currentTimeMillis() + 10_000;
            SendReceipt receipt = producer.send(message(topic, "recalled").setDeliveryTimestamp(due).build());
            assertEquals(receipt.getMessageId(), producer.recallMessage(topic, receipt.getRecallHandle()).getMessageId());
        }
        producer.send(message(topic, "kept").setDeliveryTimestamp(due + 1000).build());
        assertEquals(List.of("kept"), sortedBodies(drain(consumer, 1)));
    }
}
