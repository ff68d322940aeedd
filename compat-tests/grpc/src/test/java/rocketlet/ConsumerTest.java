package rocketlet;

import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.client.apis.consumer.*;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.*;
import org.junit.jupiter.api.Test;

class ConsumerTest extends Scenario {
    @Test
    void tagsAndSqlFilter() throws Exception {
        String topic = Site.topic("NORMAL");
        Producer producer = producer(topic);
        for (int i = 1; i <= 4; i++) {
            producer.send(message(topic, "m" + i).setTag("t" + i).addProperty("amount", "" + 10 * i).build());
        }
        assertEquals(List.of("m1", "m3"), sortedBodies(drain(simple(Site.group(), topic, new FilterExpression("t1 || t3")), 2)));
        FilterExpression sql = new FilterExpression("amount > 15 AND TAGS <> 't3'", FilterExpressionType.SQL92);
        assertEquals(List.of("m2", "m4"), sortedBodies(drain(simple(Site.group(), topic, sql), 2)));
    }

    @Test
    void onlyAnUnacknowledgedMessageComesBack() throws Exception {
        String topic = Site.topic("NORMAL");
        Producer producer = producer(topic);
        producer.send(message(topic, "done").build());
        producer.send(message(topic, "left").build());
        SimpleConsumer consumer = simple(Site.group(), topic);
        List<MessageView> first = receive(consumer, 2, LONG);
        first.sort(Comparator.comparing(Scenario::body));
        // The change gives the message a new handle, which the ack must use.
        consumer.changeInvisibleDuration(first.get(0), LONG);
        consumer.ack(first.get(0));
        long changed = System.nanoTime();
        consumer.changeInvisibleDuration(first.get(1), Duration.ofSeconds(2));

        MessageView again = receive(consumer, 1, LONG).get(0);
        assertTrue(System.nanoTime() - changed >= TimeUnit.SECONDS.toNanos(2));
        assertEquals(List.of(first.get(1).getMessageId(), topic, 2), List.of(again.getMessageId(), again.getTopic(), again.getDeliveryAttempt()));
        assertEquals(List.of(), consumer.receive(32, LONG));
    }

    @Test
    void aFailingMessageIsRetriedAndThenADeadLetter() throws Exception {
        assertDeadLetterAfterTwoAttempts(Site.topic("NORMAL"), Site.group(false, 1), false);
    }

    @Test
    void aFailingFifoMessageIsRetriedAndThenADeadLetter() throws Exception {
        assertDeadLetterAfterTwoAttempts(Site.topic("FIFO"), Site.group(true, 1), true);
    }

    private void assertDeadLetterAfterTwoAttempts(String topic, String group, boolean fifo) throws Exception {
        SimpleConsumer deadLetters = simple(Site.group(), Site.topic("%DLQ%" + group, null, 1));
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        List<Long> times = new CopyOnWriteArrayList<>();
        push(group, topic, message -> {
            attempts.add(message.getDeliveryAttempt());
            times.add(System.nanoTime());
            return ConsumeResult.FAILURE;
        });
        var poison = message(topic, "poison");
        SendReceipt receipt = producer(topic).send((fifo ? poison.setMessageGroup("g") : poison).build());

        List<MessageView> dead = drain(deadLetters, 1);
        assertEquals(List.of("poison"), sortedBodies(dead));
        assertEquals(receipt.getMessageId(), dead.get(0).getMessageId());
        assertEquals(List.of(1, 2), attempts);
        assertTrue(times.get(1) - times.get(0) >= TimeUnit.MILLISECONDS.toNanos(990), "the first retry waits a second");
    }

    @Test
    void eachMessageGroupKeepsItsOrderAmongTwoConsumers() throws Exception {
        String topic = Site.topic("FIFO");
        String group = Site.group(true, 16);
        Map<String, List<Integer>> seen = new ConcurrentHashMap<>();
        Set<String> failed = ConcurrentHashMap.newKeySet();
        MessageListener listener = message -> {
            String key = message.getMessageGroup().orElseThrow();
            if (body(message).equals("3") && key.equals("a") && failed.add(key)) {
                return ConsumeResult.FAILURE;
            }
            seen.computeIfAbsent(key, k -> new CopyOnWriteArrayList<>()).add(Integer.valueOf(body(message)));
            return ConsumeResult.SUCCESS;
        };
        push(group, topic, listener);
        push(group, topic, listener);
        Producer producer = producer(topic);
        List<Integer> order = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            order.add(i);
            for (String key : List.of("a", "b", "c")) {
                producer.send(message(topic, "" + i).setMessageGroup(key).build());
            }
        }
        await("all messages", () -> seen.values().stream().mapToInt(List::size).sum() >= 30);
        assertEquals(Map.of("a", order, "b", order, "c", order), seen);
    }

    @Test
    void anUnacknowledgedFifoMessageHoldsBackItsGroup() throws Exception {
        String topic = Site.topic("FIFO");
        Producer producer = producer(topic);
        SimpleConsumer consumer = simple(Site.group(true, 16), topic);
        producer.send(message(topic, "first").setMessageGroup("g").build());
        MessageView first = receive(consumer, 1, LONG).get(0);
        producer.send(message(topic, "second").setMessageGroup("g").build());
        assertEquals(List.of(), consumer.receive(32, LONG));
        consumer.ack(first);
        assertEquals(List.of("second"), sortedBodies(drain(consumer, 1)));
    }
}
