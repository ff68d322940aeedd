package rocketlet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;

/** The Go test that started this JVM. It owns the servers, the Go client and the list of expected differences. */
final class Driver {
    static final String NAMESERVER = System.getProperty("rocketmq.namesrv.addr");

    private Driver() {}

    /** Whether the server under test is Apache's, which is declared to differ under this name. */
    static boolean apacheDiffers(String difference) throws IOException {
        return Boolean.parseBoolean(call("differs", "name", difference));
    }

    /** Calls an action with pairs of names and values. */
    static String call(String action, String... form) throws IOException {
        var body = new StringBuilder();
        for (int i = 0; i < form.length; i += 2) {
            body.append(form[i]).append('=').append(URLEncoder.encode(form[i + 1], UTF_8)).append('&');
        }
        URI address = URI.create(System.getProperty("rocketlet.driver") + "/" + action);
        var http = (HttpURLConnection) address.toURL().openConnection();
        http.setDoOutput(true);
        http.getOutputStream().write(body.toString().getBytes(UTF_8));
        boolean ok = http.getResponseCode() == HttpURLConnection.HTTP_OK;
        try (InputStream reply = ok ? http.getInputStream() : http.getErrorStream()) {
            String answer = new String(reply.readAllBytes(), UTF_8);
            if (!ok) {
                throw new IOException(action + ": " + answer);
            }
            return answer;
        }
    }
}
