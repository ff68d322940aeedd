package rocketlet;

import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.message;
import static rocketlet.Messages.sorted;
import static rocketlet.Messages.text;
import static rocketlet.Waits.now;

import java.util.List;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

/** The driver sends and consumes with rocketmq-client-go. */
class GoClientTest extends Scenario {
    private static final List<String> KINDS = List.of("plain", "compressed", "transaction", "level", "timer");

    private static String body(String kind) {
        return ("你好 " + kind).repeat(kind.equals("compressed") ? 1_000 : 1);
    }

    private static String line(String tag, String keys, String body) {
        return tag + "|" + keys + "|" + body;
    }

    private static List<String> expected() {
        return sorted(KINDS.stream().map(kind -> line("标签-" + kind, "键-" + kind, body(kind))).toList());
    }

    @Test
    void javaReadsWhatGoWrote() throws Throwable {
        String topic = Site.unique("from-go");
        for (String kind : KINDS) {
            Driver.call("go-send", "topic", topic, "kind", kind, "tag", "标签-" + kind, "key", "键-" + kind, "body", body(kind));
        }
        site.queues(topic);
        List<MessageExt> got = listen(topic).awaitCount(KINDS.size());
        assertEquals(expected(), sorted(got.stream().map(m -> line(m.getTags(), m.getKeys().trim(), text(m))).toList()));
    }

    @Test
    void goReadsWhatJavaWrote() throws Throwable {
        String topic = Site.unique("from-java");
        var producer = transactional(half -> COMMIT_MESSAGE, half -> UNKNOW);
        for (String kind : KINDS) {
            Message message = message(topic, "标签-" + kind, "键-" + kind, body(kind));
            switch (kind) {
                case "transaction" -> producer.sendMessageInTransaction(message, null);
                case "timer" -> producer.send(Dialect.deliverAt(now() + 1_000, message));
                case "level" -> {
                    message.setDelayTimeLevel(1);
                    producer.send(message);
                }
                default -> producer.send(message);
            }
        }
        site.queues(topic);
        Turn.pass();
        String lines = Driver.call("go-consume", "topic", topic, "count", Integer.toString(KINDS.size()));
        assertEquals(expected(), sorted(lines.lines().toList()));
    }
}
