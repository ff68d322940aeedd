package rocketlet;

import static rocketlet.Waits.now;
import static rocketlet.Waits.sleepUntil;

import java.io.IOException;
import java.util.Deque;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.MQVersion;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** A test with clients of its own, under names of its own, so that all run at once against one server. */
@Timeout(value = 5, unit = TimeUnit.MINUTES)
@SuppressWarnings("deprecation")
abstract class Scenario {
    /** Tags scenarios that have the driver start servers for them alone. */
    static final String OWN_SERVERS = "own-servers";

    final String group = Site.unique("group");
    Site site;
    private final Deque<AutoCloseable> cleanups = new ConcurrentLinkedDeque<>();

    @BeforeEach
    void connect() throws Exception {
        Turn.take();
        site = Site.shared();
    }

    @AfterEach
    void stopClients() throws Exception {
        Turn.pass();
        for (AutoCloseable cleanup : cleanups) {
            cleanup.close();
        }
    }

    static boolean clientIs(String version) {
        return MQVersion.getVersionDesc(MQVersion.CURRENT_VERSION).equals("V" + version.replace('.', '_'));
    }

    void afterwards(AutoCloseable cleanup) {
        cleanups.push(cleanup);
    }

    /** Has the driver start servers that end with this scenario, and returns their nameservers' addresses. */
    String startServers(String action, String... form) throws IOException {
        afterwards(() -> Driver.call("stop", "owner", group));
        return Driver.call(action + "?owner=" + group, form);
    }

    /** Turns from the shared server to others. */
    void moveTo(String nameservers, boolean tls) throws Exception {
        site = new Site(nameservers, tls);
        afterwards(site);
    }

    void start(Executable start, AutoCloseable stop) throws Throwable {
        afterwards(stop);
        start.execute();
    }

    <P extends DefaultMQProducer> P start(P producer) throws Throwable {
        start(producer::start, producer::shutdown);
        return producer;
    }

    DefaultMQPushConsumer start(DefaultMQPushConsumer consumer) throws Throwable {
        start(consumer::start, consumer::shutdown);
        return consumer;
    }

    /** A member of this scenario's group, not yet started. */
    DefaultMQPushConsumer pushConsumer(String topic, String tags) throws Exception {
        var consumer = site.aim(new DefaultMQPushConsumer(group));
        consumer.subscribe(topic, tags);
        return consumer;
    }

    Inbox listen(DefaultMQPushConsumer consumer) throws Throwable {
        var inbox = new Inbox();
        consumer.registerMessageListener(inbox.listener());
        start(consumer);
        return inbox;
    }

    Inbox listen(String topic) throws Throwable {
        var consumer = pushConsumer(topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        return listen(consumer);
    }

    DefaultMQPullConsumer pullConsumer() throws Throwable {
        var consumer = site.aim(new DefaultMQPullConsumer(group));
        consumer.setConsumerPullTimeoutMillis(Waits.REQUEST);
        start(consumer::start, consumer::shutdown);
        return consumer;
    }

    /** A producer of this scenario's group, with its local transaction and its answer to a check-back. */
    TransactionMQProducer transactional(
            Function<Message, LocalTransactionState> local, Function<MessageExt, LocalTransactionState> check)
            throws Throwable {
        var producer = Site.withoutRetries(site.aim(new TransactionMQProducer(group)));
        producer.setHeartbeatBrokerInterval((int) Waits.CHECK_INTERVAL);
        producer.setTransactionListener(new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
                return local.apply(message);
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt message) {
                return check.apply(message);
            }
        });
        return start(producer);
    }

    <T> Future<T> inBackground(Callable<T> work) {
        Turn.pass();
        ExecutorService thread = Executors.newSingleThreadExecutor();
        afterwards(thread::shutdownNow);
        return thread.submit(work);
    }

    static long queuesHeld(DefaultMQPushConsumer consumer, String topic) {
        return consumer.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable().entrySet().stream()
                .filter(held -> held.getKey().getTopic().equals(topic) && !held.getValue().isDropped())
                .count();
    }

    /** A time after everything stored so far, and before everything stored from now on. */
    static long watershed() {
        long time = now() + 2;
        sleepUntil(time + 2);
        return time;
    }
}
