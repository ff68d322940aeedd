package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.now;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.AckCallback;
import org.apache.rocketmq.client.consumer.AckResult;
import org.apache.rocketmq.client.consumer.AckStatus;
import org.apache.rocketmq.client.consumer.PopCallback;
import org.apache.rocketmq.client.consumer.PopResult;
import org.apache.rocketmq.client.consumer.PopStatus;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.protocol.header.AckMessageRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.ChangeInvisibleTimeRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.ExtraInfoUtil;
import org.apache.rocketmq.remoting.protocol.header.PopMessageRequestHeader;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** The client's POP requests, for what its push consumer does not offer. */
final class Popper {
    private final Site site;
    private final String group;
    private final String topic;
    private final String broker;
    private final String brokerName;

    Popper(Site site, String group, String topic) throws Exception {
        this.site = site;
        this.group = group;
        this.topic = topic;
        broker = site.broker();
        brokerName = site.queue(topic).getBrokerName();
    }

    /** One short poll of all queues, which may find nothing. */
    List<MessageExt> pop(int max, long invisible, boolean orderly) throws Exception {
        var header = new PopMessageRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(topic);
        header.setQueueId(-1);
        header.setMaxMsgNums(max);
        header.setInvisibleTime(invisible);
        header.setPollTime(1_000);
        header.setBornTime(now());
        header.setOrder(orderly);
        var popped = new CompletableFuture<PopResult>();
        site.api().popMessageAsync(brokerName, broker, header, Waits.REQUEST, new PopCallback() {
            @Override
            public void onSuccess(PopResult result) {
                popped.complete(result);
            }

            @Override
            public void onException(Throwable failure) {
                popped.completeExceptionally(failure);
            }
        });
        Turn.pass();
        return popped.get().getPopStatus() == PopStatus.FOUND ? popped.get().getMsgFoundList() : List.of();
    }

    /** Polls until this many have come. */
    List<MessageExt> take(int count, long invisible, boolean orderly) throws Exception {
        var taken = new ArrayList<MessageExt>();
        long deadline = now() + Waits.PATIENCE;
        while (taken.size() < count) {
            assertTrue(now() < deadline, () -> "expected " + count + " but popped " + texts(taken));
            taken.addAll(pop(count - taken.size(), invisible, orderly));
        }
        return taken;
    }

    static String receipt(MessageExt message) {
        return message.getProperty("POP_CK");
    }

    private String realTopic(MessageExt message) {
        return ExtraInfoUtil.getRealTopic(ExtraInfoUtil.split(receipt(message)), topic, group);
    }

    void ack(MessageExt message) throws Throwable {
        var header = new AckMessageRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(realTopic(message));
        header.setQueueId(message.getQueueId());
        header.setOffset(message.getQueueOffset());
        header.setExtraInfo(receipt(message));
        answered(callback -> site.api().ackMessageAsync(broker, Waits.REQUEST, callback, header));
    }

    void ackTogether(List<MessageExt> messages) throws Throwable {
        List<String> receipts = messages.stream().map(Popper::receipt).toList();
        answered(callback -> site.api().batchAckMessageAsync(broker, Waits.REQUEST, callback, topic, group, receipts));
    }

    /** Gives the message its new receipt. */
    void hide(MessageExt message, long invisible) throws Throwable {
        var header = new ChangeInvisibleTimeRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(realTopic(message));
        header.setQueueId(message.getQueueId());
        header.setOffset(message.getQueueOffset());
        header.setExtraInfo(receipt(message));
        header.setInvisibleTime(invisible);
        AckResult result = answered(callback -> site.api().changeInvisibleTimeAsync(brokerName, broker, header, Waits.REQUEST, callback));
        MessageAccessor.putProperty(message, "POP_CK", result.getExtraInfo());
    }

    private static AckResult answered(ThrowingConsumer<AckCallback> request) throws Throwable {
        var answer = new CompletableFuture<AckResult>();
        request.accept(new AckCallback() {
            @Override
            public void onSuccess(AckResult result) {
                answer.complete(result);
            }

            @Override
            public void onException(Throwable failure) {
                answer.completeExceptionally(failure);
            }
        });
        assertEquals(AckStatus.OK, answer.get().getStatus());
        return answer.get();
    }
}
