package io.github.rocketlet.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Calls the HTTP API. */
final class Http {
    /** A little over the longest wait that the broker allows. */
    private static final int READ_TIMEOUT_MILLIS = 330_000;

    private static final Gson JSON = new GsonBuilder()
            .registerTypeAdapter(Instant.class, (JsonDeserializer<Instant>) (json, type, context) -> OffsetDateTime.parse(json.getAsString()).toInstant())
            .registerTypeAdapter(byte[].class, (JsonDeserializer<byte[]>) (json, type, context) -> Base64.getDecoder().decode(json.getAsString()))
            .create();

    private final String address;

    Http(String address) {
        this.address = address;
    }

    static String text(Duration duration) {
        return duration.toNanos() + "ns";
    }

    static String escape(String text) {
        try {
            return URLEncoder.encode(text, "UTF-8").replace("+", "%20");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    <T> T get(String path, Map<String, Object> query, Class<T> type) {
        StringJoiner pairs = new StringJoiner("&", path + "?", "");
        query.forEach((name, value) -> pairs.add(name + "=" + escape(value.toString())));
        return JSON.fromJson(call("GET", pairs.toString(), null), type);
    }

    /** Follows a list's pages to the end. */
    <T> List<T> list(String path, Map<String, Object> conditions, Class<T> type) {
        Map<String, Object> query = new HashMap<>(conditions);
        List<T> items = new ArrayList<>();
        while (true) {
            JsonObject page = get(path, query, JsonObject.class);
            for (JsonElement item : page.getAsJsonArray("items")) {
                items.add(JSON.fromJson(item, type));
            }
            if (!page.has("next")) {
                return items;
            }
            query.put("cursor", page.get("next").getAsString());
        }
    }

    <T> T post(String path, Map<String, Object> body, Class<T> type) {
        return JSON.fromJson(call("POST", path, JSON.toJson(body)), type);
    }

    JsonElement call(String method, String path, String body) {
        try {
            HttpURLConnection connection = (HttpURLConnection) URI.create("http://" + address + "/api" + path).toURL().openConnection(Proxy.NO_PROXY);
            connection.setRequestMethod(method);
            connection.setReadTimeout(READ_TIMEOUT_MILLIS);
            if (body != null) {
                connection.setRequestProperty("Content-Type", "application/json");
                connection.setDoOutput(true);
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(body.getBytes(UTF_8));
                }
            }
            int status = connection.getResponseCode();
            boolean refused = status >= HttpURLConnection.HTTP_BAD_REQUEST;
            JsonElement answer;
            try (Reader in = new InputStreamReader(refused ? connection.getErrorStream() : connection.getInputStream(), UTF_8)) {
                answer = JsonParser.parseReader(in);
            }
            if (!refused) {
                return answer;
            }
            String cause = answer.getAsJsonObject().get("error").getAsString();
            if (status == HttpURLConnection.HTTP_CLIENT_TIMEOUT) {
                throw new AssertionError(cause);
            }
            throw new RocketletException(cause, null);
        } catch (IOException e) {
            throw new RocketletException(method + " /api" + path + " failed", e);
        }
    }
}
