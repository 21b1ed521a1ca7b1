package dev.tenon.bench;

import dev.tenon.testkit.ServerClassPath;
import java.util.List;

/** Has Maven fetch the servers, before {@code scripts/bench} leaves the network. */
public final class FetchServers {
    private FetchServers() {}

    public static void main(String[] arguments) {
        List.of("seata", "rocketmq-5", "kafka").forEach(ServerClassPath::of);
    }
}
