package rocketlet;

import java.util.concurrent.Semaphore;

/**
 * Lets scenarios set up one at a time, and then wait all together. Were they all to start at once, a small machine
 * would miss the clients' fixed timeouts.
 */
final class Turn {
    private static final Semaphore TURN = new Semaphore(1, true);
    private static volatile Thread holder;

    private Turn() {}

    static void take() throws InterruptedException {
        TURN.acquire();
        holder = Thread.currentThread();
    }

    /** Called before a long wait. It does nothing unless this thread has the turn. */
    static void pass() {
        if (holder == Thread.currentThread()) {
            holder = null;
            TURN.release();
        }
    }
}
