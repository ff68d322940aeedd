package io.github.rocketlet.junit;

import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;

/** A message to store as if a producer had sent it. */
public final class Publication {
    final Map<String, Object> fields = new HashMap<>();
    private final Map<String, String> properties = new HashMap<>();

    private Publication(String topic) {
        with("topic", topic).with("properties", properties);
    }

    public static Publication of(String topic, String body) { return new Publication(topic).with("body", body); }

    public static Publication of(String topic, byte[] body) {
        return new Publication(topic).with("bodyBase64", Base64.getEncoder().encodeToString(body));
    }

    public Publication tag(String tag) { return with("tag", tag); }

    public Publication keys(String... keys) { return with("keys", keys); }

    public Publication property(String name, String value) {
        properties.put(name, value);
        return this;
    }

    public Publication queue(int queue) { return with("queue", queue); }

    public Publication delayLevel(int level) { return with("delayLevel", level); }

    public Publication delay(Duration delay) { return with("delay", Http.text(delay)); }

    public Publication deliverAt(Instant time) { return with("deliverAt", time.toString()); }

    /** Stores it as an undecided half of a producer group. */
    public Publication inTransactionOf(String group) { return with("transactionGroup", group); }

    private Publication with(String name, Object value) {
        fields.put(name, value);
        return this;
    }
}
