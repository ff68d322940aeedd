package rocketlet;

import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.sorted;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.now;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

/** Programs as a beginner writes them: a nameserver address, every other setting left alone, and no topic made first. */
class TutorialTest extends Scenario {
    private final String topic = Site.unique("TopicTest");

    private DefaultMQPushConsumer consumer() throws Exception {
        var consumer = new DefaultMQPushConsumer(group);
        consumer.setNamesrvAddr(Driver.NAMESERVER);
        consumer.subscribe(topic, "*");
        return consumer;
    }

    @Test
    void consumerGetsEveryKindOfMessage() throws Throwable {
        var producer = new TransactionMQProducer(Site.unique("tutorial"));
        producer.setNamesrvAddr(Driver.NAMESERVER);
        producer.setTransactionListener(new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message message, Object verdict) {
                return (LocalTransactionState) verdict;
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt message) {
                return message.getTags().equals("回查") ? COMMIT_MESSAGE : UNKNOW;
            }
        });
        start(producer);
        producer.send(message(topic, "普通", "k1", "普通消息"));
        producer.getDefaultMQProducerImpl().getmQClientFactory().sendHeartbeatToAllBrokerWithLock();
        producer.sendMessageInTransaction(message(topic, "提交", "k2", "提交消息"), COMMIT_MESSAGE);
        producer.sendMessageInTransaction(message(topic, "回滚", "k3", "回滚消息"), ROLLBACK_MESSAGE);
        producer.sendMessageInTransaction(message(topic, "回查", "k4", "回查消息"), UNKNOW);
        Message level = message(topic, "延迟", "k5", "延迟消息");
        level.setDelayTimeLevel(3);
        producer.send(level);
        producer.send(Dialect.deliverAt(now() + Waits.scaled(13_000), message(topic, "定时", "k6", "定时消息")));

        List<String> expected = List.of("普通消息", "提交消息", "回查消息", "延迟消息", "定时消息");
        Inbox inbox = listen(consumer());
        inbox.awaitAtLeast(expected);
        List<String> got = sorted(texts(inbox.all()));
        assertEquals(sorted(expected), Driver.apacheDiffers("commit-racing-check") ? got.stream().distinct().toList() : got);
        inbox.all().forEach(message -> assertEquals(text(message), message.getTags() + "消息"));
    }

    @Test
    void consumerMayStartBeforeItsTopicExists() throws Throwable {
        Inbox inbox = listen(consumer());
        var producer = new DefaultMQProducer(Site.unique("tutorial"));
        producer.setNamesrvAddr(Driver.NAMESERVER);
        start(producer);
        List<String> texts = numbered("你好 ", 10);
        for (String text : texts) {
            producer.send(message(topic, text));
        }
        inbox.awaitExactly(texts);
    }
}
