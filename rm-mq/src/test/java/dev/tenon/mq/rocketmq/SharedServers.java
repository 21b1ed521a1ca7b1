package dev.tenon.mq.rocketmq;

import dev.tenon.server.TenonServer;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The servers that this package's tests share. Each starts at first use and ends with the JVM. */
final class SharedServers {
    static final int CHECKS_BEFORE_DISCARD = 1000;

    /** Check-backs come at once and often, so that every test runs into them. */
    private static final Map<String, String> IMPATIENT = Map.of(
            "transactionCheckInterval", "300",
            "transactionTimeOut", "200",
            "transactionOpBatchInterval", "100",
            "transactionCheckMax", Integer.toString(CHECKS_BEFORE_DISCARD),
            "enableLmq", "true",
            "enableMultiDispatch", "true");

    private static final Map<Version, RocketMqServer> BROKERS = new ConcurrentHashMap<>();

    static final TenonServer COORDINATOR = startCoordinator();

    private SharedServers() {}

    static RocketMqServer broker(Version version) {
        return BROKERS.computeIfAbsent(version, unused -> RocketMqServer.start(version, IMPATIENT));
    }

    private static TenonServer startCoordinator() {
        return TenonServer.builder()
                .dataDirectory(new Scratch("coordinator").path())
                .listen("127.0.0.1:0")
                .adminListen("127.0.0.1:0")
                .start();
    }
}
