package io.github.rocketlet.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.List;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The examples of docs/testing.md. */
class ManualTest {
    @RegisterExtension
    static final Rocketlet rocketlet = Rocketlet.shared();

    @AutoClose("shutdown")
    final TransactionMQProducer producer = new TransactionMQProducer("shop");

    @Test
    void checkBackSavesAnOrderWhoseCommitWasLost() throws Exception {
        producer.setNamesrvAddr(rocketlet.nameServer());
        producer.setTransactionListener(new TransactionListener() {
            public LocalTransactionState executeLocalTransaction(Message m, Object argument) { return LocalTransactionState.COMMIT_MESSAGE; }
            public LocalTransactionState checkLocalTransaction(MessageExt m) { return LocalTransactionState.COMMIT_MESSAGE; }
        });
        producer.start();

        rocketlet.inject(Fault.dropEndTransaction().topic("orders").times(1));
        producer.sendMessageInTransaction(new Message("orders", "order 1".getBytes(UTF_8)), null);
        assertEquals(1, rocketlet.checkNow());

        Api.Message order = rocketlet.awaitMessage(Match.topic("orders"));
        assertEquals("1", order.properties.get("TRANSACTION_CHECK_TIMES"));
    }

    @Test
    void reminderComesAfterTwoHours() throws Exception {
        producer.setNamesrvAddr(rocketlet.nameServer());
        producer.start();
        Message reminder = new Message("reminders", "pay now".getBytes(UTF_8));
        reminder.setDelayTimeLevel(18); // 2 h
        producer.send(reminder);

        rocketlet.fastForward(Duration.ofMinutes(119));
        assertEquals(List.of(), rocketlet.messages(Match.topic("reminders")));
        rocketlet.fastForward(Duration.ofMinutes(1));
        assertEquals("pay now", rocketlet.messages(Match.topic("reminders")).get(0).body);
    }
}
