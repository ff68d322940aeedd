package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.message;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;

import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class SqlFilterTest extends Scenario {
    private String topicOfOrders() throws Exception {
        String topic = site.topic(1);
        for (String row : List.of("a 5 杭州 paid", "b 50 Paris paid", "c 500 Perth open", "d - - open")) {
            String[] cells = row.split(" ");
            Message order = message(topic, cells[3], "", cells[0]);
            if (!cells[1].equals("-")) {
                order.putUserProperty("amount", cells[1]);
                order.putUserProperty("city", cells[2]);
            }
            site.producer.send(order);
        }
        site.awaitTexts(topic, List.of("a", "b", "c", "d"));
        return topic;
    }

    @Test
    void pushConsumerGetsOnlyMatches() throws Throwable {
        String topic = topicOfOrders();
        var consumer = site.aim(new DefaultMQPushConsumer(group));
        consumer.subscribe(topic, MessageSelector.bySql("amount > 10 AND TAGS = 'paid'"));
        Inbox inbox = listen(consumer);
        inbox.awaitExactly(List.of("b"));

        for (String amount : List.of("1", "11")) {
            Message order = message(topic, "paid", "", amount);
            order.putUserProperty("amount", amount);
            site.producer.send(order);
        }
        inbox.awaitExactly(List.of("b", "11"));
    }

    @Test
    void pullsEvaluateEachOperator() throws Throwable {
        MessageQueue queue = site.queue(topicOfOrders());
        DefaultMQPullConsumer consumer = pullConsumer();
        // The client sends SQL only to a broker whose answer to a heartbeat it has seen.
        eventually(() -> {
            consumer.getDefaultMQPullConsumerImpl().getRebalanceImpl().getmQClientFactory().sendHeartbeatToAllBrokerWithLock();
            consumer.pull(queue, MessageSelector.bySql("TRUE"), 0, 32);
        });
        var expected = Map.of(
                "amount BETWEEN 5 AND 50", "ab",
                "amount NOT BETWEEN 5 AND 50", "c",
                "amount >= 49.5 or city = '杭州'", "abc",
                "city IN ('Paris', 'Perth') AND amount <> 50", "c",
                "city NOT IN ('Paris')", "ac",
                "amount IS NULL", "d",
                "NOT (amount < 100)", "c",
                "city STARTSWITH 'P' AND city NOT ENDSWITH 'h'", "b",
                "city CONTAINS 'ert' OR TAGS = 'paid'", "abc");
        for (var row : expected.entrySet()) {
            PullResult result = consumer.pull(queue, MessageSelector.bySql(row.getKey()), 0, 32);
            assertEquals(PullStatus.FOUND, result.getPullStatus(), row.getKey());
            assertEquals(row.getValue(), String.join("", texts(result.getMsgFoundList())), row.getKey());
        }
    }

    @Test
    void brokenExpressionStopsTheConsumersStart() throws Throwable {
        var consumer = site.aim(new DefaultMQPushConsumer(group));
        consumer.subscribe(site.topic(1), MessageSelector.bySql("amount >"));
        assertRefused(23, () -> listen(consumer));
    }
}
