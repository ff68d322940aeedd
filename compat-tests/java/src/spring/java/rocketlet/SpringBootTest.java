package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.sorted;
import static rocketlet.Messages.texts;
import static rocketlet.Waits.now;

import java.util.List;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.messaging.support.MessageBuilder;

class SpringBootTest extends Scenario {
    @Test
    void templateReachesTheListener() throws Throwable {
        String topic = site.topic(4);
        String receipts = site.topic(1);
        var application = SpringApplication.run(
                ShopApplication.class,
                "--spring.main.banner-mode=off",
                "--logging.level.root=error",
                "--rocketmq.name-server=" + Driver.NAMESERVER,
                "--rocketmq.producer.group=" + Site.unique("shop"),
                "--rocketmq.producer.send-message-timeout=" + Waits.REQUEST,
                "--rocketmq.pull-consumer.group=" + Site.unique("receipts"),
                "--rocketmq.pull-consumer.topic=" + receipts,
                "--shop.topic=" + topic,
                "--shop.group=" + group);
        afterwards(application);
        RocketMQTemplate template = application.getBean(RocketMQTemplate.class);
        Inbox inbox = application.getBean(ShopApplication.OrderListener.class).inbox;

        template.convertAndSend(topic + ":标签", "普通");
        for (var verdict : RocketMQLocalTransactionState.values()) {
            var order = MessageBuilder.withPayload(verdict.name()).setHeader("verdict", verdict.name()).build();
            template.sendMessageInTransaction(topic, order, verdict);
        }
        long sent = now();
        template.syncSend(topic, MessageBuilder.withPayload("level").build(), Waits.REQUEST, 3);
        long due = now() + Waits.scaled(13_000);
        template.syncSendDeliverTimeMills(topic, "timer", due);

        List<String> expected = List.of("普通", "COMMIT", "UNKNOWN", "level", "timer");
        inbox.awaitAtLeast(expected);
        List<String> got = sorted(texts(inbox.all()));
        assertEquals(sorted(expected), Driver.apacheDiffers("commit-racing-check") ? got.stream().distinct().toList() : got);
        assertEquals("标签", inbox.get("普通").getTags());
        Waits.assertOnTime(sent + Waits.level(3), inbox.get("level"));
        Waits.assertOnTime(due, inbox.get("timer"));

        template.syncSend(receipts, "收据");
        assertEquals(List.of("收据"), template.receive(String.class, Waits.PATIENCE));
    }
}
