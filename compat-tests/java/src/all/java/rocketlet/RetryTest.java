package rocketlet;

import static org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus.RECONSUME_LATER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.message;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.now;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

class RetryTest extends Scenario {
    private final Inbox attempts = new Inbox();

    private void startFailing(DefaultMQPushConsumer consumer, int delayLevel) throws Throwable {
        consumer.registerMessageListener((MessageListenerConcurrently) (batch, context) -> {
            attempts.add(batch);
            context.setDelayLevelWhenNextConsume(delayLevel);
            return RECONSUME_LATER;
        });
        start(consumer);
    }

    @Test
    void retriesEndInTheDeadLetterQueue() throws Throwable {
        String topic = site.topic(1);
        String text = "毒药 ".repeat(2_000);
        SendResult sent = site.producer.send(message(topic, "tag", "key", text));
        var consumer = pushConsumer(topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setMaxReconsumeTimes(2);
        startFailing(consumer, 1);

        MessageExt dead = site.awaitText("%DLQ%" + group, text);
        assertEquals(topic, dead.getProperty("RETRY_TOPIC"));
        assertEquals(sent.getMsgId(), dead.getMsgId());
        assertEquals(List.of(0, 1, 2), attempts.all().stream().map(MessageExt::getReconsumeTimes).toList());
        for (MessageExt attempt : attempts.all()) {
            assertEquals(
                    List.of(topic, sent.getMsgId(), "tag", "key", text),
                    List.of(attempt.getTopic(), attempt.getMsgId(), attempt.getTags(), attempt.getKeys(), text(attempt)));
        }
    }

    @Test
    void firstRetryComesAfterLevelThree() throws Throwable {
        startFailing(pushConsumer(site.topicWith(List.of("again")), "*"), 0);
        MessageExt retry = attempts.awaitCount(2).get(1);
        long due = attempts.arrival("again") + Waits.level(3);
        long late = now() - due;
        Waits.assertOnTime(due, retry);
        // Without a route for its retry topic, the client finds it at a later rebalance.
        assertTrue(late < Waits.LATENESS || Driver.apacheDiffers("retry-topic-route"), "consumed " + late + " ms late");
    }

    @Test
    void negativeLevelSkipsTheRetries() throws Throwable {
        startFailing(pushConsumer(site.topicWith(List.of("hopeless")), "*"), -1);
        site.awaitText("%DLQ%" + group, "hopeless");
        assertEquals(1, attempts.all().size());
    }

    @Test
    void orderlyConsumerGivesUpIntoTheDeadLetterQueue() throws Throwable {
        var consumer = pushConsumer(site.topicWith(List.of("stuck", "next")), "*");
        consumer.setMaxReconsumeTimes(1);
        consumer.registerMessageListener((MessageListenerOrderly) (batch, context) -> {
            attempts.add(batch);
            return text(batch.get(0)).equals("stuck") ? ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT : ConsumeOrderlyStatus.SUCCESS;
        });
        start(consumer);
        site.awaitText("%DLQ%" + group, "stuck");
        attempts.awaitAtLeast(List.of("next"));
        assertEquals(List.of("stuck", "stuck", "next"), texts(attempts.all()));
    }
}
