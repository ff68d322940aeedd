import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;
import org.apache.rocketmq.tools.command.MQAdminStartup;

/** Runs mqadmin in this JVM. It exits 0 after a failure, so tests read what it prints. */
final class Tools {
    static final String NAMESRV = System.getProperty("rocketmq.namesrv.addr");
    static final String BROKER = System.getProperty("broker");
    private static final Semaphore TURN = new Semaphore(1, true);
    private static final AtomicInteger CLIENTS = new AtomicInteger();
    private static final InheritableThreadLocal<ByteArrayOutputStream> PRINTED = new InheritableThreadLocal<>();

    static {
        System.setOut(byThread(System.out));
        System.setErr(byThread(System.err));
    }

    private Tools() {}

    private static PrintStream byThread(PrintStream original) {
        return new PrintStream(new OutputStream() {
            @Override
            public void write(int b) {
                ByteArrayOutputStream own = PRINTED.get();
                if (own == null) {
                    original.write(b);
                } else {
                    own.write(b);
                }
            }
        }, true);
    }

    record Output(String line, String text) {
        /** Each pattern is a regular expression in which a space stands for any white space. */
        Output has(String... patterns) {
            for (String pattern : patterns) {
                assertTrue(matches(pattern), () -> line + " did not print /" + pattern + "/:\n" + text);
            }
            return this;
        }

        Output lacks(String pattern) {
            assertFalse(matches(pattern), () -> line + " printed /" + pattern + "/:\n" + text);
            return this;
        }

        boolean matches(String pattern) {
            return Pattern.compile(pattern.replace(" ", "\\s+"), Pattern.MULTILINE).matcher(text).find();
        }
    }

    /** Fails if the command prints an exception. */
    static Output mqadmin(String line) {
        return attempt(line, null).lacks("\\.\\w+Exception");
    }

    static Output attempt(String line, RPCHook signer) {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        Thread thread = begin(line, signer, printed);
        while (thread.isAlive()) {
            // A client that shuts down often waits 3 s for its own idle event thread.
            if (Arrays.stream(thread.getStackTrace()).limit(5).anyMatch(at -> at.toString().contains("ServiceThread.shutdown"))) {
                thread.interrupt();
            }
            LockSupport.parkNanos(30_000_000);
        }
        return new Output(line, printed.toString(StandardCharsets.UTF_8));
    }

    private static Thread begin(String line, RPCHook signer, ByteArrayOutputStream printed) {
        Thread thread = new Thread(() -> run(line, signer, printed));
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** Commands take turns until their first request: they share a command list and the property that -n sets. */
    private static void run(String line, RPCHook signer, ByteArrayOutputStream printed) {
        AtomicBoolean starting = new AtomicBoolean(true);
        Runnable endTurn = () -> {
            if (starting.getAndSet(false)) {
                System.setProperty("rocketmq.namesrv.addr", NAMESRV);
                TURN.release();
            }
        };
        TURN.acquireUninterruptibly();
        PRINTED.set(printed);
        try {
            Commands.forget();
            MQAdminStartup.main0(line.split(" "), new RPCHook() {
                @Override
                public void doBeforeRequest(String address, RemotingCommand request) {
                    endTurn.run();
                    if (signer != null) {
                        signer.doBeforeRequest(address, request);
                    }
                }

                @Override
                public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {}
            });
        } finally {
            PRINTED.remove();
            endTurn.run();
        }
    }

    /** Some commands keep their client, so none may run twice. */
    private static final class Commands extends MQAdminStartup {
        static void forget() {
            SUB_COMMANDS.clear();
        }
    }

    /** For a command that never exits, which is left to end with the JVM. */
    static void untilItPrints(String line, String pattern) throws Exception {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        begin(line, null, printed);
        await(() -> new Output(line, printed.toString()).matches(pattern + "|Exception"));
        new Output(line, printed.toString()).has(pattern);
    }

    static void await(Callable<Boolean> condition) throws Exception {
        for (long giveUp = System.nanoTime() + 120_000_000_000L; !condition.call(); Thread.sleep(20)) {
            if (System.nanoTime() > giveUp) {
                fail("gave up waiting");
            }
        }
    }

    static String instance() {
        return "client" + CLIENTS.incrementAndGet();
    }

    static DefaultMQAdminExt admin() throws Exception {
        DefaultMQAdminExt admin = new DefaultMQAdminExt(60_000);
        admin.setInstanceName(instance());
        admin.setNamesrvAddr(NAMESRV);
        admin.setVipChannelEnabled(true); // as in the Dashboard
        admin.start();
        return admin;
    }

    static DefaultMQProducer start(DefaultMQProducer producer, String namesrv) throws Exception {
        producer.setInstanceName(instance());
        producer.setNamesrvAddr(namesrv);
        producer.setSendMsgTimeout(60_000);
        producer.start();
        return producer;
    }

    /** Makes a topic of one queue, and sends body-0, body-1, ... with the keys key-0, key-1, ... */
    static List<SendResult> fill(String topic, int count) throws Exception {
        mqadmin("updateTopic -c DefaultCluster -r 1 -w 1 -t " + topic);
        DefaultMQProducer producer = start(new DefaultMQProducer("fill-" + topic), NAMESRV);
        List<SendResult> sent = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            sent.add(producer.send(new Message(topic, "TagA", "key-" + i, ("body-" + i).getBytes())));
        }
        producer.shutdown();
        return sent;
    }

    static DefaultMQPushConsumer consume(DefaultMQPushConsumer consumer, String namesrv, String topic, BlockingQueue<String> bodies) throws Exception {
        consumer.setInstanceName(instance());
        consumer.setNamesrvAddr(namesrv);
        consumer.setPersistConsumerOffsetInterval(100);
        consumer.subscribe(topic, "TagA");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> bodies.add(new String(message.getBody())));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        return consumer;
    }

    static void commitOffsets(DefaultMQPushConsumer consumer) {
        consumer.getDefaultMQPushConsumerImpl().persistConsumerOffset();
    }
}
