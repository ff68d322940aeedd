package rocketlet;

import java.util.List;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.stereotype.Component;

/** A Spring Boot application that the starter configures from its properties alone. */
@SpringBootApplication
public class ShopApplication {
    @Component
    @RocketMQMessageListener(topic = "${shop.topic}", consumerGroup = "${shop.group}")
    public static class OrderListener implements RocketMQListener<MessageExt> {
        final Inbox inbox = new Inbox();

        @Override
        public void onMessage(MessageExt order) {
            inbox.add(List.of(order));
        }
    }

    /** The sender passes the local verdict; a check-back commits what that left open. */
    @RocketMQTransactionListener
    public static class Ledger implements RocketMQLocalTransactionListener {
        @Override
        public RocketMQLocalTransactionState executeLocalTransaction(org.springframework.messaging.Message order, Object verdict) {
            return (RocketMQLocalTransactionState) verdict;
        }

        @Override
        public RocketMQLocalTransactionState checkLocalTransaction(org.springframework.messaging.Message order) {
            boolean open = "UNKNOWN".equals(order.getHeaders().get("verdict"));
            return open ? RocketMQLocalTransactionState.COMMIT : RocketMQLocalTransactionState.UNKNOWN;
        }
    }
}
