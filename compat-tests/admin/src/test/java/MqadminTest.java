import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.tools.monitor.DefaultMonitorListener;
import org.apache.rocketmq.tools.monitor.MonitorConfig;
import org.apache.rocketmq.tools.monitor.MonitorService;
import org.apache.rocketmq.tools.monitor.UndoneMsgs;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MqadminTest {
    static final String BROKER = Tools.BROKER;
    static final String CLUSTER = " -c DefaultCluster";

    static Tools.Output run(String line) {
        return Tools.mqadmin(line);
    }

    @Test
    void topics(@TempDir Path folder) throws Exception {
        run("updateTopic -t shapes -r 3 -w 3 -a +message.type=FIFO" + CLUSTER).has("create topic to " + BROKER + " success");
        run("topicRoute -t shapes").has("\"readQueueNums\":3", BROKER);
        run("topicList").has("^shapes$");
        run("topicClusterList -t shapes").has("^DefaultCluster$");
        run("allocateMQ -t shapes -i 10.0.0.1,10.0.0.2").has("10.0.0.2", "\"queueId\":2");
        run("updateTopicPerm -t shapes -p 4" + CLUSTER).has("from 6 to 4");
        run("topicRoute -t shapes").has("\"perm\":4");
        run("deleteTopic -t shapes" + CLUSTER).has("from cluster \\[DefaultCluster\\] success", "from NameServer success");
        run("topicList").lacks("^shapes$");
        Path list = Files.writeString(folder.resolve("topics.json"), "[{\"topicName\":\"listed\",\"readQueueNums\":5,\"writeQueueNums\":5,\"perm\":6}]");
        run("updateTopicList -f " + list + CLUSTER).has("success");
        run("topicRoute -t listed").has("\"writeQueueNums\":5");
    }

    @Test
    void groups(@TempDir Path folder) throws Exception {
        run("updateSubGroup -g tuned -r 7" + CLUSTER).has("success");
        run("getConsumerConfig -g tuned").has("retryMaxTimes\\s*=\\s*7");
        run("setConsumeMode -g tuned -t TBW102 -m POP -q 2" + CLUSTER).has("success");
        run("deleteSubGroup -g tuned" + CLUSTER).has("success");
        run("getConsumerConfig -g tuned").lacks("retryMaxTimes");
        Path list = Files.writeString(folder.resolve("groups.json"), "[{\"groupName\":\"listed\",\"retryMaxTimes\":3}]");
        run("updateSubGroupList -f " + list + CLUSTER).has("success");
        run("getConsumerConfig -g listed").has("retryMaxTimes\\s*=\\s*3");
    }

    @Test
    void messages() throws Exception {
        SendResult second = Tools.fill("letters", 3).get(1);
        run("topicStatus -t letters").has("broker-a 0 0 3 20");
        run("queryMsgById -t letters -i " + second.getOffsetMsgId()).has("Keys: \\[key-1\\]", "Store Host: " + BROKER);
        run("queryMsgByUniqueKey -t letters -i " + second.getMsgId()).has("Queue Offset: 1");
        run("queryMsgByKey -t letters -k key-1").has(second.getMsgId() + " 0 1");
        run("queryMsgByOffset -t letters -b broker-a -i 0 -o 2").has("Keys: \\[key-2\\]");
        run("printMsg -t letters").has("BODY: body-0", "BODY: body-2");
        run("printMsgByQueue -t letters -a broker-a -i 0 -p true -d true").has("BODY: body-1");
        run("consumeMessage -t letters -c 2").has("BODY: body-1").lacks("BODY: body-2");
        run("sendMessage -t letters -p hello").has("broker-a 0 SEND_OK");
        run("checkMsgSendRT -t letters -a 3 -s 10").has("broker-a 0 true", "Avg RT");
        run("sendMsgStatus -b broker-a -c 2").has("SEND_OK");
        run("statsAll -t letters").has("^letters 0 0\\.\\d+ 7 NO_CONSUMER|^letters 0 \\d+\\.\\d+ 7 NO_CONSUMER");
    }

    @Test
    void consumers() throws Exception {
        SendResult first = Tools.fill("meals", 4).get(0);
        BlockingQueue<String> bodies = new LinkedBlockingQueue<>();
        DefaultMQPushConsumer consumer = Tools.consume(new DefaultMQPushConsumer("diners"), Tools.NAMESRV, "meals", bodies);
        Tools.await(() -> bodies.size() == 4);
        Tools.await(() -> {
            Tools.commitOffsets(consumer);
            return run("consumerProgress -g diners").matches("meals broker-a 0 4 4 0");
        });
        String id = consumer.buildMQClientId();
        run("consumerProgress -g diners -s true").has("meals broker-a 0 4 4 " + id.split("@")[0], "Diff Total: 0");
        Tools.attempt("consumerProgress", null).has("^diners 1 V5_5_1 PUSH CLUSTERING");
        run("consumerConnection -g diners").has(id + " 127.0.0.1:\\d+ JAVA V5_5_1", "meals TagA", "CONSUME_PASSIVELY");
        run("consumerStatus -g diners -i " + id).has("meals broker-a 0 4");
        run("topicList -c").has("DefaultCluster meals diners");
        run("statsAll -t meals").has("^meals diners 0 \\d+\\.\\d+ \\d+\\.\\d+ 4 4");
        run("queryMsgByUniqueKey -t meals -i " + first.getMsgId()).has("consumerGroup=diners, trackType=CONSUMED,");
        run("queryMsgById -t meals -g diners -d " + id + " -i " + first.getOffsetMsgId()).has("CR_SUCCESS");
        assertEquals(5, bodies.size());
        assertEquals(0, monitoredLag("diners", "meals"));
        consumer.shutdown();

        run("cloneGroupOffset -s diners -d guests -t meals").has("success");
        run("consumerProgress -g guests").has("meals broker-a 0 4 4 0");
        run("resetOffsetByTime -g diners -t meals -s 0").has("broker-a 0 0");
        run("consumerProgress -g diners").has("meals broker-a 0 4 0 4", "Diff Total: 4");
        run("brokerConsumeStats -b " + BROKER).has("meals guests broker-a 0 4 4 0");
        run("skipAccumulatedMessage -g diners -t meals").has("broker-a 0 4");
        run("consumerProgress -g diners").has("Diff Total: 0");
    }

    /** "startMonitoring" runs this service for ever, and reports only to its log. */
    static long monitoredLag(String group, String topic) throws Exception {
        BlockingQueue<Long> lags = new LinkedBlockingQueue<>();
        MonitorConfig config = new MonitorConfig();
        config.setNamesrvAddr(Tools.NAMESRV);
        MonitorService monitor = new MonitorService(config, new DefaultMonitorListener() {
            @Override
            public void reportUndoneMsgs(UndoneMsgs undone) {
                if (undone.getConsumerGroup().equals(group) && undone.getTopic().equals(topic)) {
                    lags.add(undone.getUndoneMsgsTotal());
                }
            }
        }, null);
        monitor.start();
        monitor.doMonitorWork();
        monitor.shutdown();
        return lags.remove();
    }

    @Test
    void producersAndTrace() throws Exception {
        run("updateTopic -t traced" + CLUSTER);
        DefaultMQProducer producer = Tools.start(new DefaultMQProducer("tracers", true, null), Tools.NAMESRV);
        SendResult sent = producer.send(new Message("traced", "x".getBytes()));
        producer.getDefaultMQProducerImpl().getMqClientFactory().sendHeartbeatToAllBrokerWithLock();
        Tools.await(() -> run("producerConnection -g tracers -t traced").matches(producer.buildMQClientId() + " 127.0.0.1:\\d+ JAVA V5_5_1"));
        run("producer -b " + BROKER).has("producer group \\(tracers\\) instance : .*" + producer.buildMQClientId());
        producer.getTraceDispatcher().flush();
        Tools.await(() -> Tools.attempt("queryMsgTraceById -i " + sent.getMsgId(), null).matches("Pub tracers .* success"));
        producer.shutdown();
    }

    @Test
    void brokers(@TempDir Path folder) throws Exception {
        Tools.fill("counted", 1);
        run("clusterList").has("DefaultCluster broker-a 0 " + BROKER + " V5_5_1 \\d+\\.\\d+\\(", "true\\s*$");
        run("clusterList -m").has("DefaultCluster broker-a 0 0 [1-9]\\d* \\d+");
        run("brokerStatus -b " + BROKER).has("msgPutTotalTodayNow : [1-9]", "commitLogDiskRatio : 0\\.\\d+");
        run("updateBrokerConfig -k maxMessageSize -v 1000000" + CLUSTER).has("success");
        run("getBrokerConfig -b " + BROKER).has("maxMessageSize = 1000000");
        Tools.attempt("updateBrokerConfig -k flushDiskType -v ASYNC_FLUSH" + CLUSTER, null).has("flushDiskType cannot change");
        for (String command : List.of("cleanExpiredCQ", "deleteExpiredCommitLog", "cleanUnusedTopic")) {
            run(command + " -b " + BROKER).has("success");
        }
        run("exportMetadata -f " + folder + CLUSTER).has("success");
        new Tools.Output("exportMetadata", Files.readString(folder.resolve("metadata.json"))).has("\"counted\"").lacks("RMQ_SYS_TRANS_HALF_TOPIC");
        run("exportConfigs -f " + folder + CLUSTER).has("success");
        assertTrue(Files.readString(folder.resolve("configs.json")).contains("SYNC_FLUSH"));
        run("exportMetrics -f " + folder + CLUSTER).has("success");
        new Tools.Output("exportMetrics", Files.readString(folder.resolve("metrics.json"))).has("\"normalInTps\"", "\"topicSize\":[1-9]");
    }

    @Test
    void nameservers() {
        run("updateKvConfig -s ORDER_TOPIC_CONFIG -k sorted -v broker-a:2").has("success");
        run("updateOrderConf -m get -t sorted").has("orderConf=\\[broker-a:2\\]");
        run("deleteKvConfig -s ORDER_TOPIC_CONFIG -k sorted").has("success");
        Tools.attempt("updateOrderConf -m get -t sorted", null).lacks("broker-a:2");
        run("updateNamesrvConfig -k returnOrderTopicConfigToBroker -v false -n " + Tools.NAMESRV).has("success");
        run("getNamesrvConfig -n " + Tools.NAMESRV).has("returnOrderTopicConfigToBroker = false");
    }

    @Test
    void whatIsTiedToApachesInternalsIsRefusedByName() {
        for (String line : List.of("haStatus -b ", "getBrokerEpoch -b broker-a", "resetMasterFlushOffset -o 0 -b ", "getColdDataFlowCtrInfo -b ",
                "removeColdDataFlowCtrGroupConfig -g g -b ", "updateColdDataFlowCtrGroupConfig -g g -v 1 -b ", "setCommitLogReadAheadMode -m 0 -b ",
                "queryCq -t TBW102 -q 0 -i 0 -b ", "getControllerMetaData -a ", "removeBroker -b DefaultCluster:broker-a:0 -c ", "getBrokerLiteInfo -b ")) {
            Tools.attempt(line.endsWith(" ") ? line + BROKER : line, null).has("(is|are) not supported");
        }
    }
}
