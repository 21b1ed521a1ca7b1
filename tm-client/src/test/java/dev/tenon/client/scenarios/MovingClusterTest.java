package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The processes resolve names through a hosts file of the test's own, to loopback addresses only. */
class MovingClusterTest {
    @TempDir
    Path directory;

    final List<ChildProcess> processes = new ArrayList<>();

    @AfterEach
    void stop() {
        processes.forEach(ChildProcess::close);
    }

    @Test
    @Tag("slow")
    void clientsFollowEveryCoordinatorToANewAddressBehindItsName() throws Exception {
        List<String> names = IntStream.range(0, 3)
                .mapToObj(i -> "node" + i + ".test:" + Ports.freeRange(3))
                .toList();
        String peers = String.join(",", names);
        placeAt("127.0.1.");
        for (int i = 0; i < 3; i++) {
            start(CoordinatorLauncher.command(directory.resolve("node" + i), names.get(i), "--peers", peers));
        }
        List<ChildProcess> nodes = List.copyOf(processes);
        nodes.forEach(node -> node.awaitLine(CoordinatorLauncher.READY));
        ChildProcess client = start(ChildJvm.of(ClientProcessMain.class).arguments(peers));
        assertThat(ClientProcessMain.ask(client, "before")).contains("committed");

        nodes.forEach(ChildProcess::kill);
        placeAt("127.0.2.");
        nodes.forEach(ChildProcess::restart);

        // The answer comes only after phase two, so the resource has been announced again.
        assertThat(ClientProcessMain.ask(client, "after")).contains("committed");
    }

    private void placeAt(String network) throws IOException {
        Files.write(
                directory.resolve("hosts"),
                IntStream.range(0, 3)
                        .mapToObj(i -> network + (i + 1) + " node" + i + ".test")
                        .toList());
    }

    private ChildProcess start(ChildJvm command) {
        ChildProcess process = command.property("jdk.net.hosts.file", directory.resolve("hosts"))
                .property("sun.net.inetaddr.ttl", 1)
                .start("moving");
        processes.add(process);
        return process;
    }
}
