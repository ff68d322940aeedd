package rocketlet;

import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.protocol.heartbeat.MessageModel;
import org.apache.rocketmq.common.subscription.SubscriptionGroupConfig;

/** What the 4.x clients spell differently. */
final class Dialect {
    static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

    private Dialect() {}

    /** Client 4.5.2 has no such setting. */
    static void allowSlowAnswers(ClientConfig client) {}

    static SubscriptionGroupConfig groupConfig(String name) {
        var config = new SubscriptionGroupConfig();
        config.setGroupName(name);
        return config;
    }

    static Message deliverAt(long time, Message message) {
        message.putUserProperty("TIMER_DELIVER_MS", Long.toString(time));
        return message;
    }

    static Message delayMillis(long millis, Message message) {
        message.putUserProperty("TIMER_DELAY_MS", Long.toString(millis));
        return message;
    }

    static Message delaySeconds(long seconds, Message message) {
        message.putUserProperty("TIMER_DELAY_SEC", Long.toString(seconds));
        return message;
    }
}
