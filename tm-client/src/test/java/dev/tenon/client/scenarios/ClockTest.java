package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** libfaketime moves the wall clock of one process and leaves its monotonic clock alone, as setting the time does. */
class ClockTest {
    @TempDir
    Path directory;

    @Test
    void wrongAndJumpingClocksChangeNoTimeout() throws Exception {
        Path serverClock = Files.writeString(directory.resolve("server-clock"), "+0");
        Path clientClock = Files.writeString(directory.resolve("client-clock"), "+1h");
        String address = CoordinatorLauncher.freeAddress();
        try (ChildProcess server =
                        CoordinatorLauncher.start(CoordinatorLauncher.command(directory.resolve("data"), address)
                                .under(faked(serverClock)));
                ChildProcess client = ChildJvm.of(ClientProcessMain.class)
                        .under(faked(clientClock))
                        .arguments(address)
                        .start("client");
                Tenon tenon = CoordinatorLauncher.patientClient(address)) {
            long theirTime = Long.parseLong(client.awaitLine("clock ").substring("clock ".length()));
            assertThat(theirTime - System.currentTimeMillis())
                    .isGreaterThan(Duration.ofMinutes(50).toMillis());
            RecordingResourceManager notes = new RecordingResourceManager(tenon);

            for (String jump : List.of("+3h", "-3h")) {
                GlobalTransaction open = tenon.begin();
                notes.write(jump);
                Files.writeString(serverClock, jump);
                Files.writeString(clientClock, jump.equals("+3h") ? "-1h" : "+1h");

                assertThat(ClientProcessMain.ask(client, "abandon " + jump)).contains("rolled back", "timed out");
                assertThat(ClientProcessMain.ask(client, "commit " + jump)).contains("committed");
                open.commit();
            }
        }
    }

    private static String[] faked(Path clock) throws IOException {
        Optional<Path> library;
        try (Stream<Path> found =
                Files.find(Path.of("/usr/lib"), 3, (file, unused) -> file.endsWith("libfaketimeMT.so.1"))) {
            library = found.findFirst();
        }
        Waiting.assumeAvailable(library.isPresent(), "libfaketime: sudo apt-get install libfaketime");
        return new String[] {
            "env",
            "LD_PRELOAD=" + library.orElseThrow(),
            "FAKETIME_TIMESTAMP_FILE=" + clock,
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0"
        };
    }
}
