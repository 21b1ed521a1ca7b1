package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.ReadConflictException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.LockConflictException;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import dev.tenon.server.internal.raft.BackupArchive;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What earlier releases stored and said, as {@link FormatSamples} recorded it. */
class StoredFormatsTest {
    @TempDir
    Path sample;

    static IntStream storeVersions() {
        return IntStream.rangeClosed(1, Formats.STORE_VERSION);
    }

    static IntStream wireVersions() {
        return IntStream.rangeClosed(1, Formats.WIRE_VERSION);
    }

    @ParameterizedTest
    @MethodSource("storeVersions")
    void aStoredDataDirectoryOpensWhole(int version) throws IOException {
        unpack(version);
        try (TenonServer server = start(sample.resolve(FormatSamples.NODE));
                Tenon tenon = CoordinatorLauncher.patientClient(server.address())) {
            List<String> transactions = Files.readAllLines(sample.resolve(FormatSamples.XIDS));
            assertThat(transactions).hasSize(8).allSatisfy(line -> {
                String xid = line.substring(0, line.indexOf(' '));
                Status status = tenon.status(Xid.parse(xid));
                assertThat(xid + " " + status.decision() + " " + status.phaseTwo())
                        .isEqualTo(line);
            });

            for (RecordingResourceManager locked : List.of(
                    new RecordingResourceManager(tenon, "notes"), new RecordingResourceManager(tenon, "parked"))) {
                for (String row : List.of("snapshot", "log")) {
                    assertThatThrownBy(() -> tenon.run(() -> locked.write(row)))
                            .isInstanceOf(LockConflictException.class);
                }
            }
            RecordingResourceManager waiting = new RecordingResourceManager(tenon, "waiting");
            eventually()
                    .untilAsserted(() -> assertThat(waiting.committed).containsExactly("größe snapshot", "größe log"));
        }
    }

    @Test
    void storedChangesDependenciesAndUndoneWritesStillCount() throws IOException {
        unpack(2);
        try (TenonServer server = start(sample.resolve(FormatSamples.NODE));
                Tenon tenon = CoordinatorLauncher.patientClient(server.address())) {
            RecordingResourceManager read = new RecordingResourceManager(tenon, "read");
            assertThat(Files.readAllLines(sample.resolve(FormatSamples.READS)))
                    .hasSize(2)
                    .allSatisfy(line -> {
                        String[] parts = line.split(" ", -1);
                        Xid writer = Xid.parse(parts[1]);
                        Xid reader = Xid.parse(parts[2]);
                        assertThatThrownBy(() -> tenon.run(() -> read.readSince("undone in " + parts[0], 0)))
                                .hasCauseInstanceOf(ReadConflictException.class);
                        assertThatThrownBy(() -> tenon.run(() -> {
                                    read.read("visible in " + parts[0]);
                                    tenon.attach(writer).close();
                                }))
                                .hasMessageContaining(writer.toString());
                        assertThat(tenon.status(reader).reason()).contains(writer.toString());
                    });
        }
    }

    @Test
    void storedDelegationsAreLookedForAndKeepTheirOrder() throws IOException {
        unpack(2);
        try (TenonServer server = start(sample.resolve(FormatSamples.NODE));
                RawClient client = new RawClient(server.address())) {
            client.greet(Wire.Hello.newBuilder().setOldestVersion(2).setNewestVersion(2));
            client.send(Wire.Request.newBuilder()
                    .setServe(Wire.Serve.newBuilder()
                            .setResource(FormatSamples.DECIDING)
                            .setCommitSlots(1)
                            .setRollbackSlots(2)
                            .setLooksForMarkers(true)));
            List<Wire.Lease> looks = List.of(nextLease(client), nextLease(client));
            assertThat(looks).allMatch(Wire.Lease::getLook);

            Wire.Report.Builder report = Wire.Report.newBuilder().setResource(FormatSamples.DECIDING.getName());
            for (Wire.Lease look : List.of(looks.get(1), looks.get(0))) {
                report.addLooksBuilder()
                        .setFound(true)
                        .getMarkerBuilder()
                        .setXid(look.getItems(0).getXid())
                        .setId(look.getItems(0).getBranchId());
            }
            client.send(Wire.Request.newBuilder().setReport(report));

            assertThat(nextLease(client).getItemsList())
                    .map(item -> item.getPayload().toStringUtf8())
                    .containsExactly("snapshot", "", "log", "");
        }
    }

    private static Wire.Lease nextLease(RawClient client) throws IOException {
        Wire.ServerFrame frame;
        do {
            frame = client.read();
        } while (!frame.hasLease());
        return frame.getLease();
    }

    /** A restore sets the clock to the present, so only unfinished phase two is left of the sample. */
    @Test
    void aStoredBackupRestoresItsUnfinishedWork(@TempDir Path restored) throws IOException {
        try (InputStream backup = getClass().getResourceAsStream("/formats/backup-1.zip")) {
            BackupArchive.restore(backup, restored);
        }
        try (TenonServer server = start(restored);
                Tenon tenon = CoordinatorLauncher.patientClient(server.address())) {
            RecordingResourceManager parked = new RecordingResourceManager(tenon, "parked");
            assertThatThrownBy(() -> tenon.run(() -> parked.write("log"))).isInstanceOf(LockConflictException.class);
            RecordingResourceManager waiting = new RecordingResourceManager(tenon, "waiting");
            eventually()
                    .untilAsserted(() -> assertThat(waiting.committed).containsExactly("größe snapshot", "größe log"));
        }
    }

    @Test
    void aSnapshotThatPowerLossLeftIncompleteIsNotTakenForAnEmptyOne() throws IOException {
        unpack(1);
        Path data = sample.resolve(FormatSamples.NODE);
        for (Path file : CoordinatorLauncher.files(data, "CURRENT")) {
            Files.write(file, new byte[0]);
        }

        assertThatThrownBy(() -> start(data).close()).hasMessageContaining("is incomplete");
    }

    /** Each line is a client's frame, then the frames that answered it. */
    @ParameterizedTest
    @MethodSource("wireVersions")
    void aRecordedConversationGetsTheSameAnswers(int version) throws IOException {
        unpack(version);
        try (TenonServer server = start(sample.resolve(FormatSamples.NODE));
                RawClient client = new RawClient(server.address());
                InputStream recorded = getClass().getResourceAsStream("/formats/wire-" + version + ".txt")) {
            List<String> lines =
                    new String(recorded.readAllBytes(), UTF_8).lines().toList();
            assertThat(lines).hasSizeGreaterThan(8);
            for (String line : lines) {
                List<byte[]> frames = Stream.of(line.split(" ", -1))
                        .map(HexFormat.of()::parseHex)
                        .toList();
                client.send(frames.get(0));
                for (byte[] expected : frames.subList(1, frames.size())) {
                    assertThat(essence(client.read())).isEqualTo(essence(Wire.ServerFrame.parseFrom(expected)));
                }
            }
        }
    }

    /** Without the time, the history, the random lease id and the words for people. */
    private static Wire.ServerFrame essence(Wire.ServerFrame frame) {
        Wire.ServerFrame.Builder kept = frame.toBuilder();
        if (frame.hasWelcome()) {
            kept.getWelcomeBuilder().clearNow().clearHistory();
        } else if (frame.hasLease()) {
            kept.getLeaseBuilder().clearId();
        } else if (frame.getResponse().hasFailure()) {
            kept.getResponseBuilder().getFailureBuilder().clearMessage();
        }
        if (frame.hasResponse()) {
            kept.getResponseBuilder().clearHistory();
        }
        return kept.build();
    }

    private void unpack(int version) throws IOException {
        try (ZipInputStream zip =
                new ZipInputStream(getClass().getResourceAsStream("/formats/data-" + version + ".zip"))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                Path file = sample.resolve(entry.getName());
                Files.createDirectories(file.getParent());
                Files.copy(zip, file);
            }
        }
    }

    private static TenonServer start(Path data) {
        return TenonServer.builder().dataDirectory(data).listen("127.0.0.1:0").start();
    }
}
