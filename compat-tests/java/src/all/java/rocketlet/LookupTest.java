package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.text;
import static rocketlet.Waits.eventually;

import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class LookupTest extends Scenario {
    @Test
    void messagesAreFoundByEachOfTheirKeys() throws Throwable {
        String topic = site.topic(2);
        site.producer.send(message(topic, "", "订单-1 shared", "first"));
        site.producer.send(message(topic, "", "订单-2 shared", "second"));
        site.producer.send(message(site.topic(1), "", "shared", "elsewhere"));

        eventually(() -> assertTexts(List.of("first", "second"), byKey(topic, "shared")));
        assertTexts(List.of("second"), byKey(topic, "订单-2"));
        assertRefused(208, () -> byKey(topic, "absent"));
    }

    private List<MessageExt> byKey(String topic, String key) throws Exception {
        return site.producer.queryMessage(topic, key, 32, 0, Long.MAX_VALUE).getMessageList();
    }

    @Test
    void messageIsFoundByItsUniqueIdAndItsOffsetId() throws Throwable {
        String topic = site.topicWith(List.of("other"));
        SendResult sent = site.producer.send(message(topic, "wanted"));

        // viewMessage would first read a unique id as an offset id, and dial whatever address that spells.
        eventually(() -> assertEquals("wanted", text(site.instance().getMQAdminImpl().queryMessageByUniqKey(topic, sent.getMsgId()))));
        MessageExt viewed = site.producer.viewMessage(topic, sent.getOffsetMsgId());
        assertEquals("wanted", text(viewed));
        assertEquals(sent.getMsgId(), viewed.getMsgId());
    }

    @Test
    void traceFollowsAMessageFromSendToConsumption() throws Throwable {
        assumeFalse(clientIs("4.5.2") && onlyLoopback(), "this client cannot trace on a host that has only loopback");
        String topic = site.topic(1);
        var producer = start(Site.withoutRetries(site.aim(new DefaultMQProducer(Site.unique("traced"), true, null))));
        String id = producer.send(message(topic, "traced")).getMsgId();
        awaitTrace(id, "Pub");
        // Client 4.5.2 can trace only one producer or consumer of a JVM at a time.
        producer.shutdown();

        var consumer = site.aim(new DefaultMQPushConsumer(group, true, null));
        consumer.subscribe(topic, "*");
        listen(consumer).awaitExactly(List.of("traced"));
        awaitTrace(id, "SubBefore");
        awaitTrace(id, "SubAfter");
    }

    private static boolean onlyLoopback() throws IOException {
        return NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses).allMatch(InetAddress::isLoopbackAddress);
    }

    private void awaitTrace(String id, String step) {
        eventually(() -> assertTrue(
                byKey("RMQ_SYS_TRACE_TOPIC", id).stream()
                        .flatMap(trace -> Stream.of(text(trace).split("\2")))
                        .anyMatch(entry -> entry.startsWith(step + "\1") && entry.contains(id)),
                "no trace of " + step));
    }
}
