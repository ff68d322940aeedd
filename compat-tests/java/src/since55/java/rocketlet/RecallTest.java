package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.message;
import static rocketlet.Waits.now;

import org.apache.rocketmq.client.producer.SendResult;
import org.junit.jupiter.api.Test;

class RecallTest extends Scenario {
    @Test
    void recalledTimerNeverArrives() throws Throwable {
        String topic = site.topic(1);
        long due = now() + 8_000;
        SendResult recalled = site.producer.send(Dialect.deliverAt(due, message(topic, "recalled")));
        assertEquals(recalled.getMsgId(), site.producer.recallMessage(topic, recalled.getRecallHandle()));
        site.producer.send(Dialect.deliverAt(due + 1_000, message(topic, "kept")));
        site.awaitText(topic, "kept");
    }

    @Test
    void deliveredTimerCannotBeRecalled() throws Throwable {
        String topic = site.topic(1);
        SendResult sent = site.producer.send(Dialect.delayMillis(1_500, message(topic, "delivered")));
        site.awaitText(topic, "delivered");
        assertRefused(604, () -> site.producer.recallMessage(topic, sent.getRecallHandle()));
    }
}
