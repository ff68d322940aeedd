package rocketlet;

import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.message;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;
import static rocketlet.Waits.sleepUntil;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Scenario.OWN_SERVERS)
class CrashTest extends Scenario {
    private static final List<String> STREAMS = List.of("plain", "transaction", "level", "timer");

    private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
    private volatile boolean killing;
    private volatile boolean restarted;
    private TransactionMQProducer producer;
    private String topic;

    @Test
    void nothingAcknowledgedIsLostOrPublishedTwice() throws Throwable {
        String nameserver = startServers("start-pair");
        moveTo(nameserver, false);
        topic = site.topic(4);
        producer = transactional(
                half -> text(half).startsWith("undecided") ? UNKNOW : COMMIT_MESSAGE,
                half -> restarted ? COMMIT_MESSAGE : UNKNOW);
        send("plain", "connect", 0);

        var streams = new ArrayList<Future<Void>>();
        for (String kind : STREAMS) {
            streams.add(inBackground(() -> stream(kind)));
        }
        // The kill must catch levels and timers while they fire.
        eventually(() -> assertTrue(texts(site.read(topic)).containsAll(STREAMS.stream().map(kind -> kind + "-10").toList())));
        for (int i = 0; i < 5; i++) {
            send("transaction", "undecided-" + i, 0);
            send("level", "pending-level-" + i, 4);
            send("timer", "pending-timer-" + i, Waits.level(4));
        }
        killing = true;
        Driver.call("kill", "server", nameserver);
        long killed = now();
        for (var stream : streams) {
            stream.get();
        }
        Driver.call("restart", "server", nameserver);
        restarted = true;

        eventually(() -> {
            var lost = new HashSet<>(acknowledged);
            texts(site.read(topic)).forEach(lost::remove);
            assertEquals(Set.of(), lost, "lost");
        });
        sleepUntil(now() + Waits.CHECK_TIMEOUT + Waits.CHECK_INTERVAL);
        List<MessageExt> published = site.read(topic);
        var seen = new HashSet<String>();
        List<String> twice = texts(published).stream().filter(text -> !seen.add(text)).toList();
        Waits.report("kill -9: %d acknowledged, none lost, %d published again", acknowledged.size(), twice.size());
        if (Driver.apacheDiffers("delay-across-crash") && Driver.apacheDiffers("verdict-across-crash")) {
            assertEquals(List.of(), twice.stream().filter(text -> text.startsWith("plain")).toList());
        } else {
            assertEquals(List.of(), twice, "published twice");
        }
        for (MessageExt message : published) {
            if (text(message).startsWith("pending") || text(message).startsWith("undecided")) {
                assertTrue(message.getStoreTimestamp() >= killed, text(message) + " was published before the kill");
            }
            if (text(message).startsWith("pending-level")) {
                assertTrue(message.getStoreTimestamp() >= message.getBornTimestamp() + Waits.level(4), text(message) + " fired early");
            }
            if (text(message).startsWith("pending-timer")) {
                assertTrue(message.getStoreTimestamp() >= Long.parseLong(message.getProperty("TIMER_DELIVER_MS")), text(message) + " fired early");
            }
        }
    }

    private Void stream(String kind) throws Exception {
        try {
            for (int i = 0; ; i++) {
                send(kind, kind + "-" + i, kind.equals("level") ? 1 : 500);
                Thread.sleep(10);
            }
        } catch (Exception failure) {
            if (!killing) {
                throw failure;
            }
            return null;
        }
    }

    /** The delay is a level or milliseconds, as the kind needs. */
    private void send(String kind, String text, long delay) throws Exception {
        Message message = message(topic, text);
        if (kind.equals("level")) {
            message.setDelayTimeLevel((int) delay);
        } else if (kind.equals("timer")) {
            Dialect.deliverAt(now() + delay, message);
        }
        SendResult result = kind.equals("transaction") ? producer.sendMessageInTransaction(message, null) : producer.send(message);
        assertEquals(SendStatus.SEND_OK, result.getSendStatus());
        acknowledged.add(text);
    }
}
