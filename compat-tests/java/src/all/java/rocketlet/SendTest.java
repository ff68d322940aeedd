package rocketlet;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertRefused;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.now;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

class SendTest extends Scenario {
    private static final int MAX_MESSAGE_SIZE = 4 << 20;

    @Test
    void syncSendKeepsEveryField() throws Throwable {
        String topic = site.topic(1);
        Message sent = message(topic, "标签", "订单-1 order-1", "你好，世界 🚀");
        sent.putUserProperty("城市", "杭州 \"quoted\" \\ \n");
        sent.setFlag(7);
        long before = now();
        SendResult result = site.producer.send(sent);

        MessageExt got = site.awaitText(topic, "你好，世界 🚀");
        assertEquals(SendStatus.SEND_OK, result.getSendStatus());
        assertEquals(0, result.getQueueOffset());
        assertEquals(result.getMsgId(), got.getMsgId());
        assertEquals(result.getOffsetMsgId(), ((MessageClientExt) got).getOffsetMsgId());
        assertEquals(topic, got.getTopic());
        assertEquals("标签", got.getTags());
        assertEquals("订单-1 order-1", got.getKeys());
        assertEquals("杭州 \"quoted\" \\ \n", got.getUserProperty("城市"));
        assertEquals(7, got.getFlag());
        assertEquals(0, got.getReconsumeTimes());
        assertEquals("/" + site.broker(), got.getStoreHost().toString());
        assertTrue(before <= got.getBornTimestamp() && got.getBornTimestamp() <= got.getStoreTimestamp(), got::toString);
    }

    @Test
    void asyncSendsGetDistinctOffsets() throws Throwable {
        String topic = site.topic(1);
        List<String> texts = numbered("async-", 50);
        var offsets = new HashMap<String, CompletableFuture<Long>>();
        for (String text : texts) {
            var offset = new CompletableFuture<Long>();
            offsets.put(text, offset);
            site.producer.send(message(topic, text), new SendCallback() {
                @Override
                public void onSuccess(SendResult result) {
                    offset.complete(result.getQueueOffset());
                }

                @Override
                public void onException(Throwable failure) {
                    offset.completeExceptionally(failure);
                }
            });
        }
        for (MessageExt got : site.awaitTexts(topic, texts)) {
            assertEquals(offsets.get(text(got)).get(), got.getQueueOffset());
        }
    }

    @Test
    void oneWaySendsArrive() throws Throwable {
        String topic = site.topic(2);
        List<String> texts = numbered("one-way-", 20);
        for (String text : texts) {
            site.producer.sendOneway(message(topic, text));
        }
        site.awaitTexts(topic, texts);
    }

    @Test
    void batchKeepsOrderAndEachMembersProperties() throws Throwable {
        String topic = site.topic(1);
        List<String> texts = numbered("member-", 10);
        SendResult result = site.producer.send(texts.stream().map(t -> message(topic, "tag-" + t, "key-" + t, t)).toList());

        List<MessageExt> got = site.awaitTexts(topic, texts);
        assertEquals(texts, texts(got));
        assertEquals(List.of(result.getMsgId().split(",")), got.stream().map(MessageExt::getMsgId).toList());
        assertEquals(
                List.of(result.getOffsetMsgId().split(",")),
                got.stream().map(member -> ((MessageClientExt) member).getOffsetMsgId()).toList());
        for (MessageExt member : got) {
            assertEquals("tag-" + text(member), member.getTags());
            assertEquals("key-" + text(member), member.getKeys());
        }
    }

    @Test
    void firstSendCreatesATopicOfFourQueues() throws Throwable {
        String topic = Site.unique("unheard-of");
        site.send(topic, List.of("first"));
        site.awaitText(topic, "first");
        assertEquals(4, site.queues(topic).size());
    }

    @Test
    void zlibBodyIsStoredCompressed() throws Throwable {
        String text = "压缩 zlib ".repeat(5_000);
        MessageExt got = site.awaitText(site.topicWith(List.of(text)), text);
        assertTrue(got.getStoreSize() < 2_000, "stored in " + got.getStoreSize() + " bytes");
    }

    @Test
    void bodyMayFillMaxMessageSizeAndNoMore() throws Throwable {
        String topic = site.topic(1);
        DefaultMQProducer producer = site.newProducer();
        producer.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
        producer.setMaxMessageSize(2 * MAX_MESSAGE_SIZE);
        start(producer);
        byte[] body = new byte[MAX_MESSAGE_SIZE];
        new Random(1).nextBytes(body);

        assertRefused(13, () -> producer.send(new Message(topic, Arrays.copyOf(body, body.length + 1))));
        assertEquals(0, producer.send(new Message(topic, body)).getQueueOffset());
        assertArrayEquals(body, listen(topic).awaitCount(1).get(0).getBody());
    }

    @Test
    void sendToAMissingQueueIsRefused() throws Throwable {
        String topic = site.topicWith(List.of("kept"));
        var missing = new MessageQueue(topic, site.queue(topic).getBrokerName(), 9);
        assertRefused(29, () -> site.producer.send(message(topic, "refused"), missing));
        assertTexts(List.of("kept"), site.read(topic));
    }

    @Test
    @SuppressWarnings("deprecation")
    void namespacesKeepOneTopicNameApart() throws Throwable {
        String topic = Site.unique("orders");
        for (String namespace : List.of("red", "blue")) {
            site.create(new TopicConfig(namespace + "%" + topic, 1, 1, 6));
            DefaultMQProducer producer = site.newProducer();
            producer.setNamespace(namespace);
            start(producer).send(message(topic, namespace));
            site.awaitText(namespace + "%" + topic, namespace);
        }
        var consumer = site.aim(new DefaultMQPushConsumer(group));
        consumer.setNamespace("red");
        consumer.subscribe(topic, "*");
        Inbox inbox = listen(consumer);
        inbox.awaitExactly(List.of("red"));
        assertEquals(topic, inbox.get("red").getTopic());
    }
}
