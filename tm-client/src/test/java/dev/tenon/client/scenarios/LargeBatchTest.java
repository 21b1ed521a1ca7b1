package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.testkit.ChildProcess;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class LargeBatchTest {
    private static final int MEGABYTE = 1 << 20;

    private final List<List<Integer>> batches = new CopyOnWriteArrayList<>();

    @Test
    void sixtyFourMegabytesComeAsOneBatchFromASmallHeapAndMoreIsRefused(@TempDir Path data) {
        String address = CoordinatorLauncher.freeAddress();
        try (ChildProcess server = CoordinatorLauncher.start(CoordinatorLauncher.command(data, address));
                Tenon tenon = CoordinatorLauncher.patientClient(address)) {
            ServedResource resource = Client.of(tenon).serve(new Publisher());

            tenon.run(() -> send(tenon, resource, 64));
            eventually()
                    .untilAsserted(() -> assertThat(batches)
                            .containsExactly(IntStream.range(0, 64).boxed().toList()));

            assertThatThrownBy(() -> tenon.run(() -> send(tenon, resource, 73)))
                    .isInstanceOf(TenonException.class)
                    .hasMessageContaining("bytes published together");
            assertThat(server.isAlive()).isTrue();
        }
    }

    private static void send(Tenon tenon, ServedResource resource, int megabytes) {
        for (int i = 0; i < megabytes; i++) {
            byte[] body = new byte[MEGABYTE];
            Arrays.fill(body, (byte) i);
            try (PhaseOneOperation operation = Client.of(tenon).current().openSend(resource)) {
                operation.addMessage(ByteString.copyFrom(body), "lane", true);
                operation.succeed();
            }
        }
    }

    private final class Publisher implements ResourceManager {
        @Override
        public String name() {
            return "large";
        }

        @Override
        public String identity() {
            return "large";
        }

        @Override
        public void finish(PhaseTwoWork work) {
            batches.add(work.items().stream()
                    .map(item -> (int) item.payload().byteAt(MEGABYTE - 1))
                    .toList());
            work.items().forEach(PhaseTwoWork.Item::done);
            work.settle();
        }
    }
}
