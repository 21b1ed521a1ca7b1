package dev.tenon.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChildProcessTest {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    static final class Listener {
        public static void main(String[] arguments) throws IOException {
            try (ServerSocket socket =
                    new ServerSocket(Integer.parseInt(arguments[0]), 1_000, InetAddress.getLoopbackAddress())) {
                while (true) {
                    socket.accept().close();
                }
            }
        }
    }

    static final class Parent {
        public static void main(String[] arguments) throws IOException {
            ChildProcess child =
                    ChildJvm.of(Listener.class).arguments(arguments).start("listener");
            child.awaitPort(Integer.parseInt(arguments[0]));
            child.pause();
            System.out.println("scratch=" + new Scratch("orphan").path());
            System.in.read();
        }
    }

    @Test
    void aPausedChildAndAScratchDirectoryGoWhenTheirJvmAloneIsKilled() {
        int port = Ports.free();
        try (ChildProcess parent =
                ChildJvm.of(Parent.class).arguments(Integer.toString(port)).start("parent")) {
            Path scratch = Path.of(parent.awaitLine("scratch=").substring("scratch=".length()));
            assertThat(Ports.isListening(port)).isTrue();

            ProcessHandle.of(parent.pid()).orElseThrow().destroyForcibly();

            await().atMost(PATIENCE).until(() -> !Ports.isListening(port) && !Files.exists(scratch));
        }
    }

    @Test
    void aRestartedChildHasANewProcessAndItsOwnOutput() {
        try (ChildProcess child = ChildProcess.start("echo", List.of("cat"))) {
            child.send("first");
            child.awaitLine("first");
            long firstPid = child.pid();

            child.restart();
            child.pause();
            child.send("second");
            assertThat(child.output()).isEmpty();
            child.resume();

            assertThat(child.awaitLine("second")).isEqualTo("second");
            assertThat(child.pid()).isNotEqualTo(firstPid);
            assertThat(child.log()).hasContent("first\nsecond");
        }
    }

    @Test
    void aChildThatEndsEarlyFailsTheWaitWithItsOutput() {
        try (ChildProcess child = ChildProcess.start("failing", List.of("sh", "-c", "echo no config; exit 3"))) {
            assertThatThrownBy(() -> child.awaitLine("ready")).hasMessageContainingAll("status 3", "no config");
        }
    }
}
