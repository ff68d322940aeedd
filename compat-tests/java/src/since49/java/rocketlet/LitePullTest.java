package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;

import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

class LitePullTest extends Scenario {
    private DefaultLitePullConsumer liteConsumer() {
        var consumer = site.aim(new DefaultLitePullConsumer(group));
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setAutoCommit(false);
        return consumer;
    }

    private static List<MessageExt> poll(DefaultLitePullConsumer consumer, int count) {
        var polled = new ArrayList<MessageExt>();
        eventually(() -> {
            polled.addAll(consumer.poll(1_000));
            assertTrue(polled.size() >= count, () -> "expected " + count + " but got " + texts(polled));
        });
        return polled;
    }

    @Test
    void subscriberPollsAndCommits() throws Throwable {
        String topic = site.topic(2);
        List<String> texts = numbered("m", 10);
        site.send(topic, texts);
        var consumer = liteConsumer();
        consumer.subscribe(topic, "*");
        start(consumer::start, consumer::shutdown);

        assertTexts(texts, poll(consumer, 10));
        assertEquals(10, site.backlog(group, topic));
        consumer.commitSync();
        consumer.shutdown();
        eventually(() -> assertEquals(0, site.backlog(group, topic)));
    }

    @Test
    void assignedQueueIsReadAndSought() throws Throwable {
        MessageQueue queue = site.queue(site.topicWith(numbered("m", 5)));
        var consumer = liteConsumer();
        start(consumer::start, consumer::shutdown);
        consumer.assign(List.of(queue));
        assertEquals(numbered("m", 5), texts(poll(consumer, 5)));

        consumer.seek(queue, 3);
        assertEquals(List.of("m3", "m4"), texts(poll(consumer, 2)));
        consumer.seekToBegin(queue);
        assertEquals(numbered("m", 5), texts(poll(consumer, 5)));
        site.send(queue.getTopic(), List.of("live"));
        assertEquals(List.of("live"), texts(poll(consumer, 1)));
    }
}
