package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;
import static rocketlet.Waits.sleepUntil;

import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class PullTest extends Scenario {
    @Test
    void pullReportsEachStatusWithTheNextOffset() throws Throwable {
        MessageQueue queue = site.queue(site.topicWith(numbered("m", 5)));
        PullResult found = site.reader.pull(queue, "*", 1, 3);
        assertEquals(List.of("m1", "m2", "m3"), texts(found.getMsgFoundList()));
        assertEquals(List.of(0L, 4L, 5L), List.of(found.getMinOffset(), found.getNextBeginOffset(), found.getMaxOffset()));
        assertPull(PullStatus.NO_NEW_MSG, site.reader.pull(queue, "*", 5, 1));
        assertPull(PullStatus.OFFSET_ILLEGAL, site.reader.pull(queue, "*", 99, 1));
        assertPull(PullStatus.NO_MATCHED_MSG, site.reader.pull(queue, "absent", 0, 32));
    }

    private static void assertPull(PullStatus status, PullResult result) {
        assertEquals(status, result.getPullStatus());
        assertEquals(5, result.getNextBeginOffset());
    }

    @Test
    void heldPullWakesOnArrival() throws Throwable {
        String topic = site.topicWith(List.of("first"));
        MessageQueue queue = site.queue(topic);
        Future<PullResult> held = inBackground(() -> site.reader.pullBlockIfNotFound(queue, "*", 1, 32));
        sleepUntil(now() + 500);
        assertFalse(held.isDone(), "the pull was not held");
        site.send(topic, List.of("second"));
        assertTexts(List.of("second"), held.get(10, TimeUnit.SECONDS).getMsgFoundList());
    }

    @Test
    void storedOffsetOutlivesItsConsumer() throws Throwable {
        String topic = site.topicWith(numbered("m", 5));
        MessageQueue queue = site.queue(topic);
        DefaultMQPullConsumer first = pullConsumer();
        first.pull(queue, "*", 0, 3);
        first.updateConsumeOffset(queue, 3);
        first.getOffsetStore().persist(queue);
        eventually(() -> assertEquals(2, site.backlog(group, topic)));
        first.shutdown();
        assertEquals(3, pullConsumer().fetchConsumeOffset(queue, true));
    }

    @Test
    void offsetsAreFoundByTime() throws Throwable {
        String topic = site.topic(1);
        long beforeAll = watershed();
        site.send(topic, numbered("old-", 3));
        long between = watershed();
        site.send(topic, numbered("new-", 2));
        MessageQueue queue = site.queue(topic);
        eventually(() -> assertEquals(5, site.reader.maxOffset(queue)));

        assertEquals(0, site.reader.minOffset(queue));
        assertEquals(0, site.reader.searchOffset(queue, beforeAll));
        assertEquals(3, site.reader.searchOffset(queue, between));
        assertEquals(5, site.reader.searchOffset(queue, now() + 60_000));
        assertEquals(site.read(topic).get(0).getStoreTimestamp(), site.reader.earliestMsgStoreTime(queue));
    }
}
