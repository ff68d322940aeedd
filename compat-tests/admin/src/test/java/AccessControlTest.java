import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.RPCHook;
import org.junit.jupiter.api.Test;

class AccessControlTest {
    static final String NAMESRV = System.getProperty("guarded.namesrv");
    static final String BROKER = System.getProperty("guarded.broker");

    static RPCHook as(String user) {
        return new AclClientRPCHook(new SessionCredentials(user, user + "-secret"));
    }

    static Tools.Output attempt(String user, String line) {
        return Tools.attempt(line + " -n " + NAMESRV, as(user));
    }

    static Tools.Output root(String line) {
        return attempt("root", line + " -b " + BROKER).lacks("\\.\\w+Exception");
    }

    static void refused(String reason, DefaultMQProducer producer, String topic) {
        Throwable cause = assertThrows(Exception.class, () -> producer.send(new Message(topic, "TagA", "x".getBytes())));
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        assertTrue(cause.getMessage().contains(reason), cause.getMessage());
    }

    @Test
    void usersAndPolicies() throws Exception {
        root("updateTopic -t shop-orders");
        root("updateTopic -t payroll");
        root("createUser -u shop -p first").has("success");
        root("updateUser -u shop -p shop-secret").has("success");
        root("getUser -u shop").has("shop shop-secret Normal enable");
        root("listUser").has("root root-secret Super");
        root("createAcl -s User:shop -r Topic:shop-*,Group:shop -a Pub,Sub -d Allow -i 127.0.0.0/8").has("success");
        root("getAcl -s User:shop").has("User:shop Custom Topic:shop-\\* \\[Pub, Sub\\] \\[127.0.0.0/8\\] Allow");
        root("listAcl").has("Group:shop");

        DefaultMQProducer producer = Tools.start(new DefaultMQProducer("shop", as("shop")), NAMESRV);
        assertEquals(SendStatus.SEND_OK, producer.send(new Message("shop-orders", "TagA", "signed".getBytes())).getSendStatus());
        refused("no permission to Pub", producer, "payroll");
        BlockingQueue<String> bodies = new LinkedBlockingQueue<>();
        DefaultMQPushConsumer consumer = Tools.consume(new DefaultMQPushConsumer("shop", as("shop")), NAMESRV, "shop-orders", bodies);
        assertEquals("signed", bodies.poll(2, TimeUnit.MINUTES));
        consumer.shutdown();
        attempt("shop", "updateTopic -t shop-new -b " + BROKER).has("no permission to Create");
        attempt("shop", "updateKvConfig -s a -k b -v c").has("no permission to Update");
        attempt("stranger", "brokerStatus -b " + BROKER).has("access denied");

        attempt("root", "copyUser -u shop -f " + BROKER + " -t " + Tools.BROKER).has("success");
        attempt("root", "copyAcl -s User:shop -f " + BROKER + " -t " + Tools.BROKER).has("success");
        Tools.mqadmin("getAcl -s User:shop -b " + Tools.BROKER).has("Topic:shop-\\*");

        root("updateAcl -s User:shop -r Topic:shop-orders -a Pub -d Deny").has("success");
        refused("no permission to Pub", producer, "shop-orders");
        root("deleteAcl -s User:shop -r Topic:shop-orders").has("success");
        assertEquals(SendStatus.SEND_OK, producer.send(new Message("shop-orders", "x".getBytes())).getSendStatus());
        root("deleteUser -u shop").has("success");
        refused("unknown or disabled user", producer, "shop-orders");
        producer.shutdown();
    }
}
