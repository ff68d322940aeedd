package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;
import static rocketlet.Waits.sleepUntil;

import java.text.SimpleDateFormat;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a group starts, and how it is moved. */
class StartingPointTest extends Scenario {
    private static final List<String> OLD = numbered("old-", 3);
    private static final List<String> NEW = numbered("new-", 3);
    private static final List<String> ALL = Stream.concat(OLD.stream(), NEW.stream()).toList();

    private String topic;
    private long between;

    /** Clients take a starting time in whole seconds. */
    private void sendOldAndNew() throws Exception {
        topic = site.topicWith(OLD);
        between = (now() / 1000 + 1) * 1000;
        sleepUntil(between + 2);
        site.send(topic, NEW);
        site.awaitTexts(topic, ALL);
    }

    @ParameterizedTest
    @ValueSource(strings = {"CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_LAST_OFFSET"})
    void newGroupReadsAYoungTopicWhole(ConsumeFromWhere from) throws Throwable {
        var consumer = pushConsumer(site.topicWith(ALL), "*");
        consumer.setConsumeFromWhere(from);
        listen(consumer).awaitExactly(ALL);
    }

    @Test
    void newGroupStartsAtItsTimestamp() throws Throwable {
        sendOldAndNew();
        var consumer = pushConsumer(topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_TIMESTAMP);
        consumer.setConsumeTimestamp(new SimpleDateFormat("yyyyMMddHHmmss").format(new Date(between)));
        listen(consumer).awaitExactly(Driver.apacheDiffers("start-from-timestamp") ? ALL : NEW);
    }

    @Test
    void groupThatStartsWhileMessagesFlowSkipsNone() throws Throwable {
        topic = site.topic(8);
        var sent = new ArrayList<String>();
        if (Driver.apacheDiffers("empty-queue-offset")) {
            // Apache may skip what enters an empty queue between the client's two questions about it.
            for (MessageQueue queue : site.queues(topic)) {
                sent.add("seed-" + queue.getQueueId());
                site.producer.send(message(topic, "seed-" + queue.getQueueId()), queue);
            }
            site.awaitTexts(topic, sent);
        }
        var consumer = pushConsumer(topic, "*");
        Inbox inbox = listen(consumer);
        long deadline = now() + Waits.PATIENCE;
        for (int i = 0; i < 40 || queuesHeld(consumer, topic) < 8 && now() < deadline; i++) {
            site.send(topic, List.of("flow-" + i));
            sent.add("flow-" + i);
            sleepUntil(now() + Math.min(i, 100));
        }
        inbox.awaitExactly(sent);
    }

    private Inbox consumeAll(DefaultMQPushConsumer consumer) throws Throwable {
        Inbox inbox = listen(consumer);
        inbox.awaitExactly(ALL);
        eventually(() -> {
            consumer.getDefaultMQPushConsumerImpl().persistConsumerOffset();
            assertEquals(0, site.backlog(group, topic));
        });
        return inbox;
    }

    private void reset() throws Exception {
        var offsets = site.api().invokeBrokerToResetOffset(site.broker(), topic, group, between, true, Waits.REQUEST);
        assertEquals(Map.of(site.queue(topic), 3L), offsets);
    }

    @Test
    void resetRewindsARunningGroup() throws Throwable {
        sendOldAndNew();
        Inbox inbox = consumeAll(pushConsumer(topic, "*"));
        reset();
        assertTexts(NEW, inbox.awaitCount(9).stream().skip(6).toList());
    }

    @Test
    void resetRewindsAStoppedGroup() throws Throwable {
        sendOldAndNew();
        var consumer = pushConsumer(topic, "*");
        consumeAll(consumer);
        consumer.shutdown();
        // A client's last offsets are one-way requests, and a held pull ends only with its connection.
        eventually(() -> assertThrows(MQBrokerException.class, () -> site.api().getConsumerIdListByGroup(site.broker(), group, Waits.REQUEST)));
        reset();
        listen(topic).awaitExactly(NEW);
    }
}
