package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;

import java.util.List;
import java.util.Map;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;

class PriorityTest extends Scenario {
    @Test
    void popDrainsTheHighestPriorityFirst() throws Throwable {
        var config = new TopicConfig(Site.unique("priority"), 4, 4, 6);
        config.setAttributes(Map.of("+message.type", "PRIORITY"));
        String topic = site.create(config);
        site.api().createSubscriptionGroup(site.broker(), Dialect.groupConfig(group), Waits.REQUEST);
        for (int priority : List.of(1, 0, 9, 2)) {
            Message message = message(topic, "p" + priority);
            message.setPriority(priority);
            assertEquals(Math.min(priority, 3), site.producer.send(message).getMessageQueue().getQueueId());
        }
        List<String> highestFirst = List.of("p9", "p2", "p1", "p0");
        site.awaitTexts(topic, highestFirst);

        var popper = new Popper(site, group, topic);
        for (String expected : highestFirst) {
            assertTexts(List.of(expected), popper.take(1, 300_000, false));
        }
    }
}
