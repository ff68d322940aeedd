import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** Takes three orders, each in a transaction with its message, and shows which of them a consumer gets. */
public final class Orders {
    private static final String TOPIC = "example-orders";

    /** Stands for a service and its database. */
    private static final class Shop implements TransactionListener {
        private final Set<String> saved = ConcurrentHashMap.newKeySet();

        /** Runs once the broker holds the message, which no consumer can see yet. */
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
            String order = new String(message.getBody(), UTF_8);
            if (order.equals("piano")) {
                System.out.println("shop: piano is out of stock, so roll back");
                return LocalTransactionState.ROLLBACK_MESSAGE;
            }
            saved.add(order);
            if (order.equals("lamp")) {
                System.out.println("shop: lamp is saved, but the broker is not told");
                return LocalTransactionState.UNKNOW;
            }
            System.out.println("shop: " + order + " is saved, so commit");
            return LocalTransactionState.COMMIT_MESSAGE;
        }

        /** Answers the broker, which asks when it has had no verdict for six seconds. */
        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            String order = new String(message.getBody(), UTF_8);
            if (!saved.contains(order)) {
                return LocalTransactionState.ROLLBACK_MESSAGE;
            }
            System.out.println("shop: the broker asks about " + order + ", which is saved, so commit");
            return LocalTransactionState.COMMIT_MESSAGE;
        }
    }

    public static void main(String[] args) throws Exception {
        String nameserver = args.length > 0 ? args[0] : "127.0.0.1:9876";
        // The tag keeps this run's orders apart from those of earlier runs.
        String tag = "run-" + System.currentTimeMillis();

        TransactionMQProducer sender = new TransactionMQProducer("example-shop");
        sender.setNamesrvAddr(nameserver);
        sender.setTransactionListener(new Shop());
        sender.start();
        try {
            for (String order : new String[] {"book", "piano", "lamp"}) {
                sender.sendMessageInTransaction(new Message(TOPIC, tag, order.getBytes(UTF_8)), null);
            }
            // The first send has created the topic, so the consumer need not wait for its route.
            ship(nameserver, tag, 2);
        } finally {
            sender.shutdown();
        }
    }

    private static void ship(String nameserver, String tag, int count) throws Exception {
        BlockingQueue<String> orders = new LinkedBlockingQueue<>();
        DefaultMQPushConsumer warehouse = new DefaultMQPushConsumer("example-warehouse");
        warehouse.setNamesrvAddr(nameserver);
        warehouse.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        warehouse.subscribe(TOPIC, tag);
        warehouse.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> orders.add(new String(message.getBody(), UTF_8)));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        warehouse.start();
        try {
            for (int i = 0; i < count; i++) {
                String order = orders.poll(1, TimeUnit.MINUTES);
                if (order == null) {
                    throw new TimeoutException("no order came for a minute");
                }
                System.out.println("warehouse: ships " + order);
            }
        } finally {
            warehouse.shutdown();
        }
    }
}
