package io.github.rocketlet.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.spring.autoconfigure.RocketMQAutoConfiguration;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.SpringApplication;

class LifeCycleTest {
    @RegisterExtension
    static final Rocketlet forTheClass = Rocketlet.isolated();

    @RegisterExtension
    final Rocketlet forEachTest = Rocketlet.isolated();

    static final List<Http> used = new ArrayList<>();

    @RepeatedTest(2)
    void eachTestStartsEmpty() {
        assertEquals(List.of(), forTheClass.messages(Match.any()));
        forTheClass.publish(Publication.of("left", "over"));
        assertNotEquals(forTheClass.brokerAddress(), forEachTest.brokerAddress());
        used.add(forEachTest.http());
    }

    @AfterAll
    static void brokersOfSingleTestsHaveStopped() {
        used.forEach(http -> assertThrows(RocketletException.class, () -> http.call("GET", "/overview", null)));
    }

    @Test
    void springFindsTheBroker() {
        assertEquals(forTheClass.nameServer(), System.getProperty("rocketmq.name-server"));
        assertEquals(forTheClass.grpcEndpoint(), System.getProperty("rocketlet.grpc-endpoint"));
        try (var application = SpringApplication.run(RocketMQAutoConfiguration.class, "--spring.main.banner-mode=off",
                "--logging.level.root=error", "--rocketmq.producer.group=spring", "--rocketmq.producer.send-message-timeout=60000")) {
            application.getBean(RocketMQTemplate.class).convertAndSend("from-spring", "hello");
        }
        assertEquals("hello", forTheClass.awaitMessage(Match.topic("from-spring")).body);
    }
}
