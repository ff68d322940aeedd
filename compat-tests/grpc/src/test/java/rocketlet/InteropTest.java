package rocketlet;

import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.client.apis.consumer.*;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.*;
import org.junit.jupiter.api.Test;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** The gRPC and remoting families read each other's messages. */
class InteropTest extends Scenario {
    @Test
    void remotingToGrpc() throws Exception {
        String topic = Site.topic("NORMAL");
        String large = "compressed from 4 KiB on ".repeat(1000);
        Message plain = new Message(topic, "paid", "k1 k2", large.getBytes());
        plain.putUserProperty("city", "杭州");
        String id = Site.REMOTING.send(plain).getMsgId();
        Message timer = new Message(topic, "timer".getBytes());
        long due = System.currentTimeMillis() + 2000;
        timer.setDeliverTimeMs(due);
        Site.REMOTING.send(timer);
        sendInTransactions(topic, "yes", "no");

        Map<String, MessageView> got = new HashMap<>();
        List<MessageView> received = drain(simple(Site.group(), topic), 3);
        received.forEach(message -> got.put(body(message), message));
        assertTrue(List.of(large, "timer", "yes").equals(sortedBodies(received)));
        MessageView view = got.get(large);
        assertEquals(List.of(id, Optional.of("paid"), List.of("k1", "k2"), Map.of("city", "杭州")),
            List.of(view.getMessageId().toString(), view.getTag(), List.copyOf(view.getKeys()), view.getProperties()));
        assertEquals(Optional.of(due), got.get("timer").getDeliveryTimestamp());
    }

    private void sendInTransactions(String topic, String committed, String rolledBack) throws Exception {
        TransactionMQProducer producer = new TransactionMQProducer(Site.name());
        producer.setNamesrvAddr(Site.NAMESRV);
        producer.setSendMsgTimeout(Site.TIMEOUT_MS);
        producer.setTransactionListener(new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message half, Object verdict) {
                return (LocalTransactionState) verdict;
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt half) {
                return LocalTransactionState.UNKNOW;
            }
        });
        producer.start();
        closing((AutoCloseable) producer::shutdown);
        producer.sendMessageInTransaction(new Message(topic, rolledBack.getBytes()), LocalTransactionState.ROLLBACK_MESSAGE);
        producer.sendMessageInTransaction(new Message(topic, committed.getBytes()), LocalTransactionState.COMMIT_MESSAGE);
    }

    @Test
    void grpcToRemoting() throws Exception {
        String normal = Site.topic("NORMAL"), delay = Site.topic("DELAY"), transactional = Site.topic("TRANSACTION");
        Producer producer = producer(half -> TransactionResolution.UNKNOWN, normal, delay, transactional);
        SendReceipt receipt = producer.send(message(normal, "plain").setTag("paid").setKeys("k1", "k2").addProperty("city", "杭州").build());
        long due = System.currentTimeMillis() + 2000;
        producer.send(message(delay, "timer").setDeliveryTimestamp(due).build());
        Transaction transaction = producer.beginTransaction();
        producer.send(message(transactional, "committed").build(), transaction);
        transaction.commit();

        DefaultLitePullConsumer consumer = new DefaultLitePullConsumer(Site.group());
        consumer.setNamesrvAddr(Site.NAMESRV);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.start();
        closing((AutoCloseable) consumer::shutdown);
        List<org.apache.rocketmq.common.message.MessageQueue> queues = new ArrayList<>();
        for (String topic : List.of(normal, delay, transactional)) {
            queues.addAll(consumer.fetchMessageQueues(topic));
        }
        consumer.assign(queues);
        Map<String, MessageExt> got = new HashMap<>();
        await("three messages", () -> {
            consumer.poll(100).forEach(message -> got.put(new String(message.getBody()), message));
            return got.size() == 3;
        });
        assertEquals(Set.of("plain", "timer", "committed"), got.keySet());
        MessageExt plain = got.get("plain");
        assertEquals(List.of(receipt.getMessageId().toString(), "paid", "k1 k2", "杭州"),
            List.of(plain.getMsgId(), plain.getTags(), plain.getKeys(), plain.getUserProperty("city")));
        assertEquals(due, got.get("timer").getDeliverTimeMs());
    }
}
