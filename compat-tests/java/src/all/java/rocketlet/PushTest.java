package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.text;
import static rocketlet.Waits.eventually;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

class PushTest extends Scenario {
    @Test
    void tagsSelectMessages() throws Throwable {
        String topic = site.topic(1);
        // "Aa" and "BB" share a hash code.
        for (String tag : List.of("Aa", "BB", "其他", "中文")) {
            site.producer.send(message(topic, tag, "", tag));
        }
        var consumer = pushConsumer(topic, "Aa || 中文");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        listen(consumer).awaitExactly(List.of("Aa", "中文"));
    }

    @Test
    void membersShareQueuesAndTakeOver() throws Throwable {
        String topic = site.topic(4);
        var stayer = pushConsumer(topic, "*");
        var leaver = pushConsumer(topic, "*");
        Inbox stayed = listen(stayer);
        Inbox left = listen(leaver);
        eventually(() -> assertEquals(List.of(2L, 2L), List.of(queuesHeld(stayer, topic), queuesHeld(leaver, topic))));

        List<String> shared = numbered("shared-", 20);
        List<MessageQueue> queues = site.queues(topic);
        for (int i = 0; i < shared.size(); i++) {
            site.producer.send(message(topic, shared.get(i)), queues.get(i % 4));
        }
        var both = new ArrayList<>(stayed.awaitCount(10));
        both.addAll(left.awaitCount(10));
        assertTexts(shared, both);

        leaver.shutdown();
        List<String> inherited = numbered("inherited-", 8);
        site.send(topic, inherited);
        stayed.awaitAtLeast(inherited);
    }

    @Test
    void groupResumesFromItsStoredOffset() throws Throwable {
        String topic = site.topicWith(numbered("before-", 5));
        var first = pushConsumer(topic, "*");
        listen(first).awaitExactly(numbered("before-", 5));
        eventually(() -> {
            first.getDefaultMQPushConsumerImpl().persistConsumerOffset();
            assertEquals(0, site.backlog(group, topic));
        });
        first.shutdown();

        site.send(topic, numbered("after-", 5));
        listen(topic).awaitExactly(numbered("after-", 5));
    }

    @Test
    void broadcastReachesEveryMember() throws Throwable {
        List<String> texts = numbered("all-", 8);
        String topic = site.topic(2);
        site.send(topic, texts);
        var inboxes = new ArrayList<Inbox>();
        for (int i = 0; i < 2; i++) {
            var consumer = pushConsumer(topic, "*");
            consumer.setMessageModel(Dialect.BROADCASTING);
            consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
            inboxes.add(listen(consumer));
        }
        inboxes.forEach(inbox -> inbox.awaitExactly(texts));
    }

    @Test
    void orderlyConsumerKeepsEachQueuesOrderThroughAFailure() throws Throwable {
        String topic = site.topic(3);
        List<String> steps = numbered("step-", 10);
        for (String step : steps) {
            for (int order = 0; order < 3; order++) {
                site.producer.send(message(topic, step), (queues, message, key) -> queues.get((int) key), order);
            }
        }
        var inbox = new Inbox();
        var failed = new AtomicBoolean();
        var consumer = pushConsumer(topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.registerMessageListener((MessageListenerOrderly) (batch, context) -> {
            if (text(batch.get(0)).equals("step-4") && failed.compareAndSet(false, true)) {
                return ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
            }
            inbox.add(batch);
            return ConsumeOrderlyStatus.SUCCESS;
        });
        start(consumer);

        var byQueue = inbox.awaitCount(30).stream()
                .collect(Collectors.groupingBy(MessageExt::getQueueId, Collectors.mapping(Messages::text, Collectors.toList())));
        assertEquals(Map.of(0, steps, 1, steps, 2, steps), byQueue);
    }

    @Test
    @SuppressWarnings("deprecation")
    void queueLockHasOneOwnerAtATime() throws Throwable {
        MessageQueue queue = site.queue(site.topic(1));
        var owner = pullConsumer().getDefaultMQPullConsumerImpl().getRebalanceImpl();
        var rival = pullConsumer().getDefaultMQPullConsumerImpl().getRebalanceImpl();
        for (var member : List.of(owner, rival)) {
            eventually(() -> assertEquals(0, member.getmQClientFactory().getMQAdminImpl().maxOffset(queue)));
        }
        assertTrue(owner.lock(queue), "first lock");
        assertFalse(rival.lock(queue), "lock of a held queue");
        rival.unlock(queue, false);
        assertFalse(rival.lock(queue), "lock after an unlock by somebody else");
        assertTrue(owner.lock(queue), "renewal");
        owner.unlock(queue, false);
        assertTrue(rival.lock(queue), "lock of a released queue");
    }
}
