package rocketlet;

import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.client.apis.consumer.*;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.*;
import org.junit.jupiter.api.Test;

class TransactionTest extends Scenario {
    @Test
    void onlyACommitPublishes() throws Exception {
        String topic = Site.topic("TRANSACTION");
        SimpleConsumer consumer = simple(Site.group(), topic);
        Producer producer = producer(half -> TransactionResolution.UNKNOWN, topic);
        Transaction dropped = producer.beginTransaction();
        producer.send(message(topic, "dropped").build(), dropped);
        dropped.rollback();
        Transaction kept = producer.beginTransaction();
        SendReceipt receipt = producer.send(message(topic, "kept").build(), kept);
        assertEquals(List.of(), consumer.receive(32, LONG));
        kept.commit();

        List<MessageView> received = drain(consumer, 1);
        assertEquals(List.of("kept"), sortedBodies(received));
        assertEquals(receipt.getMessageId(), received.get(0).getMessageId());
    }

    @Test
    void orphansAreRecovered() throws Exception {
        String topic = Site.topic("TRANSACTION");
        Map<String, MessageView> asked = new ConcurrentHashMap<>();
        Producer producer = producer(half -> {
            asked.put(body(half), half);
            return body(half).equals("kept") ? TransactionResolution.COMMIT : TransactionResolution.ROLLBACK;
        }, topic);
        producer.send(message(topic, "dropped").build(), producer.beginTransaction());
        SendReceipt receipt = producer.send(message(topic, "kept").setTag("t").addProperty("order", "7").build(), producer.beginTransaction());

        await("both checks", () -> asked.size() == 2);
        MessageView half = asked.get("kept");
        assertEquals(List.of(topic, receipt.getMessageId(), Optional.of("t"), "7"),
            List.of(half.getTopic(), half.getMessageId(), half.getTag(), half.getProperties().get("order")));
        assertEquals(Set.of("kept"), Set.copyOf(sortedBodies(drain(simple(Site.group(), topic), 1))));
    }
}
