import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;

/**
 * One gRPC producer and one consumer, given the endpoints of all members. For each line of input it acknowledges the
 * message of the round before, sends the line, and prints what it receives.
 */
public final class GrpcRounds {
    private static final String TOPIC = "orders";

    public static void main(String[] args) throws Exception {
        ClientServiceProvider provider = ClientServiceProvider.loadService();
        ClientConfiguration config = ClientConfiguration.newBuilder()
            .setEndpoints(args[0]).enableSsl(false).setRequestTimeout(Duration.ofSeconds(30)).build();
        Producer producer = provider.newProducerBuilder().setClientConfiguration(config).setTopics(TOPIC).setMaxAttempts(1).build();
        SimpleConsumer consumer = provider.newSimpleConsumerBuilder().setClientConfiguration(config).setConsumerGroup("billing")
            .setAwaitDuration(Duration.ofSeconds(1)).setSubscriptionExpressions(Map.of(TOPIC, FilterExpression.SUB_ALL)).build();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        MessageView held = null;
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            MessageView earlier = held;
            if (earlier != null) {
                persist(() -> {
                    consumer.ack(earlier);
                    return earlier;
                });
            }
            byte[] body = line.getBytes(StandardCharsets.UTF_8);
            persist(() -> producer.send(provider.newMessageBuilder().setTopic(TOPIC).setBody(body).build()));
            held = persist(() -> consumer.receive(1, Duration.ofHours(1)).get(0));
            System.out.println("received " + StandardCharsets.UTF_8.decode(held.getBody()));
        }
        System.exit(0);
    }

    private static <T> T persist(Callable<T> step) throws InterruptedException {
        while (true) {
            try {
                return step.call();
            } catch (Exception e) {
                System.err.println(e);
                Thread.sleep(200);
            }
        }
    }
}
