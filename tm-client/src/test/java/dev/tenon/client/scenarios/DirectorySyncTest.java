package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.Address;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** No test can cut the power, so this one watches the syncs through Flight Recorder. */
class DirectorySyncTest {
    @AutoClose
    final InProcessNodes nodes = new InProcessNodes();

    @Test
    void eachNewLogSegmentHasItsNameSyncedBeforeACommitInItReturns(@TempDir Path scratch) throws IOException {
        Address address = InProcessNodes.freeAddresses(1).get(0);
        nodes.start(address, List.of());
        Path events = scratch.resolve("syncs.jfr");
        Path open;
        try (Tenon tenon = CoordinatorLauncher.patientClient(address.toString());
                Recording recording = new Recording()) {
            RecordingResourceManager notes = new RecordingResourceManager(tenon);
            CoordinatorLauncher.commit(tenon, notes, "in the first segment");
            recording.enable("jdk.FileForce").withThreshold(Duration.ZERO);
            recording.start();
            do {
                CoordinatorLauncher.commit(tenon, notes, "x".repeat(1_000_000));
            } while (CoordinatorLauncher.files(nodes.data(address), "log_0-").isEmpty());
            CoordinatorLauncher.commit(tenon, notes, "in the second segment");
            recording.dump(events);
            open = CoordinatorLauncher.files(nodes.data(address), "log_inprogress_")
                    .get(0);
        }

        List<String> synced = RecordingFile.readAllEvents(events).stream()
                .sorted(Comparator.comparing(RecordedEvent::getStartTime))
                .map(event -> event.getString("path"))
                .toList();
        // The first sync of a segment is that of its header, as it is made.
        assertThat(synced.subList(synced.indexOf(open.toString()), synced.size()))
                .contains(open.getParent().toString());
        assertThat(synced.subList(0, synced.indexOf(open.toString())))
                .as("the syncs of entries that needed no new segment")
                .doesNotContain(open.getParent().toString());
    }
}
