package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A coordinator process with a small disk of its own, which a backlog of messages fills. */
@Timeout(300)
class FullDiskTest {
    private static final ByteString MESSAGE = BulkClient.noise(2 << 20);

    private final Scratch data = new Scratch("full-disk");
    private final String address = CoordinatorLauncher.freeAddress();
    private ChildProcess disk;
    private ChildProcess node;

    @BeforeEach
    void start() {
        try (ChildProcess probe = ChildProcess.start("probe", List.of("sh", "-c", "unshare -rm true"))) {
            Waiting.assumeAvailable(probe.awaitExit() == 0, "unshare -rm, for a small disk of its own");
        }
        String mount = "mount -t tmpfs -o size=400m tmpfs \"$0\" && echo mounted && exec sleep 600";
        disk = ChildProcess.start(
                "disk", List.of("unshare", "-rm", "sh", "-c", mount, data.path().toString()));
        disk.awaitLine("mounted");
        node = CoordinatorLauncher.start(CoordinatorLauncher.command(data.resolve("node"), address)
                .under("nsenter", "--preserve-credentials", "-U", "-m", "-t", Long.toString(disk.pid())));
    }

    @AfterEach
    void stop() {
        if (node != null) {
            node.close();
        }
        if (disk != null) {
            disk.close();
        }
        data.close();
    }

    @Test
    @Tag("slow")
    void workResumesOnceTheBacklogHasDrained() throws IOException {
        try (BulkClient client = new BulkClient(address)) {
            for (int round = 0; round < 2; round++) {
                long backlog = fill(client);
                assertThat(backlog).isGreaterThan(100 << 20);
                assertThat(client.finishAll()).isEqualTo(backlog);

                eventually().until(() -> client.census().getLiveTransactions() == 0 && freeMegabytes() > 256);
            }
            assertThat(send(client).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
        }
    }

    @Test
    void refusedMessagesStayOutOfTheLog() throws IOException {
        try (BulkClient client = new BulkClient(address)) {
            Files.write(root().resolve("ballast"), new byte[300 << 20]);
            eventually().until(() -> send(client).getDecision() == Wire.Decision.ROLLED_BACK);
            long before = freeMegabytes();

            for (int i = 0; i < 20; i++) {
                Wire.Request.Builder commit = BulkClient.commit(client.begin(), MESSAGE);
                Wire.Enlist.Builder enlist = Wire.Enlist.newBuilder()
                        .addAllBranches(commit.getCommit().getClosing().getBranchesList());
                assertThat(client.call(client.begin().setEnlist(enlist))
                                .getFailure()
                                .getMessage())
                        .contains("min-free-disk-mb");
                assertThat(client.call(commit).getVerdict().getReason()).contains("min-free-disk-mb");
                assertThat(freeMegabytes()).isGreaterThan(before - 10);
            }
        }
    }

    /** Sends until even a trimmed log leaves no room, and returns the bytes that were accepted. */
    private static long fill(BulkClient client) {
        AtomicLong bytes = new AtomicLong();
        eventually().during(Duration.ofSeconds(3)).until(() -> {
            Wire.Verdict verdict = send(client);
            bytes.addAndGet(verdict.getDecision() == Wire.Decision.COMMITTED ? MESSAGE.size() : 0);
            return verdict.getReason().contains("min-free-disk-mb");
        });
        return bytes.get();
    }

    private static Wire.Verdict send(BulkClient client) throws IOException {
        return client.call(BulkClient.commit(client.begin(), MESSAGE)).getVerdict();
    }

    private long freeMegabytes() {
        return root().toFile().getUsableSpace() >> 20;
    }

    /** The disk, as seen from outside its namespace. */
    private Path root() {
        return Path.of("/proc/" + disk.pid() + "/root" + data.path());
    }
}
