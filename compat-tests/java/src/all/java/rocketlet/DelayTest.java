package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.message;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DelayTest extends Scenario {
    @Test
    void levelThreeAndATimerOutliveTheirProducer() throws Throwable {
        String topic = site.topic(1);
        var consumer = pushConsumer(topic, "*");
        Inbox inbox = listen(consumer);
        eventually(() -> assertEquals(1, queuesHeld(consumer, topic)));
        DefaultMQProducer producer = start(site.newProducer());
        producer.send(message(topic, "at once"));

        Message level = message(topic, "level");
        level.setDelayTimeLevel(3);
        long sent = now();
        producer.send(level);
        long set = now();
        long due = set + Waits.scaled(13_000);
        producer.send(Dialect.deliverAt(due, message(topic, "timer")));
        producer.shutdown();

        inbox.awaitExactly(List.of("at once", "level", "timer"));
        Waits.assertOnTime(sent + Waits.level(3), inbox.get("level"));
        Waits.assertOnTime(due, inbox.get("timer"));
        assertTrue(inbox.arrival("level") >= sent + Waits.level(3), "the level was consumed early");
        assertTrue(inbox.arrival("timer") >= due, "the timer was consumed early");
        Waits.report("level 3 (%d ms) was consumed after %d ms", Waits.level(3), inbox.arrival("level") - sent);
        Waits.report("a timer of %d ms was consumed after %d ms", due - set, inbox.arrival("timer") - set);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void relativeTimerCountsFromTheSend(boolean inSeconds) throws Throwable {
        String topic = site.topic(1);
        Message timer = message(topic, "tag", "key", "timer");
        SendResult result = site.producer.send(inSeconds ? Dialect.delaySeconds(2, timer) : Dialect.delayMillis(2_000, timer));

        MessageExt got = site.awaitText(topic, "timer");
        Waits.assertOnTime(got.getBornTimestamp() + 2_000, got);
        assertEquals(List.of(result.getMsgId(), "tag", "key"), List.of(got.getMsgId(), got.getTags(), got.getKeys()));
    }

    @Test
    void timeInThePastIsDeliveredAtOnce() throws Throwable {
        String topic = site.topic(1);
        site.producer.send(Dialect.deliverAt(now() - 60_000, message(topic, "overdue")));
        site.send(topic, List.of("plain"));
        assertEquals(List.of("overdue", "plain"), texts(site.awaitTexts(topic, List.of("overdue", "plain"))));
    }

    @Test
    void timerBeyondThreeDaysIsRefused() throws Throwable {
        String topic = site.topic(1);
        assertRefused(13, () -> site.producer.send(Dialect.delaySeconds(TimeUnit.DAYS.toSeconds(4), message(topic, "far"))));
    }
}
