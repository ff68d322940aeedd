import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/**
 * The Java client under the benchmark's control. It reads a command a line, answers "done" with some numbers or
 * "failed" with a cause, and exits when its input ends. Messages have the generator's layout.
 */
public final class StockClient {
    private static final int QUEUES = 8;
    private static final int STAMP_SIZE = 16;
    private static final HexFormat KEYS = HexFormat.of().withUpperCase();

    private final Map<String, DefaultMQProducer> producers = new HashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    public static void main(String[] args) throws IOException {
        StockClient client = new StockClient();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            try {
                System.out.println("done " + client.obey(line.split(" ")));
            } catch (Exception e) {
                System.out.println("failed " + e.toString().replaceAll("\\s+", " "));
            }
        }
        System.exit(0);
    }

    private String obey(String[] words) throws Exception {
        String name = words[1];
        switch (words[0]) {
            case "open" -> producers.put(name, open(name, words[2], words[3]));
            case "close" -> producers.remove(name).shutdown();
            case "send" -> {
                return send(producers.get(name), words[2], Integer.parseInt(words[3]), Integer.parseInt(words[4]), Long.parseLong(words[5]));
            }
            case "consume" -> {
                return consume(name, words[2], words[3], Integer.parseInt(words[4]), Integer.parseInt(words[5]));
            }
            default -> throw new IllegalArgumentException("unknown command " + words[0]);
        }
        return "";
    }

    private static DefaultMQProducer open(String group, String namesrv, String mode) throws MQClientException {
        DefaultMQProducer producer = new DefaultMQProducer(group, mode.equals("trace"), null);
        if (mode.equals("transaction")) {
            TransactionMQProducer transactional = new TransactionMQProducer(group);
            transactional.setTransactionListener(new AlwaysCommit());
            producer = transactional;
        }
        producer.setNamesrvAddr(namesrv);
        producer.setRetryTimesWhenSendFailed(0); // a retry could store a message twice
        producer.setSendMsgTimeout(30_000); // a cold JVM can spend the usual 3 s loading classes
        producer.start();
        return producer;
    }

    /** Returns the tally of each queue. */
    private String send(DefaultMQProducer producer, String topic, int size, int senders, long millis) throws Exception {
        Tally[] acked = new Tally[QUEUES];
        Arrays.setAll(acked, queue -> new Tally());
        byte[] blank = blankBody(size);
        long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        Callable<Void> sender = () -> {
            do {
                sendOne(producer, topic, blank, acked);
            } while (System.nanoTime() < end);
            return null;
        };
        for (Future<Void> ended : threads.invokeAll(Collections.nCopies(senders, sender))) {
            ended.get();
        }
        StringJoiner answer = new StringJoiner(" ");
        for (Tally tally : acked) {
            answer.add(tally.toString());
        }
        return answer.toString();
    }

    private static void sendOne(DefaultMQProducer producer, String topic, byte[] blank, Tally[] acked) throws Exception {
        long id = ThreadLocalRandom.current().nextLong();
        Message message = new Message(topic, "TagA", KEYS.toHexDigits(id), ByteBuffer.wrap(blank.clone()).putLong(id).array());
        SendResult result;
        try {
            result = producer instanceof TransactionMQProducer ? producer.sendMessageInTransaction(message, null) : producer.send(message);
        } catch (MQClientException | MQBrokerException e) {
            if (wasBusy(e)) {
                return;
            }
            throw e;
        }
        if (result.getSendStatus() != SendStatus.SEND_OK) {
            throw new IllegalStateException("a send ended with " + result.getSendStatus());
        }
        acked[result.getMessageQueue().getQueueId()].add(id);
    }

    private static boolean wasBusy(Throwable cause) {
        return cause != null
            && (cause instanceof MQBrokerException refusal && refusal.getResponseCode() == ResponseCode.SYSTEM_BUSY || wasBusy(cause.getCause()));
    }

    /** Returns the tally of the whole bodies, and the nanoseconds from the first to the last. */
    private static String consume(String group, String namesrv, String topic, int size, int messages) throws Exception {
        Tally got = new Tally();
        byte[] blank = blankBody(size);
        AtomicLong first = new AtomicLong();
        CountDownLatch remaining = new CountDownLatch(messages);
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        consumer.setNamesrvAddr(namesrv);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(topic, "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (batch, context) -> {
            first.compareAndSet(0, System.nanoTime());
            for (MessageExt message : batch) {
                byte[] body = message.getBody();
                if (body.length == size && Arrays.equals(body, STAMP_SIZE, size, blank, STAMP_SIZE, size)) {
                    got.add(ByteBuffer.wrap(body).getLong());
                }
                remaining.countDown();
            }
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        try {
            remaining.await(1, TimeUnit.MINUTES);
            return got + " " + (System.nanoTime() - first.get());
        } finally {
            consumer.shutdown();
        }
    }

    private static byte[] blankBody(int size) {
        byte[] body = new byte[size];
        for (int i = STAMP_SIZE; i < size; i++) {
            body[i] = (byte) ('a' + (i - STAMP_SIZE) % 26);
        }
        return body;
    }

    /** The number of some messages and the sum of their ids. */
    private static final class Tally {
        private final LongAdder count = new LongAdder();
        private final LongAdder sum = new LongAdder();

        void add(long id) {
            count.increment();
            sum.add(id);
        }

        @Override
        public String toString() {
            return count.sum() + " " + Long.toUnsignedString(sum.sum());
        }
    }

    private static final class AlwaysCommit implements TransactionListener {
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
            return LocalTransactionState.COMMIT_MESSAGE;
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            return LocalTransactionState.COMMIT_MESSAGE;
        }
    }
}
