package dev.tenon.client.scenarios;

import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Address;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.CoordinatorProcess;
import dev.tenon.testkit.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Coordinator processes, started as an operator would. */
final class CoordinatorLauncher {
    static final String READY = "Tenon is listening on";
    private static final String MAIN = "dev.tenon.server.cli.Main";

    private CoordinatorLauncher() {}

    static ChildJvm command(Path data, String address, String... flags) {
        return ChildJvm.of(MAIN)
                .arguments("server", "--data", data.toString(), "--listen", address)
                .arguments(flags);
    }

    static ChildProcess start(ChildJvm command) {
        ChildProcess process = command.start("coordinator");
        process.awaitLine(READY);
        return process;
    }

    /** Runs one of the operator's commands, and returns its exit status. */
    static int run(String... arguments) {
        try (ChildProcess command = ChildJvm.of(MAIN).arguments(arguments).start("command")) {
            return command.awaitExit();
        }
    }

    static String adminUrl(String address) {
        return CoordinatorProcess.adminUrl(Address.parse(address).port());
    }

    /** With the peer and admin ports above it. */
    static String freeAddress() {
        return Ports.HOST + ":" + Ports.freeRange(3);
    }

    /** A client that waits through restarts, however slow the machine is. */
    static Tenon patientClient(String addresses) {
        return Tenon.builder()
                .address(addresses)
                .reconnectWait(Duration.ofSeconds(90))
                .defaultTimeout(Duration.ofMinutes(5))
                .build();
    }

    /** Commits a message, and returns its transaction. */
    static Xid commit(Tenon tenon, RecordingResourceManager notes, String text) {
        return tenon.call(() -> {
            notes.send(text);
            return tenon.current().orElseThrow();
        });
    }

    static List<Path> files(Path directory, String prefix) throws IOException {
        try (Stream<Path> all = Files.walk(directory)) {
            return all.filter(file -> file.getFileName().toString().startsWith(prefix))
                    .sorted()
                    .toList();
        }
    }
}
