package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;

import dev.tenon.proto.internal.Address;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Readiness;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;

/** Three coordinator processes. */
final class ProcessCluster implements AutoCloseable {
    final List<String> addresses =
            Stream.generate(CoordinatorLauncher::freeAddress).limit(3).toList();
    final List<ChildProcess> nodes = new ArrayList<>();
    private final Scratch data = new Scratch("cluster");

    private ProcessCluster() {}

    static ProcessCluster ofThree(String... flags) {
        ProcessCluster cluster = new ProcessCluster();
        cluster.startMembers(flags);
        cluster.awaitReady();
        return cluster;
    }

    static ProcessCluster ofOne() {
        ProcessCluster cluster = new ProcessCluster();
        cluster.nodes.add(
                CoordinatorLauncher.start(CoordinatorLauncher.command(cluster.data(0), cluster.addresses.get(0))));
        return cluster;
    }

    /** The single node is killed, not stopped, so that it takes no snapshot and its whole log is replayed. */
    void growToThree() {
        nodes.remove(0).close();
        startMembers();
        String admin = CoordinatorLauncher.adminUrl(addresses.get(0));
        for (String newcomer : addresses.subList(1, 3)) {
            eventually().until(() -> CoordinatorLauncher.run("cluster", "add", newcomer, "--admin", admin) == 0);
        }
        awaitReady();
    }

    /** Kills the node, empties its data directory and starts it as before. */
    void wipe(int node) throws IOException {
        nodes.get(node).kill();
        FileUtils.deleteFully(data(node));
        nodes.get(node).restart();
    }

    private void startMembers(String... flags) {
        for (int i = 0; i < addresses.size(); i++) {
            nodes.add(CoordinatorLauncher.command(data(i), addresses.get(i), "--peers", String.join(",", addresses))
                    .arguments(flags)
                    .start("member"));
        }
    }

    void awaitReady() {
        for (int i = 0; i < nodes.size(); i++) {
            Readiness.await(nodes.get(i), Address.parse(addresses.get(i)).port());
        }
    }

    Path data(int node) {
        return data.resolve("node-" + node);
    }

    /** Waits for a node, other than these, that welcomes clients. */
    int leader(Integer... except) {
        return eventually()
                .until(
                        () -> IntStream.range(0, nodes.size())
                                .filter(i -> !List.of(except).contains(i) && RawClient.isWelcomeAt(addresses.get(i)))
                                .findFirst()
                                .orElse(-1),
                        leader -> leader >= 0);
    }

    @Override
    public void close() {
        nodes.forEach(ChildProcess::close);
        data.close();
    }
}
