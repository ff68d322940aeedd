import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * The Java client under the soak's control. Its arguments are a nameserver and the topics to consume, and system
 * properties change the client's intervals and timeouts. It exits when its input ends. Bodies are in Base64.
 *
 * <pre>
 * in:  NUMBER TOPIC LEVEL DELIVER_AT VERDICT CHECK_VERDICT BODY...
 * out: NUMBER acknowledged QUEUE OFFSET OFFSET_ID
 *      NUMBER failed CAUSE
 *      consumed TOPIC QUEUE OFFSET BODY
 * </pre>
 */
public final class SoakClient {
    private static final String VERDICT = "verdict";
    private static final String CHECK_VERDICT = "checkVerdict";
    private static final int FIRST_BODY = 6;

    public static void main(String[] args) {
        try {
            serve(args);
        } catch (IOException | MQClientException | RuntimeException e) {
            e.printStackTrace();
            System.exit(1); // the client's threads would keep the process alive
        }
        System.exit(0);
    }

    @SuppressWarnings("deprecation")
    private static void serve(String[] args) throws IOException, MQClientException {
        TransactionMQProducer producer = new TransactionMQProducer("java-producers");
        connect(producer, args[0]);
        producer.setTransactionListener(new CarriedVerdicts());
        producer.setRetryTimesWhenSendFailed(0);
        producer.setSendMsgTimeout(Integer.getInteger("sendMsgTimeout", producer.getSendMsgTimeout()));
        producer.start();
        DefaultMQPushConsumer consumer = consume(args[0], Arrays.asList(args).subList(1, args.length));
        int timeout = Integer.getInteger("mqClientApiTimeout", new ClientConfig().getMqClientApiTimeout());
        producer.getDefaultMQProducerImpl().getMqClientFactory().getClientConfig().setMqClientApiTimeout(timeout);
        consumer.getDefaultMQPushConsumerImpl().getmQClientFactory().getClientConfig().setMqClientApiTimeout(timeout);

        ExecutorService threads = Executors.newCachedThreadPool();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            threads.execute(() -> System.out.println(words[0] + " " + send(producer, words)));
        }
    }

    private static void connect(ClientConfig client, String namesrv) {
        client.setNamesrvAddr(namesrv);
        client.setMqClientApiTimeout(30_000); // until it has started: a cold JVM can spend the usual 3 s loading classes
        client.setPollNameServerInterval(Integer.getInteger("pollNameServerInterval", client.getPollNameServerInterval()));
        client.setHeartbeatBrokerInterval(Integer.getInteger("heartbeatBrokerInterval", client.getHeartbeatBrokerInterval()));
    }

    private static String send(TransactionMQProducer producer, String[] words) {
        List<Message> messages = Arrays.stream(words, FIRST_BODY, words.length)
            .map(body -> new Message(words[1], Base64.getDecoder().decode(body))).toList();
        Message first = messages.get(0);
        if (!words[2].equals("0")) {
            first.setDelayTimeLevel(Integer.parseInt(words[2]));
        }
        if (!words[3].equals("0")) {
            first.setDeliverTimeMs(Long.parseLong(words[3]));
        }
        try {
            SendResult result;
            if (words[4].equals("-")) {
                result = messages.size() > 1 ? producer.send(messages) : producer.send(first);
            } else {
                first.putUserProperty(VERDICT, words[4]);
                first.putUserProperty(CHECK_VERDICT, words[5]);
                result = producer.sendMessageInTransaction(first, null);
            }
            if (result.getSendStatus() != SendStatus.SEND_OK) {
                return "failed " + result.getSendStatus();
            }
            return "acknowledged " + result.getMessageQueue().getQueueId() + " " + result.getQueueOffset()
                + " " + Objects.requireNonNullElse(result.getOffsetMsgId(), "-");
        } catch (Exception e) {
            return "failed " + e.toString().replaceAll("\\s+", " ");
        }
    }

    private static DefaultMQPushConsumer consume(String namesrv, List<String> topics) throws MQClientException {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("java-consumers");
        connect(consumer, namesrv);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setPullTimeDelayMillsWhenException(100);
        consumer.setConsumeMessageBatchMaxSize(32);
        consumer.setConsumeThreadMin(2);
        for (String topic : topics) {
            consumer.subscribe(topic, "*");
        }
        consumer.registerMessageListener((MessageListenerConcurrently) (batch, context) -> {
            for (MessageExt message : batch) {
                System.out.println("consumed " + message.getTopic() + " " + message.getQueueId() + " " + message.getQueueOffset()
                    + " " + Base64.getEncoder().encodeToString(message.getBody()));
            }
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        return consumer;
    }

    private static final class CarriedVerdicts implements TransactionListener {
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
            return state(message.getUserProperty(VERDICT));
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            return state(message.getUserProperty(CHECK_VERDICT));
        }

        private static LocalTransactionState state(String verdict) {
            return switch (verdict) {
                case "commit" -> LocalTransactionState.COMMIT_MESSAGE;
                case "rollback" -> LocalTransactionState.ROLLBACK_MESSAGE;
                default -> LocalTransactionState.UNKNOW;
            };
        }
    }
}
