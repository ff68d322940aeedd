package io.github.rocketlet.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ControlsTest {
    static final Duration PATIENCE = Duration.ofSeconds(60);

    @RegisterExtension
    static final Rocketlet rocketlet = Rocketlet.shared();

    final List<Runnable> cleanups = new ArrayList<>();
    final BlockingQueue<String> inbox = new LinkedBlockingQueue<>();

    @AfterEach
    void cleanUp() {
        cleanups.forEach(Runnable::run);
    }

    /** The topic and the group share a name. */
    void consume(String name, Predicate<String> succeeds) throws Exception {
        var consumer = new DefaultMQPushConsumer(name);
        consumer.setNamesrvAddr(rocketlet.nameServer());
        consumer.subscribe(name, "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            String body = new String(messages.get(0).getBody(), UTF_8);
            inbox.add(body);
            return succeeds.test(body) ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS : ConsumeConcurrentlyStatus.RECONSUME_LATER;
        });
        consumer.start();
        cleanups.add(consumer::shutdown);
    }

    String next() throws InterruptedException {
        return inbox.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    @Test
    void consumerBelowTheNewMinimumGoesOnAfterAReset() throws Exception {
        var wasReset = new CountDownLatch(1);
        consume("resets", body -> {
            try {
                return !body.equals("failing") || !wasReset.await(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        rocketlet.awaitCaughtUp("resets", PATIENCE);
        // The next pull is held back, so one message is being handled and another is not fetched yet when both are thrown away.
        rocketlet.publish(Publication.of("resets", "first").queue(0));
        assertEquals("first", next());
        rocketlet.awaitCaughtUp("resets", PATIENCE);
        rocketlet.inject(Fault.latency(Duration.ofSeconds(2)).topic("resets").on(Fault.Request.RECEIVE));
        rocketlet.publish(Publication.of("resets", "failing").queue(0));
        assertEquals("failing", next());
        rocketlet.publish(Publication.of("resets", "unseen").queue(0));
        rocketlet.reset();
        wasReset.countDown();

        rocketlet.publish(Publication.of("resets", "after").queue(0));
        // Told that its offset has moved, this client would drop the queue until a rebalance.
        String got = inbox.poll(9, TimeUnit.SECONDS);
        assertEquals("after", "unseen".equals(got) ? inbox.poll(9, TimeUnit.SECONDS) : got); // a slow machine may outlast the fault
        assertEquals(0, rocketlet.awaitCaughtUp("resets", PATIENCE).lag);
        assertEquals(List.of(), rocketlet.timers());
        assertEquals(List.of("after"), rocketlet.messages(Match.any()).stream().map(m -> m.body).toList());
    }

    @Test
    void sixteenRetriesEndInTheDeadLetterQueue() throws Exception {
        consume("poison", body -> false);
        rocketlet.publish(Publication.of("poison", "bad"));
        Instant giveUp = Instant.now().plus(PATIENCE);
        while (rocketlet.messages(Match.deadLetters("poison")).isEmpty() && Instant.now().isBefore(giveUp)) {
            rocketlet.fastForward(Duration.ofHours(2), "poison");
        }
        assertEquals(17, rocketlet.awaitMessage(Match.deadLetters("poison")).reconsumeTimes);
        assertEquals(17, inbox.size());
    }

    @Test
    void faultsReachRealClients() throws Exception {
        var producer = new DefaultMQProducer("faulty");
        producer.setNamesrvAddr(rocketlet.nameServer());
        producer.setSendMsgTimeout((int) PATIENCE.toMillis());
        producer.start();
        cleanups.add(producer::shutdown);
        consume("faults", body -> true);

        rocketlet.inject(Fault.refuseSend(13).group("faulty").times(1));
        assertEquals(13, assertThrows(MQBrokerException.class, () -> producer.send(new Message("faults", new byte[] {'a'}))).getResponseCode());
        rocketlet.inject(Fault.deliverTwice().group("faults").times(1));
        rocketlet.inject(Fault.cutConnection().topic("faults").times(1));
        producer.send(new Message("faults", new byte[] {'b'})); // its retry gets through
        assertEquals(List.of("b", "b"), List.of(next(), next()));
        assertEquals(List.of(1, 1, 1), rocketlet.faults().stream().map(f -> f.hits).toList());

        rocketlet.clear(rocketlet.inject(Fault.loseReply()));
        assertEquals(3, rocketlet.faults().size());
        rocketlet.clearFaults();
        assertEquals(List.of(), rocketlet.faults());
        assertTrue(rocketlet.clients().stream().anyMatch(c -> c.producerGroups.contains("faulty")));
        assertTrue(rocketlet.groups().stream().anyMatch(g -> g.name.equals("faults")));
        assertEquals(1, rocketlet.disconnect("faulty"));
    }

    @Test
    void publishesAndSearches() {
        byte[] binary = {(byte) 0xFF, 0};
        String id = rocketlet.publish(Publication.of("search", binary).tag("标签").keys("a&b", "c").property("p", "v")).id;
        rocketlet.publish(Publication.of("search", "other text").delayLevel(99));
        rocketlet.publish(Publication.of("search", "later").deliverAt(Instant.now().plus(Duration.ofDays(1))));
        Instant now = Instant.now();

        Api.Message found = rocketlet.awaitMessage(Match.any().id(id).key("a&b").tag("标签").storedBetween(now.minusSeconds(600), now.plusSeconds(1)));
        assertArrayEquals(binary, found.binary);
        assertEquals("v", found.properties.get("p"));
        assertEquals(List.of(18, 0), rocketlet.timers().stream().map(t -> t.level).toList());
        assertEquals("level-past-the-last", rocketlet.notices().get(0).kind);
        assertTrue(rocketlet.topics().stream().anyMatch(t -> t.name.equals("search") && t.messages == 1));
        var timedOut = assertThrows(AssertionError.class, () -> rocketlet.awaitMessages(Match.any().bodyContains("other text"), 1, Duration.ofMillis(1)));
        assertTrue(timedOut.getMessage().contains("A delayed message is due in"), timedOut.getMessage());
    }

    @Test
    void settlesTransactions() {
        try (Rocketlet own = Rocketlet.isolated("transactionCheckMax=0", "transactionTimeOut=1h")) {
            assertNotEquals(rocketlet.nameServer(), own.nameServer());
            String kept = own.publish(Publication.of("halves", "kept").inTransactionOf("absent").delay(Duration.ofHours(5))).id;
            String dropped = own.publish(Publication.of("halves", "dropped").inTransactionOf("absent")).id;
            assertEquals(2, own.openTransactions().size());
            assertTrue(assertThrows(RocketletException.class, () -> own.checkNow(kept)).getMessage().contains("no producer"));
            own.fastForward(Duration.ofHours(1));
            assertEquals(2, own.parkedTransactions().size());

            own.resume(kept);
            assertEquals("committed", own.commit(kept).state);
            assertEquals("rolled-back", own.rollback(dropped).state);
            assertTrue(own.transaction(kept).events.stream().anyMatch(e -> e.kind.equals("resumed")));
            assertEquals("kept", own.timers().get(0).message.body);
        }
    }

    @Test
    void badSettingSaysWhy() {
        String why = assertThrows(RocketletException.class, () -> Rocketlet.isolated("maxTopics=many").nameServer()).getMessage();
        assertTrue(why.contains("maxTopics"), why);
    }
}
