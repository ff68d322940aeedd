package io.github.rocketlet.junit;

/** Rocketlet did not start, or refused a request. The message names the cause. */
public final class RocketletException extends RuntimeException {
    private static final long serialVersionUID = 1;

    RocketletException(String message, Throwable cause) {
        super(message, cause);
    }
}
