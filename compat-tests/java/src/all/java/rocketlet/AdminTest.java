package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Waits.eventually;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class AdminTest extends Scenario {
    @Test
    void topicConfigIsChangedAndListed() throws Throwable {
        String topic = site.topic(2);
        site.create(new TopicConfig(topic, 6, 3, 6));

        TopicConfig listed = site.api().getAllTopicConfig(site.broker(), Waits.REQUEST).getTopicConfigTable().get(topic);
        assertEquals(List.of(6, 3, 6), List.of(listed.getReadQueueNums(), listed.getWriteQueueNums(), listed.getPerm()));
        assertEquals(3, site.producer.fetchPublishMessageQueues(topic).size());
        assertTrue(site.api().getTopicListFromNameServer(Waits.REQUEST).getTopicList().contains(topic));
    }

    @Test
    void topicStatisticsGiveEachQueuesBounds() throws Throwable {
        String topic = site.topic(2);
        List<MessageQueue> queues = site.queues(topic);
        for (String text : numbered("m", 3)) {
            site.producer.send(message(topic, text), queues.get(1));
        }
        MessageExt last = site.awaitTexts(topic, numbered("m", 3)).get(2);

        var table = site.api().getTopicStatsInfo(site.broker(), topic, Waits.REQUEST).getOffsetTable();
        assertEquals(Set.copyOf(queues), table.keySet());
        assertEquals(0, table.get(queues.get(0)).getMaxOffset());
        var used = table.get(queues.get(1));
        assertEquals(
                List.of(0L, 3L, last.getStoreTimestamp()),
                List.of(used.getMinOffset(), used.getMaxOffset(), used.getLastUpdateTimestamp()));
    }

    @Test
    void createdGroupIsListedAndObeyed() throws Throwable {
        MessageQueue queue = site.queue(site.topicWith(List.of("m")));
        var config = Dialect.groupConfig(group);
        config.setRetryMaxTimes(5);
        config.setConsumeEnable(false);
        site.api().createSubscriptionGroup(site.broker(), config, Waits.REQUEST);

        var listed = site.api().getAllSubscriptionGroup(site.broker(), Waits.REQUEST).getSubscriptionGroupTable().get(group);
        assertEquals(5, listed.getRetryMaxTimes());
        DefaultMQPullConsumer consumer = pullConsumer();
        assertRefused(16, () -> consumer.pull(queue, "*", 0, 1));

        config.setConsumeEnable(true);
        site.api().createSubscriptionGroup(site.broker(), config, Waits.REQUEST);
        assertTexts(List.of("m"), consumer.pull(queue, "*", 0, 1).getMsgFoundList());
    }

    @Test
    void runningConsumerIsListedAndQuestioned() throws Throwable {
        String topic = site.topicWith(List.of("m"));
        var consumer = pushConsumer(topic, "*");
        listen(consumer).awaitExactly(List.of("m"));
        String id = consumer.buildMQClientId();

        var connections = site.api().getConsumerConnectionList(site.broker(), group, Waits.REQUEST);
        assertEquals(List.of(id), connections.getConnectionSet().stream().map(connection -> connection.getClientId()).toList());
        assertEquals("*", connections.getSubscriptionTable().get(topic).getSubString());
        var running = site.api().getConsumerRunningInfo(site.broker(), group, id, false, Waits.REQUEST);
        assertTrue(running.getMqTable().containsKey(site.queue(topic)), () -> "queues: " + running.getMqTable());
        eventually(() -> {
            consumer.getDefaultMQPushConsumerImpl().persistConsumerOffset();
            var progress = site.api().getConsumeStats(site.broker(), group, topic, Waits.REQUEST).getOffsetTable().get(site.queue(topic));
            assertEquals(List.of(1L, 1L), List.of(progress.getBrokerOffset(), progress.getConsumerOffset()));
        });
    }

    @Test
    void clusterInfoNamesTheBroker() throws Throwable {
        var cluster = site.api().getBrokerClusterInfo(Waits.REQUEST);
        String name = site.queue(site.topic(1)).getBrokerName();
        var broker = cluster.getBrokerAddrTable().get(name);
        assertEquals(Map.of(0L, site.broker()), broker.getBrokerAddrs());
        assertEquals(Set.of(name), cluster.getClusterAddrTable().get(broker.getCluster()));
    }
}
