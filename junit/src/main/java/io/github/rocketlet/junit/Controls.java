package io.github.rocketlet.junit;

import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonMap;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a test can ask of the broker and do to it. A wait that runs out throws an {@link AssertionError} that says why. */
public abstract class Controls {
    private static final Duration WAIT = Duration.ofSeconds(10);
    private static final int WHOLE_BODIES = 8 << 20;

    Controls() {}

    abstract Http http();

    /** The stored messages that match, oldest first. */
    public List<Api.Message> messages(Match match) {
        return http().list("/messages", match.with("order", "oldest").with("bodyLimit", WHOLE_BODIES).conditions, Api.Message.class);
    }

    /** The oldest message that matches, within ten seconds. */
    public Api.Message awaitMessage(Match match) { return awaitMessages(match, 1, WAIT).get(0); }

    public List<Api.Message> awaitMessages(Match match, int count, Duration timeout) {
        return http().list("/wait/messages", match.with("count", count).with("timeout", Http.text(timeout)).conditions, Api.Message.class);
    }

    /** Waits up to ten seconds for a consumer group to subscribe and have no lag. */
    public Api.Group awaitCaughtUp(String group) { return awaitCaughtUp(group, WAIT); }

    public Api.Group awaitCaughtUp(String group, Duration timeout) {
        return http().get("/wait/groups/" + Http.escape(group), singletonMap("timeout", Http.text(timeout)), Api.Group.class);
    }

    public List<Api.Transaction> openTransactions() { return http().list("/transactions", emptyMap(), Api.Transaction.class); }

    public List<Api.Transaction> parkedTransactions() {
        return http().list("/transactions", singletonMap("state", "parked"), Api.Transaction.class);
    }

    /** The transaction with a message id, in any state. */
    public Api.Transaction transaction(String id) { return http().get("/transactions/" + Http.escape(id), emptyMap(), Api.Transaction.class); }

    /** The pending delayed messages and retries, soonest first. */
    public List<Api.Timer> timers() { return http().list("/timers", emptyMap(), Api.Timer.class); }

    public List<Api.Topic> topics() { return http().list("/topics", emptyMap(), Api.Topic.class); }

    public List<Api.Group> groups() { return http().list("/groups", emptyMap(), Api.Group.class); }

    public List<Api.Client> clients() { return http().list("/clients", emptyMap(), Api.Client.class); }

    /** Why surprising things happened, newest cause first. */
    public List<Api.Notice> notices() { return http().list("/notices", emptyMap(), Api.Notice.class); }

    public Api.Message publish(Publication message) { return http().post("/messages", message.fields, Api.Message.class); }

    /** Brings pending delays, timers, retries, invisibility and check-backs forward, and returns once those that fall due have fired. */
    public void fastForward(Duration by) { fastForward(by, ""); }

    /** The same for one topic and the retries of its messages. */
    public void fastForward(Duration by, String topic) {
        Map<String, Object> body = new HashMap<>(singletonMap("by", Http.text(by)));
        body.put("topic", topic);
        http().post("/fast-forward", body, Object.class);
    }

    /** Asks producers about every open transaction, and returns how many checks were sent. The answers come later. */
    public int checkNow() { return http().post("/transactions/check", emptyMap(), Api.Count.class).count; }

    /** Asks about the transaction with a message id. */
    public void checkNow(String id) { http().post("/transactions/check", singletonMap("id", id), Api.Count.class); }

    public Api.Transaction commit(String id) { return change(id, "commit"); }

    public Api.Transaction rollback(String id) { return change(id, "rollback"); }

    /** Gives a parked transaction a new round of checks. */
    public Api.Transaction resume(String id) { return change(id, "resume"); }

    private Api.Transaction change(String id, String action) {
        return http().post("/transactions/" + Http.escape(id) + "/" + action, emptyMap(), Api.Transaction.class);
    }

    public Api.ActiveFault inject(Fault fault) { return http().post("/faults", fault.fields, Api.ActiveFault.class); }

    /** The injected faults, with how often each has hit. */
    public List<Api.ActiveFault> faults() { return http().list("/faults", emptyMap(), Api.ActiveFault.class); }

    public void clear(Api.ActiveFault fault) { http().call("DELETE", "/faults/" + fault.id, null); }

    public void clearFaults() { http().call("DELETE", "/faults", null); }

    /** Cuts every connection to the broker, and returns how many. */
    public int disconnect() { return disconnect(""); }

    /** Cuts the connections of a producer or consumer group. */
    public int disconnect(String group) { return http().post("/disconnect", singletonMap("group", group), Api.Count.class).count; }

    /** Throws away every message, timer, transaction, fault and notice. Connected clients keep working. */
    public void reset() { http().post("/reset", emptyMap(), Object.class); }
}
