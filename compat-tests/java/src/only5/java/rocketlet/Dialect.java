package rocketlet;

import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.protocol.heartbeat.MessageModel;
import org.apache.rocketmq.remoting.protocol.subscription.SubscriptionGroupConfig;

/** What the 5.x clients spell differently. */
final class Dialect {
    static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

    private Dialect() {}

    static void allowSlowAnswers(ClientConfig client) {
        client.setMqClientApiTimeout(Waits.REQUEST);
    }

    static SubscriptionGroupConfig groupConfig(String name) {
        var config = new SubscriptionGroupConfig();
        config.setGroupName(name);
        return config;
    }

    static Message deliverAt(long time, Message message) {
        message.setDeliverTimeMs(time);
        return message;
    }

    static Message delayMillis(long millis, Message message) {
        message.setDelayTimeMs(millis);
        return message;
    }

    static Message delaySeconds(long seconds, Message message) {
        message.setDelayTimeSec(seconds);
        return message;
    }
}
