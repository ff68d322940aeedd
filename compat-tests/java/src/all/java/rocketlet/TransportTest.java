package rocketlet;

import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static rocketlet.Messages.message;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class TransportTest extends Scenario {
    private void assertRoundTrip() throws Throwable {
        listen(site.topicWith(List.of("你好"))).awaitExactly(List.of("你好"));
    }

    private void assertTurnedAway(boolean tls) throws Throwable {
        DefaultMQProducer producer = site.newProducer();
        producer.setUseTLS(tls);
        start(producer);
        String topic = site.topic(1);
        String broker = site.broker();
        MQClientAPIImpl api = producer.getDefaultMQProducerImpl().getmQClientFactory().getMQClientAPIImpl();
        assertThrows(RemotingException.class, () -> api.getTopicRouteInfoFromNameServer(topic, 3_000));
        assertThrows(RemotingException.class, () -> api.getTopicStatsInfo(broker, topic, 3_000));
    }

    @Test
    void permissiveTlsServesTlsOnThePlainPort() throws Throwable {
        moveTo(Driver.NAMESERVER, true);
        assertRoundTrip();
    }

    @Test
    @Tag(OWN_SERVERS)
    void enforcingTlsTurnsPlainClientsAway() throws Throwable {
        moveTo(startServers("start-pair", "tls", "enforcing"), true);
        assertTurnedAway(false);
        assertRoundTrip();
    }

    @Test
    @Tag(OWN_SERVERS)
    void disabledTlsTurnsTlsClientsAway() throws Throwable {
        moveTo(startServers("start-pair", "tls", "disabled"), false);
        assertTurnedAway(true);
        assertRoundTrip();
    }

    @Test
    void vipPortServesProducersAndConsumers() throws Throwable {
        String topic = site.topic(1);
        DefaultMQProducer producer = site.newProducer();
        producer.setVipChannelEnabled(true);
        start(producer).send(message(topic, "vip"));
        site.awaitText(topic, "vip");

        var consumer = pushConsumer(topic, "*");
        consumer.setVipChannelEnabled(true);
        listen(consumer).awaitExactly(List.of("vip"));
    }

    /** Does for one client what rocketmq.serialize.type does for a whole JVM. */
    private static final class BinaryHeaders implements RPCHook {
        final Set<SerializeType> answers = ConcurrentHashMap.newKeySet();

        @Override
        public void doBeforeRequest(String address, RemotingCommand request) {
            request.setSerializeTypeCurrentRPC(SerializeType.ROCKETMQ);
        }

        @Override
        public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {
            if (response != null) {
                answers.add(response.getSerializeTypeCurrentRPC());
            }
        }
    }

    @Test
    void binaryHeadersCarrySendsTransactionsAndPulls() throws Throwable {
        String topic = site.topic(1);
        var binary = new BinaryHeaders();
        var producer = transactional(half -> COMMIT_MESSAGE, half -> UNKNOW);
        producer.getDefaultMQProducerImpl().getmQClientFactory().getMQClientAPIImpl().getRemotingClient().registerRPCHook(binary);
        producer.send(message(topic, "标签", "键", "plain"));
        producer.send(List.of(message(topic, "batch-0"), message(topic, "batch-1")));
        producer.sendMessageInTransaction(message(topic, "transaction"), null);

        var consumer = site.aim(new DefaultMQPushConsumer(binary));
        consumer.setConsumerGroup(group);
        consumer.subscribe(topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        Inbox inbox = listen(consumer);
        inbox.awaitExactly(List.of("plain", "batch-0", "batch-1", "transaction"));
        assertEquals("标签", inbox.get("plain").getTags());
        assertEquals(!Driver.apacheDiffers("binary-header-reply"), binary.answers.contains(SerializeType.ROCKETMQ), "answers in kind");
    }
}
