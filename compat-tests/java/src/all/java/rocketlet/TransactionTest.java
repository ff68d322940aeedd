package rocketlet;

import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Messages.sorted;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;
import static rocketlet.Waits.sleepUntil;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

class TransactionTest extends Scenario {
    private static final String PARKED = "TRANS_CHECK_MAX_TIME_TOPIC";

    private final Inbox checks = new Inbox();

    private Function<MessageExt, LocalTransactionState> answering(LocalTransactionState verdict) {
        return half -> {
            checks.add(List.of(half));
            return verdict;
        };
    }

    /** Gives a wrong second copy, or a wrong check, the time to come. */
    private static void letACheckPass() {
        sleepUntil(now() + Waits.CHECK_TIMEOUT + Waits.CHECK_INTERVAL);
    }

    @Test
    void commitArrivesOnceAndRollbackNever() throws Throwable {
        String topic = site.topic(1);
        var visibleBeforeVerdict = new ArrayList<List<String>>();
        var producer = transactional(half -> {
            eventually(() -> visibleBeforeVerdict.add(texts(site.read(topic))));
            return text(half).equals("commit") ? COMMIT_MESSAGE : ROLLBACK_MESSAGE;
        }, answering(UNKNOW));

        producer.sendMessageInTransaction(message(topic, "rollback"), null);
        var result = producer.sendMessageInTransaction(message(topic, "paid", "order-1", "commit"), null);
        assertEquals(List.of(List.of(), List.of()), visibleBeforeVerdict);

        Inbox inbox = listen(topic);
        inbox.awaitExactly(List.of("commit"));
        assertEquals(result.getMsgId(), inbox.get("commit").getTransactionId());
        assertEquals("paid", inbox.get("commit").getTags());
        letACheckPass();
        assertTexts(List.of("commit"), site.read(topic));
    }

    @Test
    void sixtySlowTransactionsArriveSixtyTimes() throws Throwable {
        boolean apache = Driver.apacheDiffers("commit-racing-check");
        String topic = site.topic(4);
        Inbox inbox = listen(topic);
        var texts = new ArrayList<>(numbered("7s-", 30));
        texts.addAll(numbered("20s-", 30));
        var sent = new ConcurrentHashMap<String, Long>();
        var acknowledged = new ConcurrentHashMap<String, Long>();
        var producer = transactional(half -> {
            acknowledged.put(text(half), now());
            sleepUntil(now() + Waits.scaled(text(half).startsWith("7s") ? 7_000 : 20_000));
            if (!Waits.DEFAULTS) {
                // The shortened margin between check and commit is too thin for a busy machine.
                checks.awaitAtLeast(List.of(text(half)));
            }
            return COMMIT_MESSAGE;
        }, answering(COMMIT_MESSAGE));
        // Sixty threads would otherwise queue for the route and the connection.
        producer.send(message(site.topic(1), "connect"));

        var sends = new ArrayList<Future<LocalTransactionState>>();
        for (String text : texts) {
            sends.add(inBackground(() -> {
                sent.put(text, now());
                return producer.sendMessageInTransaction(message(topic, "slow", "key-" + text, text), null).getLocalTransactionState();
            }));
        }
        for (var send : sends) {
            assertEquals(COMMIT_MESSAGE, send.get());
        }
        inbox.awaitAtLeast(texts);
        letACheckPass();

        int published = site.read(topic).size();
        Waits.report("60 slow transactions: %d published, %d consumed", published, inbox.all().size());
        for (MessageExt half : checks.all()) {
            assertEquals(List.of(topic, "key-" + text(half)), List.of(half.getTopic(), half.getKeys()));
        }
        if (apache) {
            // On the default waits, the phase of Apache's 30 s scan decides how many are checked at all.
            assertTrue(Waits.DEFAULTS || published > 60, "Apache published no duplicate");
            return;
        }
        assertEquals(60, published);
        assertTexts(texts, inbox.all());
        for (String text : texts) {
            assertTrue(texts(checks.all()).contains(text), text + " was never checked");
            assertTrue(checks.arrival(text) >= sent.get(text) + Waits.CHECK_TIMEOUT, text + " was checked early");
            long late = checks.arrival(text) - acknowledged.get(text) - Waits.CHECK_TIMEOUT;
            assertTrue(late < (Waits.DEFAULTS ? 1_000 : Waits.LATENESS), text + " was checked " + late + " ms late");
        }
        var ages = texts.stream().mapToLong(text -> checks.arrival(text) - sent.get(text)).summaryStatistics();
        Waits.report("60 slow transactions: first checked %d to %d ms after the send", ages.getMin(), ages.getMax());
    }

    @Test
    void checkBackSettlesAnUnknownEitherWay() throws Throwable {
        String topic = site.topic(1);
        var producer = transactional(
                half -> UNKNOW, half -> answering(text(half).equals("commit") ? COMMIT_MESSAGE : ROLLBACK_MESSAGE).apply(half));
        producer.sendMessageInTransaction(message(topic, "rollback"), null);
        var result = producer.sendMessageInTransaction(message(topic, "commit"), null);

        checks.awaitAtLeast(List.of("commit", "rollback"));
        assertEquals(result.getMsgId(), checks.get("commit").getTransactionId());
        assertSettledAs(topic, "commit");
    }

    /** Apache asks again, and publishes again, when an answer takes longer than the shortened check interval. */
    private void assertSettledAs(String topic, String text) throws Exception {
        eventually(() -> assertFalse(site.read(topic).isEmpty(), "nothing was published"));
        letACheckPass();
        List<String> published = texts(site.read(topic));
        assertEquals(List.of(text), Driver.apacheDiffers("commit-racing-check") ? published.stream().distinct().toList() : published);
    }

    @Test
    void ownCommitOverrulesACheckThatSaidRollback() throws Throwable {
        String topic = site.topic(1);
        var producer = transactional(half -> {
            checks.awaitCount(1);
            sleepUntil(now() + 500);
            return COMMIT_MESSAGE;
        }, answering(ROLLBACK_MESSAGE));
        producer.sendMessageInTransaction(message(topic, "late"), null);
        site.awaitText(topic, "late");
    }

    private String abandonAHalf() throws Throwable {
        String topic = site.topic(1);
        var first = transactional(half -> UNKNOW, half -> UNKNOW);
        first.sendMessageInTransaction(message(topic, topic), null);
        first.shutdown();
        return topic;
    }

    /** A 5.x producer sends no heartbeat until it has used a broker. */
    private TransactionMQProducer joinGroup(LocalTransactionState answer) throws Throwable {
        var producer = transactional(half -> UNKNOW, answering(answer));
        producer.send(message(site.topic(1), "hello"));
        producer.getDefaultMQProducerImpl().getmQClientFactory().sendHeartbeatToAllBrokerWithLock();
        return producer;
    }

    @Test
    void anotherProducerIsAskedWhenTheSenderIsGone() throws Throwable {
        joinGroup(COMMIT_MESSAGE);
        String topic = abandonAHalf();
        assertSettledAs(topic, topic);
        checks.awaitAtLeast(List.of(topic));
    }

    @Test
    void producerThatConnectsMuchLaterIsAsked() throws Throwable {
        String topic = abandonAHalf();
        // Past the last check when the waits are short; on the defaults that would take eight minutes.
        int missedChecks = Waits.DEFAULTS ? 2 : Waits.CHECK_MAX + 2;
        sleepUntil(now() + Waits.CHECK_TIMEOUT + missedChecks * Waits.CHECK_INTERVAL);
        if (!Waits.DEFAULTS && Driver.apacheDiffers("checks-without-producer")) {
            awaitParked(topic);
            return;
        }
        assertTexts(List.of(), site.read(topic));
        joinGroup(COMMIT_MESSAGE);
        assertSettledAs(topic, topic);
    }

    @Test
    void immunityPostponesTheFirstCheck() throws Throwable {
        String topic = site.topic(1);
        long immunity = 2 * Waits.CHECK_TIMEOUT;
        Message immune = message(topic, "immune");
        immune.putUserProperty("CHECK_IMMUNITY_TIME_IN_SECONDS", Long.toString(immunity / 1000));
        var producer = joinGroup(COMMIT_MESSAGE);
        long sent = now();
        producer.sendMessageInTransaction(immune, null);

        assertSettledAs(topic, "immune");
        long age = checks.arrival("immune") - sent;
        assertTrue(age >= immunity, "checked after " + age + " ms");
    }

    private MessageExt awaitParked(String text) {
        var parked = new AtomicReference<MessageExt>();
        eventually(() -> parked.set(site.read(PARKED).stream().filter(m -> text(m).equals(text)).findFirst().orElseThrow()));
        return parked.get();
    }

    @Test
    void undecidedHalfIsParkedAfterItsLastCheck() throws Throwable {
        assumeFalse(Waits.DEFAULTS, "fifteen checks take eight minutes");
        String topic = site.topic(1);
        joinGroup(UNKNOW).sendMessageInTransaction(message(topic, topic), null);

        assertEquals(topic, awaitParked(topic).getProperty("REAL_TOPIC"));
        letACheckPass();
        assertEquals(
                IntStream.rangeClosed(1, Waits.CHECK_MAX).mapToObj(Integer::toString).toList(),
                sorted(checks.all().stream().map(half -> half.getProperty("TRANSACTION_CHECK_TIMES")).toList()));
        assertTexts(List.of(), site.read(topic));
    }

    @Test
    void halfAndOpEntryLieInTheirSystemTopics() throws Throwable {
        String topic = site.topic(1);
        var result = transactional(half -> COMMIT_MESSAGE, half -> UNKNOW).sendMessageInTransaction(message(topic, "half"), null);
        eventually(() -> {
            MessageExt half = site.reader.pull(site.queue("RMQ_SYS_TRANS_HALF_TOPIC"), "*", result.getQueueOffset(), 1).getMsgFoundList().get(0);
            assertEquals("half", text(half));
            assertEquals(topic, half.getProperty("REAL_TOPIC"));
            assertEquals(group, half.getProperty("PGROUP"));
        });
        eventually(() -> assertTrue(site.read("RMQ_SYS_TRANS_OP_HALF_TOPIC").stream()
                .filter(op -> op.getTags().equals("d"))
                .flatMap(op -> Stream.of(text(op).split(",")))
                .anyMatch(Long.toString(result.getQueueOffset())::equals), "no op entry names the half"));
    }

    @Test
    void halfWithATimerIsDelayedFromItsCommit() throws Throwable {
        assumeFalse(clientIs("5.5.1"), "this client refuses to send a half with a timer");
        assertDelayedFromCommit(Dialect.delayMillis(2_000, message(site.topic(1), "delayed")), 2_000);
    }

    @Test
    void halfWithALevelIsDelayedFromItsCommit() throws Throwable {
        assumeTrue(clientIs("4.5.2"), "later clients strip the level from a half, or refuse it");
        Message half = message(site.topic(1), "delayed");
        half.setDelayTimeLevel(2);
        assertDelayedFromCommit(half, Waits.level(2));
    }

    private void assertDelayedFromCommit(Message half, long delay) throws Throwable {
        var committed = new AtomicLong();
        transactional(message -> {
            sleepUntil(now() + 1_000);
            committed.set(now());
            return COMMIT_MESSAGE;
        }, answering(UNKNOW)).sendMessageInTransaction(half, null);

        if (Driver.apacheDiffers("delayed-transaction")) {
            sleepUntil(committed.get() + delay + Waits.LATENESS);
            assertTexts(List.of(), site.read(half.getTopic()));
            return;
        }
        Waits.assertOnTime(committed.get() + delay, site.awaitText(half.getTopic(), "delayed"));
    }
}
