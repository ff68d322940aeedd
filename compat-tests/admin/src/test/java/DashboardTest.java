import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.protocol.body.CMResult;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;
import org.apache.rocketmq.tools.admin.api.TrackType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The calls behind the Dashboard's pages, made as it makes them: through DefaultMQAdminExt, on the VIP port. */
class DashboardTest {
    static final String BROKER = Tools.BROKER;
    static DefaultMQAdminExt admin;

    @BeforeAll
    static void connect() throws Exception {
        admin = Tools.admin();
    }

    @AfterAll
    static void disconnect() {
        admin.shutdown();
    }

    @Test
    void clusterAndTopicPages() throws Exception {
        Tools.fill("charted", 2);
        assertEquals(BROKER, admin.examineBrokerClusterInfo().getBrokerAddrTable().get("broker-a").selectBrokerAddr());
        Map<String, String> status = admin.fetchBrokerRuntimeStats(BROKER).getTable();
        for (String rate : List.of("getTotalTps", "putTps", "getTransferredTps")) {
            assertTrue(status.get(rate).matches("[\\d.]+ [\\d.]+ [\\d.]+"), rate);
        }
        assertTrue(Long.parseLong(status.get("msgPutTotalTodayNow")) >= 2);
        assertEquals("broker-a", admin.getBrokerConfig(BROKER).getProperty("brokerName"));

        Set<String> system = admin.getDefaultMQAdminExtImpl().getMqClientInstance().getMQClientAPIImpl().getSystemTopicList(60_000).getTopicList();
        assertTrue(system.containsAll(List.of("DefaultCluster", "RMQ_SYS_TRANS_HALF_TOPIC")));
        assertFalse(system.contains("charted"));
        assertEquals(Map.of(), admin.examineTopicConfig(BROKER, "charted").getAttributes());
        assertEquals(1, admin.getAllTopicConfig(BROKER, 60_000).getTopicConfigTable().get("charted").getReadQueueNums());
        assertEquals(2, admin.examineTopicStats("charted").getOffsetTable().get(new MessageQueue("charted", "broker-a", 0)).getMaxOffset());
        assertEquals(2, admin.viewBrokerStatsData(BROKER, "TOPIC_PUT_NUMS", "charted").getStatsDay().getSum());
        assertEquals(17, assertThrows(MQClientException.class, () -> admin.examineTopicRouteInfo("%DLQ%nobody")).getResponseCode());
    }

    @Test
    void consumerAndMessagePages() throws Exception {
        SendResult sent = Tools.fill("paged", 3).get(2);
        MessageQueue queue = sent.getMessageQueue();
        BlockingQueue<String> bodies = new LinkedBlockingQueue<>();
        DefaultMQPushConsumer consumer = Tools.consume(new DefaultMQPushConsumer("readers"), Tools.NAMESRV, "paged", bodies);
        Tools.await(() -> {
            Tools.commitOffsets(consumer);
            return bodies.size() == 3 && admin.examineConsumeStats("readers").computeTotalDiff() == 0;
        });
        String id = consumer.buildMQClientId();
        assertTrue(admin.getAllSubscriptionGroup(BROKER, 60_000).getSubscriptionGroupTable().containsKey("readers"));
        assertEquals(Set.of("readers"), admin.queryTopicConsumeByWho("paged").getGroupList());
        assertEquals(Set.of("paged", "%RETRY%readers"), admin.queryTopicsByConsumer("readers").getTopicList());
        assertEquals(Set.of("TagA"), admin.examineConsumerConnectionInfo("readers").getSubscriptionTable().get("paged").getTagsSet());
        assertEquals(3, admin.getConsumerRunningInfo("readers", id, false).getMqTable().get(queue).getCommitOffset());
        assertEquals(3, admin.getConsumeStatus("paged", "readers", "").get(id).get(queue));
        assertEquals(3, admin.viewBrokerStatsData(BROKER, "GROUP_GET_NUMS", "paged@readers").getStatsHour().getSum());

        assertEquals(0, admin.searchOffset(queue, 0));
        MessageExt found = admin.queryMessage("paged", "key-2", 64, 0, Long.MAX_VALUE).getMessageList().get(0);
        assertEquals("body-2", new String(admin.viewMessage("paged", sent.getMsgId()).getBody()));
        assertEquals(TrackType.CONSUMED, admin.messageTrackDetail(found).get(0).getTrackType());
        assertEquals(CMResult.CR_SUCCESS, admin.consumeMessageDirectly("readers", id, "paged", sent.getMsgId()).getConsumeResult());
        consumer.shutdown();
    }

    @Test
    void aParkedTransactionIsResumed() throws Exception {
        Tools.fill("undecided", 0);
        AtomicReference<LocalTransactionState> answer = new AtomicReference<>(LocalTransactionState.UNKNOW);
        TransactionMQProducer producer = new TransactionMQProducer("waverers");
        producer.setTransactionListener(new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
                return LocalTransactionState.UNKNOW;
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt message) {
                return answer.get();
            }
        });
        Tools.start(producer, Tools.NAMESRV);
        SendResult sent = producer.sendMessageInTransaction(new Message("undecided", "x".getBytes()), null);
        String parked = "TRANS_CHECK_MAX_TIME_TOPIC";
        Tools.await(() -> admin.maxOffset(new MessageQueue(parked, "broker-a", 0)) == 1);
        answer.set(LocalTransactionState.COMMIT_MESSAGE);
        assertTrue(admin.resumeCheckHalfMessage(parked, sent.getMsgId()));
        Tools.await(() -> admin.maxOffset(sent.getMessageQueue()) == 1);
        assertFalse(admin.resumeCheckHalfMessage(parked, sent.getMsgId()));
        producer.shutdown();
    }
}
