package io.github.rocketlet.junit;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A RocketMQ nameserver and broker on free ports, which is reset before each test and shows its log when one fails.
 *
 * <pre>{@code @RegisterExtension static final Rocketlet rocketlet = Rocketlet.shared();}</pre>
 *
 * <p>In a static field it also sets the system properties from which clients and Spring Boot take their addresses.
 */
public final class Rocketlet extends Controls implements BeforeAllCallback, AfterAllCallback, BeforeEachCallback, AfterEachCallback, AutoCloseable {
    private static final Map<List<String>, Rocketlet> SHARED = new ConcurrentHashMap<>();

    private final List<String> settings;
    private final boolean shared;
    private final Map<String, String> replacedProperties = new HashMap<>();
    private Server server;
    /** How many test classes are using it: nested ones count too. */
    private int classes;
    private int logBeforeTest;

    private Rocketlet(List<String> settings, boolean shared) {
        this.settings = settings;
        this.shared = shared;
    }

    /**
     * The broker that this JVM has for these settings, each as {@code key=value}. It runs until the
     * JVM ends, so clients in a cached Spring context stay connected. Its tests must not run in parallel.
     */
    public static Rocketlet shared(String... settings) {
        return SHARED.computeIfAbsent(Arrays.asList(settings.clone()), key -> new Rocketlet(key, true));
    }

    /** A broker of its own: for the class in a static field, and for each test in an instance field. */
    public static Rocketlet isolated(String... settings) {
        return new Rocketlet(Arrays.asList(settings.clone()), false);
    }

    /** The host:port for {@code setNamesrvAddr}. */
    public String nameServer() { return server().address("namesrv"); }

    /** The host:port for a gRPC client's {@code setEndpoints}. */
    public String grpcEndpoint() { return server().address("grpc"); }

    public String brokerAddress() { return server().address("broker"); }

    public String httpAddress() { return server().address("http"); }

    @Override
    Http http() { return new Http(httpAddress()); }

    private synchronized Server server() {
        if (server == null) {
            server = Server.start(settings);
        }
        return server;
    }

    @Override
    public synchronized void beforeAll(ExtensionContext context) {
        if (classes++ == 0) {
            setProperty("rocketmq.name-server", nameServer());
            setProperty("rocketmq.namesrv.addr", nameServer());
            setProperty("rocketlet.grpc-endpoint", grpcEndpoint());
        }
    }

    private void setProperty(String name, String value) {
        replacedProperties.put(name, System.setProperty(name, value));
    }

    @Override
    public synchronized void afterAll(ExtensionContext context) {
        if (classes == 0 || --classes > 0) {
            return;
        }
        replacedProperties.forEach((name, value) -> {
            if (value == null) {
                System.clearProperty(name);
            } else {
                System.setProperty(name, value);
            }
        });
        replacedProperties.clear();
        closeIfUnused();
    }

    @Override
    public synchronized void beforeEach(ExtensionContext context) {
        reset();
        logBeforeTest = server.log().length();
    }

    @Override
    public synchronized void afterEach(ExtensionContext context) {
        if (server != null && context.getExecutionException().isPresent()) {
            notices(); // brings the log's warnings up to date
            String log = server.log();
            System.err.print("rocketlet's log:\n" + log.substring(Math.min(logBeforeTest, log.length())));
        }
        closeIfUnused();
    }

    private void closeIfUnused() {
        if (!shared && classes == 0) {
            close();
        }
    }

    /** Stops the broker. Its next use starts a new one, on other ports. */
    @Override
    public synchronized void close() {
        if (server != null) {
            server.stop();
            server = null;
        }
    }
}
