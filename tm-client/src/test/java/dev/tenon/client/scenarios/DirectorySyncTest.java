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
    final LocalNodes nodes = new LocalNodes();

    @Test
    void eachNewLogSegmentHasItsNameSyncedBeforeACommitInItReturns(@TempDir Path scratch) throws IOException {
        Address address = LocalNodes.freeAddresses(1).get(0);
        nodes.start(address, List.of());
        Path events = scratch.resolve("syncs.jfr");
        Path open;
        try (Tenon tenon = Servers.patientClient(address.toString());
                Recording recording = new Recording()) {
            Notebook notes = new Notebook(tenon);
            Servers.commit(tenon, notes, "in the first segment");
            recording.enable("jdk.FileForce").withThreshold(Duration.ZERO);
            recording.start();
            do {
                Servers.commit(tenon, notes, "x".repeat(1_000_000));
            } while (Servers.files(nodes.data(address), "log_0-").isEmpty());
            Servers.commit(tenon, notes, "in the second segment");
            recording.dump(events);
            open = Servers.files(nodes.data(address), "log_inprogress_").get(0);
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
