package io.github.rocketlet.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Collections;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class GrpcTest {
    @RegisterExtension
    static final Rocketlet rocketlet = Rocketlet.isolated();

    @Test
    void faultsAndFastForwardReachGrpcClients() throws Exception {
        ClientServiceProvider clients = ClientServiceProvider.loadService();
        ClientConfiguration configuration = ClientConfiguration.newBuilder()
            .setEndpoints(rocketlet.grpcEndpoint()).setRequestTimeout(Duration.ofSeconds(30)).build();
        try (Producer producer = clients.newProducerBuilder().setClientConfiguration(configuration).setTopics("orders").setMaxAttempts(1).build();
             SimpleConsumer consumer = clients.newSimpleConsumerBuilder().setClientConfiguration(configuration).setConsumerGroup("billing")
                 .setSubscriptionExpressions(Collections.singletonMap("orders", FilterExpression.SUB_ALL)).setAwaitDuration(Duration.ofSeconds(10)).build()) {
            Message later = clients.newMessageBuilder().setTopic("orders").setBody("in an hour".getBytes(UTF_8))
                .setDeliveryTimestamp(System.currentTimeMillis() + Duration.ofHours(1).toMillis()).build();
            rocketlet.inject(Fault.refuseSend(1).times(1));
            assertTrue(assertThrows(ClientException.class, () -> producer.send(later)).getMessage().contains("injected fault"));
            producer.send(later);
            assertEquals(1, rocketlet.timers().size());

            rocketlet.fastForward(Duration.ofHours(1));
            MessageView received = consumer.receive(1, Duration.ofMinutes(1)).get(0);
            assertEquals("in an hour", UTF_8.decode(received.getBody()).toString());
            consumer.ack(received);
            rocketlet.awaitCaughtUp("billing");
        }
    }
}
