package rocketlet;

import static org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.assertTexts;
import static rocketlet.Messages.text;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.eventually;
import static rocketlet.Waits.now;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.message.MessageExt;

/** What one listener has been handed. */
final class Inbox {
    private final List<MessageExt> messages = new CopyOnWriteArrayList<>();
    private final Map<String, Long> firstArrivals = new ConcurrentHashMap<>();

    /** Readers take the same lock, so that none sees a batch in one collection and not yet in the other. */
    synchronized void add(Collection<MessageExt> batch) {
        batch.forEach(message -> firstArrivals.putIfAbsent(text(message), now()));
        messages.addAll(batch);
    }

    MessageListenerConcurrently listener() {
        return (batch, context) -> {
            add(batch);
            return CONSUME_SUCCESS;
        };
    }

    synchronized List<MessageExt> all() {
        return List.copyOf(messages);
    }

    synchronized long arrival(String text) {
        return firstArrivals.get(text);
    }

    MessageExt get(String text) {
        return all().stream().filter(message -> text(message).equals(text)).findFirst().orElseThrow();
    }

    /** Waits for these texts, and demands that nothing else came, and nothing twice. */
    void awaitExactly(Collection<String> expected) {
        awaitAtLeast(expected);
        assertTexts(expected, all());
    }

    void awaitAtLeast(Collection<String> expected) {
        eventually(() -> {
            List<String> missing = expected.stream().filter(text -> !firstArrivals.containsKey(text)).toList();
            assertEquals(List.of(), missing, "missing, of " + expected.size());
        });
    }

    List<MessageExt> awaitCount(int count) {
        eventually(() -> assertTrue(messages.size() >= count, () -> "expected " + count + " but got " + texts(all())));
        return all();
    }
}
