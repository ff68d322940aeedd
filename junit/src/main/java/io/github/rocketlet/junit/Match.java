package io.github.rocketlet.junit;

import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** Selects the messages that meet every condition. Immutable. */
public final class Match {
    final Map<String, Object> conditions;

    private Match(Map<String, Object> conditions) {
        this.conditions = conditions;
    }

    /** The messages of every topic but the broker's own. */
    public static Match any() { return new Match(Collections.emptyMap()); }

    public static Match topic(String topic) { return any().with("topic", topic); }

    public static Match deadLetters(String group) { return any().with("deadLetters", true).with("group", group); }

    /** A message id or an offset id. */
    public Match id(String id) { return with("id", id); }

    public Match key(String key) { return with("key", key); }

    public Match tag(String tag) { return with("tag", tag); }

    public Match bodyContains(String text) { return with("bodyContains", text); }

    public Match storedBetween(Instant from, Instant to) { return with("from", from).with("to", to); }

    Match with(String name, Object value) {
        Map<String, Object> changed = new HashMap<>(conditions);
        changed.put(name, value);
        return new Match(changed);
    }
}
