package rocketlet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rocketlet.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CodecTest extends Scenario {
    private static final String CODEC = "rocketmq.message.compressType";

    @ParameterizedTest
    @CsvSource({"LZ4, 0x101", "ZSTD, 0x201"})
    void bodyKeepsItsCodecThroughADelay(String codec, int flags) throws Throwable {
        DefaultMQProducer producer;
        // Client 4.9.8 has no other working switch.
        synchronized (site) {
            System.setProperty(CODEC, codec);
            producer = site.newProducer();
            System.clearProperty(CODEC);
        }
        start(producer);
        String topic = site.topic(1);
        String text = ("压缩 " + codec).repeat(5_000);
        producer.send(message(topic, text));
        Message delayed = message(topic, text);
        delayed.setDelayTimeLevel(1);
        producer.send(delayed);

        for (MessageExt got : site.awaitTexts(topic, List.of(text, text))) {
            // Some clients clear the lowest bit once they have inflated the body.
            assertEquals(flags, got.getSysFlag() | 1);
            assertTrue(got.getStoreSize() < 2_000, "stored in " + got.getStoreSize() + " bytes");
        }
    }
}
