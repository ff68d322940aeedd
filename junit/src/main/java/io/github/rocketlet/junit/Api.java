package io.github.rocketlet.junit;

import com.google.gson.annotations.SerializedName;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** What the broker answers with. Fields mean what the OpenAPI file says, and one that is left out is null. */
public final class Api {
    private Api() {}

    /** One stored record. */
    public static final class Message {
        public String id, offsetId, topic, realTopic, tag;
        public int queue, reconsumeTimes;
        public long queueOffset;
        public List<String> keys = Collections.emptyList();
        public Map<String, String> properties;
        /** The body if it is UTF-8. */
        public String body;
        /** The body if it is not. */
        @SerializedName("bodyBase64")
        public byte[] binary;
        public boolean bodyCut;
        public Instant bornTime, storeTime;

        @Override
        public String toString() { return topic + "/" + id + ": " + body; }
    }

    /** A half message and its history. */
    public static final class Transaction {
        public Message half;
        public String topic, group, state;
        public int checks;
        public Instant due;
        public List<Event> events;
    }

    /** One step of a transaction. */
    public static final class Event {
        public Instant time;
        public String kind, verdict, source;
    }

    /** A delayed message or a retry. */
    public static final class Timer {
        public Message message;
        public String topic;
        public int level;
        public Instant due;
    }

    /** A topic. */
    public static final class Topic {
        public String name, kind;
        public int readQueues, writeQueues;
        public long messages;
    }

    /** A consumer group. */
    public static final class Group {
        public String name;
        public long lag, deadLetters;
        public List<String> topics;
        public List<Member> members;
    }

    /** A connected consumer. */
    public static final class Member {
        public String clientId, address, language, mode;
    }

    /** A connection. */
    public static final class Client {
        public String id, address, language;
        public List<String> producerGroups = Collections.emptyList(), consumerGroups = Collections.emptyList();
    }

    /** Why something surprising happened. */
    public static final class Notice {
        public String kind, topic, group, text;
        public long count;

        @Override
        public String toString() { return text; }
    }

    /** An injected fault. */
    public static final class ActiveFault {
        public int id, times, hits;
        public String kind, topic, group;
    }

    static final class Count {
        int count;
    }
}
