import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** These would disturb the routes of other tests. */
@Isolated
class WholeBrokerTest {
    @Test
    void writePermissionAndRoundTrips() throws Exception {
        Tools.mqadmin("wipeWritePerm -b broker-a").has("OK, [1-9]");
        try {
            Tools.mqadmin("topicRoute -t broker-a").has("\"perm\":[45]");
        } finally {
            Tools.mqadmin("addWritePerm -b broker-a").has("OK, [1-9]");
        }
        Tools.mqadmin("topicRoute -t broker-a").has("\"perm\":[67]");
        Tools.untilItPrints("clusterRT -a 3 -s 10 -i 3600", "DefaultCluster broker-a [\\d.]+ 3 0");
    }
}
