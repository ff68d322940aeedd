package io.github.rocketlet.junit;

import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Something that goes wrong with requests: all of them until it is cleared, unless it is narrowed. */
public final class Fault {
    /** A class of request. */
    public enum Request { SEND, END_TRANSACTION, RECEIVE }

    final Map<String, Object> fields = new HashMap<>();

    private Fault(String kind) {
        fields.put("kind", kind);
    }

    /** Stores nothing, and answers with a remoting response code. */
    public static Fault refuseSend(int code) { return new Fault("refuse-send").with("code", code); }

    /** Stores a send, and never answers. */
    public static Fault loseReply() { return new Fault("lose-reply"); }

    /** Ignores a producer's own verdict, so that the transaction is checked. */
    public static Fault dropEndTransaction() { return new Fault("drop-end-transaction"); }

    public static Fault latency(Duration delay) { return new Fault("latency").with("delay", Http.text(delay)); }

    public static Fault deliverTwice() { return new Fault("deliver-twice"); }

    /** Closes the connection instead of handling a request. */
    public static Fault cutConnection() { return new Fault("cut-connection"); }

    public Fault topic(String topic) { return with("topic", topic); }

    /** A producer group or a consumer group. */
    public Fault group(String group) { return with("group", group); }

    public Fault times(int times) { return with("times", times); }

    /** For latency and cut connections, which by default hit all of a group's requests, and with no group only sends. */
    public Fault on(Request request) { return with("on", request.name().toLowerCase(Locale.ROOT).replace('_', '-')); }

    private Fault with(String name, Object value) {
        fields.put(name, value);
        return this;
    }
}
