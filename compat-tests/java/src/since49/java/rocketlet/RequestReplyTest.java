package rocketlet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.text;
import static rocketlet.Waits.eventually;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.RequestCallback;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;

class RequestReplyTest extends Scenario {
    /** How each of the responder's sends ended. */
    private final List<String> outcomes = new CopyOnWriteArrayList<>();

    private void assertRepliesAccepted(int count) {
        eventually(() -> assertEquals(count, outcomes.size()));
        assertEquals(Collections.nCopies(count, "SEND_OK"), outcomes);
    }

    private String topicWithResponder() throws Throwable {
        String topic = site.topic(1);
        var responder = pushConsumer(topic, "*");
        responder.registerMessageListener((MessageListenerConcurrently) (batch, context) -> {
            try {
                Message reply = MessageUtil.createReplyMessage(batch.get(0), ("回复 " + text(batch.get(0))).getBytes(UTF_8));
                outcomes.add(site.producer.send(reply).getSendStatus().name());
            } catch (Exception failure) {
                outcomes.add(failure.toString());
            }
            return CONSUME_SUCCESS;
        });
        start(responder);
        eventually(() -> assertEquals(1, queuesHeld(responder, topic)));
        return topic;
    }

    @Test
    void requestMayBeAProducersFirstAct() throws Throwable {
        assumeFalse(clientIs("5.3.1"), "this client stops waiting for the reply as soon as the request is stored");
        String topic = topicWithResponder();
        assertEquals("回复 ping", text(start(site.newProducer()).request(message(topic, "ping"), Waits.REQUEST)));
        assertRepliesAccepted(1);
    }

    @Test
    void asyncRequestsMayBeAProducersFirstActs() throws Throwable {
        String topic = topicWithResponder();
        DefaultMQProducer requester = start(site.newProducer());
        if (Driver.apacheDiffers("reply-before-heartbeat")) {
            // Apache loses a reply that overtakes the requester's first heartbeat.
            requester.send(message(site.topic(1), "hello"));
            requester.getDefaultMQProducerImpl().getmQClientFactory().sendHeartbeatToAllBrokerWithLock();
        }
        var replies = new HashMap<String, CompletableFuture<Message>>();
        for (String text : numbered("ping-", 5)) {
            var reply = new CompletableFuture<Message>();
            replies.put(text, reply);
            requester.request(message(topic, text), new RequestCallback() {
                @Override
                public void onSuccess(Message message) {
                    // Some clients also call this, with null, when the request has been stored.
                    if (message != null) {
                        reply.complete(message);
                    }
                }

                @Override
                public void onException(Throwable failure) {
                    reply.completeExceptionally(failure);
                }
            }, Waits.REQUEST);
        }
        for (var reply : replies.entrySet()) {
            assertEquals("回复 " + reply.getKey(), text(reply.getValue().get(Waits.REQUEST, TimeUnit.MILLISECONDS)));
        }
        assertRepliesAccepted(5);
    }
}
