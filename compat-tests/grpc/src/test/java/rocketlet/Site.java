package rocketlet;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.remoting.protocol.subscription.SubscriptionGroupConfig;

/** The servers under test: two brokers behind one gRPC endpoint. Topics and groups are made as an operator would. */
final class Site {
    static final String ENDPOINT = System.getProperty("grpc.endpoint");
    static final String NAMESRV = System.getProperty("rocketmq.namesrv.addr");
    static final String[] BROKERS = System.getProperty("brokers").split(",");
    static final int TIMEOUT_MS = 30_000;
    static final DefaultMQProducer REMOTING = start();

    private Site() {}

    private static DefaultMQProducer start() {
        DefaultMQProducer producer = new DefaultMQProducer(name());
        producer.setNamesrvAddr(NAMESRV);
        producer.setSendMsgTimeout(TIMEOUT_MS);
        producer.setMqClientApiTimeout(TIMEOUT_MS);
        try {
            producer.start();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
        return producer;
    }

    static String name() {
        return "n" + UUID.randomUUID().toString().replace("-", "");
    }

    /** Picks the outcome that this server must show for a declared difference. */
    static <T> T expect(String difference, T apache, T rocketlet) {
        if (!java.util.List.of(System.getProperty("differences").split(",")).contains(difference)) {
            throw new AssertionError("not a declared difference: " + difference);
        }
        return "apache".equals(System.getProperty("target")) ? apache : rocketlet;
    }

    @SuppressWarnings("deprecation")
    private static MQClientAPIImpl admin() {
        return REMOTING.getDefaultMQProducerImpl().getMqClientFactory().getMQClientAPIImpl();
    }

    static String topic(String type) throws Exception {
        return topic(name(), type, 1);
    }

    /** A null type declares none. */
    static String topic(String name, String type, int brokers) throws Exception {
        for (int i = 0; i < brokers; i++) {
            TopicConfig config = new TopicConfig(name, 4, 4, 6);
            if (type != null) {
                config.setAttributes(new HashMap<>(Map.of("+message.type", type)));
            }
            admin().createTopic(BROKERS[i], "TBW102", config, TIMEOUT_MS);
        }
        Scenario.await("the route of " + name, () -> {
            try {
                return admin().getTopicRouteInfoFromNameServer(name, TIMEOUT_MS).getQueueDatas().size() == brokers;
            } catch (org.apache.rocketmq.client.exception.MQClientException notYet) {
                return false;
            }
        });
        return name;
    }

    static String group() throws Exception {
        return group(false, 16);
    }

    static String group(boolean fifo, int retries) throws Exception {
        SubscriptionGroupConfig config = new SubscriptionGroupConfig();
        config.setGroupName(name());
        config.setConsumeMessageOrderly(fifo);
        config.setRetryMaxTimes(retries);
        for (String broker : BROKERS) {
            admin().createSubscriptionGroup(broker, config, TIMEOUT_MS);
        }
        return config.getGroupName();
    }
}
