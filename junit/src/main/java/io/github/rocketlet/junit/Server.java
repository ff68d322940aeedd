package io.github.rocketlet.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A running {@code rocketlet --dev}. It ends with the JVM at the latest. */
final class Server {
    private static final String BINARY_VARIABLE = "ROCKETLET_BINARY";

    private final Process process;
    private final Path log;
    private final Thread onExit = new Thread(this::end);
    private JsonObject addresses;

    private Server(Process process, Path log) {
        this.process = process;
        this.log = log;
    }

    static Server start(List<String> settings) {
        String binary = System.getProperty("rocketlet.binary", System.getenv().getOrDefault(BINARY_VARIABLE, "rocketlet"));
        List<String> command = new ArrayList<>(Arrays.asList(binary, "--dev", "--free-ports", "--addresses-file", "-"));
        command.addAll(settings);
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().remove(BINARY_VARIABLE);
        Server server;
        try {
            Path log = Files.createTempFile("rocketlet-", ".log");
            log.toFile().deleteOnExit();
            server = new Server(builder.redirectError(log.toFile()).start(), log);
        } catch (IOException e) {
            throw new RocketletException("cannot run " + binary + ": put rocketlet on the PATH, or name it in the system property "
                    + "rocketlet.binary or the variable " + BINARY_VARIABLE, e);
        }
        Runtime.getRuntime().addShutdownHook(server.onExit);
        server.awaitAddresses();
        return server;
    }

    private void awaitAddresses() {
        try {
            String line = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8)).readLine();
            if (line == null) {
                throw new RocketletException("rocketlet did not start: " + log().trim(), null);
            }
            addresses = JsonParser.parseString(line).getAsJsonObject();
        } catch (IOException e) {
            throw new RocketletException("cannot read rocketlet's addresses", e);
        } finally {
            if (addresses == null) {
                stop();
            }
        }
    }

    String address(String name) {
        return addresses.get(name).getAsString();
    }

    String log() {
        try {
            return new String(Files.readAllBytes(log), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void stop() {
        Runtime.getRuntime().removeShutdownHook(onExit);
        end();
    }

    private void end() {
        process.destroy();
        try {
            process.waitFor(10, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        process.destroyForcibly();
    }
}
