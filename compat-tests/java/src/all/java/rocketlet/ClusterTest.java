package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rocketlet.Messages.message;
import static rocketlet.Messages.numbered;
import static rocketlet.Waits.eventually;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Scenario.OWN_SERVERS)
class ClusterTest extends Scenario {
    @Test
    void clientsSpreadOverBrokersAndFailOver() throws Throwable {
        String nameservers = startServers("start-cluster");
        moveTo(nameservers, false);
        String topic = site.topic(2);
        for (String nameserver : nameservers.split(";")) {
            DefaultMQProducer asker = site.newProducer();
            asker.setNamesrvAddr(nameserver);
            start(asker);
            eventually(() -> assertEquals(4, asker.fetchPublishMessageQueues(topic).size(), "queues known to " + nameserver));
        }
        DefaultMQProducer producer = retrying();
        Inbox inbox = listen(topic);

        var texts = new ArrayList<>(numbered("spread-", 20));
        var perBroker = new TreeMap<String, Integer>();
        for (String text : texts) {
            perBroker.merge(producer.send(message(topic, text)).getMessageQueue().getBrokerName(), 1, Integer::sum);
        }
        assertEquals(Map.of("broker-a", 10, "broker-b", 10), perBroker);
        inbox.awaitExactly(texts);

        Driver.call("kill", "server", "broker-a");
        for (String text : numbered("one-broker-", 10)) {
            assertEquals("broker-b", producer.send(message(topic, text)).getMessageQueue().getBrokerName());
            texts.add(text);
        }
        inbox.awaitAtLeast(texts);
        eventually(() -> assertEquals(2, site.queues(topic).size(), "queues in the route"));

        Driver.call("kill", "server", nameservers.split(";")[0]);
        DefaultMQProducer newcomer = retrying();
        // Some clients give up on their first, randomly chosen nameserver and try the other on the next call.
        eventually(() -> newcomer.fetchPublishMessageQueues(topic));
        newcomer.send(message(topic, "one-nameserver"));
        inbox.awaitAtLeast(List.of("one-nameserver"));
    }

    private DefaultMQProducer retrying() throws Throwable {
        DefaultMQProducer producer = site.newProducer();
        producer.setRetryTimesWhenSendFailed(2);
        return start(producer);
    }
}
