package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.MessageProperties;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Tag("slow")
@EnabledOnOs(OS.LINUX)
class RabbitMqServerTest {
    private static final String LISTENING = "0A";

    @Test
    void keepsItsDataThroughAKillListensOnlyOnLoopbackAndLeavesNoProcess() throws IOException {
        List<Long> pids;
        try (RabbitMqServer broker = RabbitMqServer.start()) {
            String exchange = broker.newExchange();
            String queue = broker.newQueue(exchange, "key");
            broker.saveDeclarations();
            broker.onChannel(channel -> {
                channel.txSelect();
                channel.basicPublish(exchange, "key", MessageProperties.PERSISTENT_BASIC, "kept".getBytes(UTF_8));
                return channel.txCommit();
            });
            broker.pause();
            broker.restart();

            assertThat(broker.takeBodies(queue)).containsExactly("kept");
            pids = broker.pids();
            assertThat(listeningAddresses(pids))
                    .hasSizeGreaterThanOrEqualTo(3)
                    .isSubsetOf("0100007F", "00000000000000000000000001000000");
        }
        assertThat(pids).noneMatch(pid -> ProcessHandle.of(pid).isPresent());
    }

    /** In the kernel's notation. */
    private static List<String> listeningAddresses(List<Long> pids) throws IOException {
        List<String> open = new ArrayList<>();
        for (long pid : pids) {
            try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + pid + "/fd"))) {
                for (Path descriptor : descriptors.toList()) {
                    try {
                        open.add(Files.readSymbolicLink(descriptor).toString());
                    } catch (IOException closedMeanwhile) {
                        // Listeners stay open.
                    }
                }
            }
        }
        List<String> sockets = new ArrayList<>(Files.readAllLines(Path.of("/proc/net/tcp")));
        if (Files.exists(Path.of("/proc/net/tcp6"))) {
            sockets.addAll(Files.readAllLines(Path.of("/proc/net/tcp6")));
        }
        return sockets.stream()
                .map(line -> line.strip().split("\\s+", -1))
                .filter(fields -> fields[3].equals(LISTENING) && open.contains("socket:[" + fields[9] + "]"))
                .map(fields -> fields[1].substring(0, fields[1].indexOf(':')))
                .toList();
    }
}
