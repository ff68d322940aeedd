package rocketlet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.function.Executable;

/** Makes and compares messages whose body is text. */
final class Messages {
    private Messages() {}

    static Message message(String topic, String text) {
        return new Message(topic, text.getBytes(UTF_8));
    }

    static Message message(String topic, String tag, String keys, String text) {
        return new Message(topic, tag, keys, text.getBytes(UTF_8));
    }

    static String text(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    static List<String> texts(Collection<? extends Message> messages) {
        return messages.stream().map(Messages::text).toList();
    }

    static List<String> sorted(Collection<String> texts) {
        return texts.stream().sorted().toList();
    }

    static List<String> numbered(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
    }

    /** Each text exactly once, in any order. */
    static void assertTexts(Collection<String> expected, Collection<? extends Message> messages) {
        assertEquals(sorted(expected), sorted(texts(messages)));
    }

    /** Clients wrap the server's response code to varying depths. */
    static void assertRefused(int code, Executable request) {
        Throwable thrown = assertThrows(Exception.class, request);
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            if (cause instanceof MQBrokerException broker && broker.getResponseCode() == code
                    || cause instanceof MQClientException client && client.getResponseCode() == code) {
                return;
            }
        }
        throw new AssertionError("expected response code " + code + " but got " + thrown, thrown);
    }
}
