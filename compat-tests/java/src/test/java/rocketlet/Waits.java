package rocketlet;

import static org.junit.jupiter.api.Assertions.assertTrue;

import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.function.Executable;

/** The waits that the server was given, and ways to wait. All times are milliseconds. */
final class Waits {
    static final boolean DEFAULTS = Boolean.getBoolean("rocketlet.defaultWaits");
    static final long CHECK_TIMEOUT = Long.getLong("rocketlet.transactionTimeOut");
    static final long CHECK_INTERVAL = Long.getLong("rocketlet.transactionCheckInterval");
    static final int CHECK_MAX = Integer.getInteger("rocketlet.transactionCheckMax");

    /** The limit for one request. */
    static final int REQUEST = 20_000;
    /** How late something due may be on a busy machine. The benchmarks measure punctuality. */
    static final long LATENESS = 5_000;
    /** The limit for any condition. Clients refresh routes every 30 s and rebalance every 20 s. */
    static final long PATIENCE = 90_000;

    private Waits() {}

    /** Shrinks a span that suits the default transactionTimeOut as much as that was shrunk. */
    static long scaled(long millis) {
        return millis * CHECK_TIMEOUT / 6_000;
    }

    static long level(int level) {
        String seconds = System.getProperty("rocketlet.messageDelayLevel").split(" ")[level - 1];
        return Long.parseLong(seconds.replace("s", "")) * 1000;
    }

    static long now() {
        return System.currentTimeMillis();
    }

    /** For scenarios in which time itself must pass. */
    static void sleepUntil(long time) {
        Turn.pass();
        try {
            while (now() < time) {
                Thread.sleep(Math.max(1, time - now()));
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Repeats the assertions until they hold, and otherwise throws their last failure. */
    static void eventually(Executable assertions) {
        long deadline = now() + PATIENCE;
        for (long pause = 20; ; pause = Math.min(2 * pause, 500)) {
            try {
                assertions.execute();
                return;
            } catch (Throwable failure) {
                if (now() > deadline) {
                    throw new AssertionError("still failing after " + PATIENCE + " ms: " + failure, failure);
                }
            }
            sleepUntil(now() + pause);
        }
    }

    static void assertOnTime(long due, MessageExt delivered) {
        long late = delivered.getStoreTimestamp() - due;
        assertTrue(late >= 0, "published " + -late + " ms early");
        assertTrue(late < LATENESS, "published " + late + " ms late");
    }

    /** Prints a measurement, which the Go test logs. */
    static void report(String format, Object... values) {
        System.out.printf(format + "%n", values);
    }
}
