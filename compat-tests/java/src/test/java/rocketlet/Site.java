package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.consumer.store.ReadOffsetType;
import org.apache.rocketmq.client.consumer.store.RemoteBrokerOffsetStore;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** One set of servers, with the clients that scenarios share to prepare and inspect it. */
@SuppressWarnings("deprecation")
final class Site implements AutoCloseable {
    private static final String AUTO_CREATE_TOPIC = "TBW102";
    private static Site shared;

    final String nameservers;
    final DefaultMQProducer producer;
    final DefaultMQPullConsumer reader;
    private final boolean tls;

    Site(String nameservers, boolean tls) throws Exception {
        this.nameservers = nameservers;
        this.tls = tls;
        producer = newProducer();
        producer.start();
        reader = aim(new DefaultMQPullConsumer(unique("reader")));
        reader.setConsumerPullTimeoutMillis(Waits.REQUEST);
        reader.start();
        // The first requests load hundreds of classes, which on a busy machine outlasts the client's fixed timeouts.
        eventually(() -> {
            String topic = topic(1);
            producer.send(message(topic, "warm"));
            assertEquals(1, read(topic).size());
        });
    }

    static synchronized Site shared() throws Exception {
        if (shared == null) {
            shared = new Site(Driver.NAMESERVER, false);
        }
        return shared;
    }

    static String unique(String prefix) {
        return prefix + "-" + UUID.randomUUID().toString().substring(24);
    }

    /** Points a client here, over a connection of its own. */
    <C extends ClientConfig> C aim(C client) {
        client.setNamesrvAddr(nameservers);
        client.setInstanceName(unique("instance"));
        client.setUseTLS(tls);
        Dialect.allowSlowAnswers(client);
        return client;
    }

    /** Holds this site's lock because a new producer reads its codec from a system property. */
    synchronized DefaultMQProducer newProducer() {
        return withoutRetries(aim(new DefaultMQProducer(unique("producer"))));
    }

    /** A resend would hide a refusal, and is a second message. */
    static <P extends DefaultMQProducer> P withoutRetries(P producer) {
        producer.setRetryTimesWhenSendFailed(0);
        producer.setRetryTimesWhenSendAsyncFailed(0);
        producer.setSendMsgTimeout(Waits.REQUEST);
        return producer;
    }

    MQClientInstance instance() {
        return reader.getDefaultMQPullConsumerImpl().getRebalanceImpl().getmQClientFactory();
    }

    /** The requests that admin tools are built on. */
    MQClientAPIImpl api() {
        return instance().getMQClientAPIImpl();
    }

    List<String> brokers() throws Exception {
        return api().getTopicRouteInfoFromNameServer(AUTO_CREATE_TOPIC, Waits.REQUEST).getBrokerDatas().stream()
                .map(broker -> broker.selectBrokerAddr())
                .toList();
    }

    String broker() throws Exception {
        return brokers().get(0);
    }

    String topic(int queues) throws Exception {
        return create(new TopicConfig(unique("topic"), queues, queues, 6));
    }

    /** Creates or changes a topic on every broker, and waits for its route. */
    String create(TopicConfig config) throws Exception {
        List<String> brokers = brokers();
        for (String broker : brokers) {
            api().createTopic(broker, AUTO_CREATE_TOPIC, config, Waits.REQUEST);
        }
        String topic = config.getTopicName();
        eventually(() -> {
            assertEquals(brokers.size() * config.getReadQueueNums(), queues(topic).size());
            // A producer whose one look-up times out assumes the four queues of an automatic topic.
            var sender = producer.getDefaultMQProducerImpl();
            sender.getmQClientFactory().updateTopicRouteInfoFromNameServer(topic);
            assertEquals(brokers.size() * config.getWriteQueueNums(), sender.getTopicPublishInfoTable().get(topic).getMessageQueueList().size());
        });
        return topic;
    }

    /** Waits for the topic to have a route. */
    List<MessageQueue> queues(String topic) {
        var queues = new ArrayList<MessageQueue>();
        eventually(() -> queues.addAll(reader.fetchSubscribeMessageQueues(topic)));
        Collections.sort(queues);
        return queues;
    }

    MessageQueue queue(String topic) {
        return queues(topic).get(0);
    }

    void send(String topic, Collection<String> texts) throws Exception {
        for (String text : texts) {
            assertEquals(SendStatus.SEND_OK, producer.send(message(topic, text)).getSendStatus());
        }
    }

    /** Makes a topic of one queue, and waits until it shows these messages: Apache indexes after it acknowledges. */
    String topicWith(List<String> texts) throws Exception {
        String topic = topic(1);
        send(topic, texts);
        awaitTexts(topic, texts);
        return topic;
    }

    /** Everything that the topic holds, queue by queue. A second copy here was published twice, not redelivered. */
    List<MessageExt> read(String topic) throws Exception {
        var messages = new ArrayList<MessageExt>();
        for (MessageQueue queue : queues(topic)) {
            PullResult result = reader.pull(queue, "*", 0, 32);
            while (result.getPullStatus() == PullStatus.FOUND) {
                messages.addAll(result.getMsgFoundList());
                result = reader.pull(queue, "*", result.getNextBeginOffset(), 32);
            }
            assertEquals(PullStatus.NO_NEW_MSG, result.getPullStatus());
        }
        return messages;
    }

    /** Waits for as many messages as there are texts, and then compares them. */
    List<MessageExt> awaitTexts(String topic, Collection<String> texts) throws Exception {
        var found = new AtomicReference<List<MessageExt>>();
        eventually(() -> {
            found.set(read(topic));
            assertTrue(found.get().size() >= texts.size(), () -> "expected " + texts + " but got " + texts(found.get()));
        });
        assertTexts(texts, found.get());
        return found.get();
    }

    MessageExt awaitText(String topic, String text) throws Exception {
        return awaitTexts(topic, List.of(text)).get(0);
    }

    /** How many of the topic's messages lie beyond the group's stored offsets. */
    long backlog(String group, String topic) throws Exception {
        var offsets = new RemoteBrokerOffsetStore(instance(), group);
        long backlog = 0;
        for (MessageQueue queue : queues(topic)) {
            backlog += reader.maxOffset(queue) - Math.max(0, offsets.readOffset(queue, ReadOffsetType.READ_FROM_STORE));
        }
        return backlog;
    }

    @Override
    public void close() {
        producer.shutdown();
        reader.shutdown();
    }
}
