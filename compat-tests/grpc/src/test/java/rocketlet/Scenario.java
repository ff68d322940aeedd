package rocketlet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.MessageListener;
import org.apache.rocketmq.client.apis.consumer.PushConsumer;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.ProducerBuilder;
import org.apache.rocketmq.client.apis.producer.TransactionChecker;
import org.junit.jupiter.api.AfterEach;

/** Starts clients as an application would, with TLS on by default, and closes them after the test. */
abstract class Scenario {
    static final ClientServiceProvider CLIENTS = ClientServiceProvider.loadService();
    static final Duration LONG = Duration.ofMinutes(5);
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final List<AutoCloseable> open = new ArrayList<>();

    static ClientConfiguration configuration() {
        return ClientConfiguration.newBuilder().setEndpoints(Site.ENDPOINT).setRequestTimeout(Duration.ofMillis(Site.TIMEOUT_MS)).build();
    }

    <T extends AutoCloseable> T closing(T client) {
        open.add(client);
        return client;
    }

    /** Closing takes seconds, which no test needs to wait for. */
    @AfterEach
    void closeClients() {
        for (AutoCloseable client : open) {
            Thread closer = new Thread(() -> {
                try {
                    client.close();
                } catch (Exception e) {
                    e.printStackTrace();
                }
            });
            closer.setDaemon(true);
            closer.start();
        }
    }

    private static ProducerBuilder producerOf(String... topics) {
        return CLIENTS.newProducerBuilder().setClientConfiguration(configuration()).setTopics(topics).setMaxAttempts(1);
    }

    Producer producer(String... topics) throws Exception {
        return closing(producerOf(topics).build());
    }

    Producer producer(TransactionChecker checker, String... topics) throws Exception {
        return closing(producerOf(topics).setTransactionChecker(checker).build());
    }

    SimpleConsumer simple(String group, String topic) throws Exception {
        return simple(group, topic, FilterExpression.SUB_ALL);
    }

    SimpleConsumer simple(String group, String topic, FilterExpression filter) throws Exception {
        return closing(CLIENTS.newSimpleConsumerBuilder().setClientConfiguration(configuration()).setConsumerGroup(group)
            .setSubscriptionExpressions(Map.of(topic, filter)).setAwaitDuration(Duration.ofSeconds(1)).build());
    }

    PushConsumer push(String group, String topic, MessageListener listener) throws Exception {
        return closing(CLIENTS.newPushConsumerBuilder().setClientConfiguration(configuration()).setConsumerGroup(group)
            .setSubscriptionExpressions(Map.of(topic, FilterExpression.SUB_ALL)).setConsumptionThreadCount(4).setMessageListener(listener).build());
    }

    static MessageBuilder message(String topic, String body) {
        return CLIENTS.newMessageBuilder().setTopic(topic).setBody(body.getBytes(UTF_8));
    }

    static String body(MessageView message) {
        return UTF_8.decode(message.getBody()).toString();
    }

    static List<String> sortedBodies(Collection<MessageView> messages) {
        return messages.stream().map(Scenario::body).sorted().toList();
    }

    static List<MessageView> receive(SimpleConsumer consumer, int count, Duration invisible) throws Exception {
        List<MessageView> received = new ArrayList<>();
        await(count + " messages", () -> {
            received.addAll(consumer.receive(32, invisible));
            return received.size() >= count;
        });
        return received;
    }

    /** Receives and acknowledges so many messages, and any that one more poll brings. */
    static List<MessageView> drain(SimpleConsumer consumer, int count) throws Exception {
        List<MessageView> received = receive(consumer, count, LONG);
        received.addAll(consumer.receive(32, LONG));
        for (MessageView message : received) {
            consumer.ack(message);
        }
        return received;
    }

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long end = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.call()) {
            if (System.nanoTime() > end) {
                throw new AssertionError("gave up waiting for " + what);
            }
            Thread.sleep(20);
        }
    }
}
