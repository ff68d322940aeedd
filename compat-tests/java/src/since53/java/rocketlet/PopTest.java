package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.text;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;

import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageRequestMode;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PopTest extends Scenario {
    /** Long enough to acknowledge on a busy machine. */
    private static final long SHORT = 5_000;
    private static final long LONG = 300_000;

    @BeforeEach
    void createGroup() throws Exception {
        var config = Dialect.groupConfig(group);
        config.setRetryMaxTimes(2);
        site.api().createSubscriptionGroup(site.broker(), config, Waits.REQUEST);
    }

    private Inbox listenAsAssigned(String topic) throws Throwable {
        var consumer = pushConsumer(topic, "*");
        consumer.setClientRebalance(false);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        return listen(consumer);
    }

    @Test
    void brokerAssignsQueuesToPullByDefault() throws Throwable {
        Inbox inbox = listenAsAssigned(site.topicWith(List.of("pulled")));
        inbox.awaitExactly(List.of("pulled"));
        assertNull(Popper.receipt(inbox.get("pulled")));
    }

    @Test
    void pushConsumerPopsOnceTheModeIsSet() throws Throwable {
        String topic = site.topic(4);
        site.api().setMessageRequestMode(site.broker(), topic, group, MessageRequestMode.POP, 0, Waits.REQUEST);
        var texts = new ArrayList<>(numbered("waiting-", 20));
        site.send(topic, texts);
        Inbox inbox = listenAsAssigned(topic);
        inbox.awaitExactly(texts);

        site.send(topic, List.of("live"));
        texts.add("live");
        inbox.awaitExactly(texts);
        inbox.all().forEach(message -> assertNotNull(Popper.receipt(message), "receipt"));
    }

    @Test
    void onlyTheUnacknowledgedComesBack() throws Throwable {
        String topic = site.topicWith(numbered("m", 4));
        var popper = new Popper(site, group, topic);
        long popped = now();
        List<MessageExt> first = popper.take(4, SHORT, false);
        popper.ack(first.get(0));
        popper.ackTogether(List.of(first.get(1), first.get(3)));

        MessageExt again = popper.take(1, LONG, false).get(0);
        assertTrue(now() >= popped + SHORT, "visible early");
        assertEquals(List.of("m2", topic, 1), List.of(text(again), again.getTopic(), again.getReconsumeTimes()));
        popper.ack(again);
        assertTexts(List.of(), popper.pop(32, LONG, false));
    }

    @Test
    void invisibilityIsShortenedAndExtended() throws Throwable {
        var popper = new Popper(site, group, site.topicWith(List.of("extended", "shortened")));
        MessageExt extended = popper.take(1, SHORT, false).get(0);
        popper.hide(extended, LONG);
        MessageExt shortened = popper.take(1, LONG, false).get(0);
        long changed = now();
        popper.hide(shortened, SHORT + 1_000);

        assertTexts(List.of("shortened"), popper.take(1, LONG, false));
        assertTrue(now() >= changed + SHORT + 1_000, "visible early");
        assertTexts(List.of(), popper.pop(32, LONG, false));
        popper.ack(extended);
    }

    @Test
    void orderlyPopHoldsAQueueUntilItsAck() throws Throwable {
        var popper = new Popper(site, group, site.topicWith(List.of("first", "second")));
        assertTexts(List.of("first"), popper.take(1, 1_000, true));
        MessageExt again = popper.take(1, LONG, true).get(0);
        assertEquals(List.of("first", 1), List.of(text(again), again.getReconsumeTimes()));
        assertTexts(List.of(), popper.pop(1, LONG, true));
        popper.ack(again);
        assertTexts(List.of("second"), popper.take(1, LONG, true));
    }

    @Test
    void messagePastTheGroupsLimitIsDeadLettered() throws Throwable {
        var popper = new Popper(site, group, site.topicWith(List.of("poison")));
        for (int attempt = 0; attempt <= 2; attempt++) {
            assertEquals(attempt, popper.take(1, 1_000, false).get(0).getReconsumeTimes());
        }
        if (Driver.apacheDiffers("pop-dead-letters")) {
            assertEquals(3, popper.take(1, LONG, false).get(0).getReconsumeTimes());
            return;
        }
        eventually(() -> {
            assertTexts(List.of(), popper.pop(1, LONG, false));
            assertTexts(List.of("poison"), site.read("%DLQ%" + group));
        });
    }
}
