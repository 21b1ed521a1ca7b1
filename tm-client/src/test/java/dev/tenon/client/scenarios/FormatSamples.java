package dev.tenon.client.scenarios;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.ratis.util.FileUtils;

/**
 * Writes samples of the current formats: {@code FormatSamples data-N.zip wire-N.txt}. Run it when a format's version
 * rises. A sample that a release has shipped is never written again. {@code backup-1.zip} is what {@code tenon backup}
 * writes for a server on the directory in {@code data-1.zip}.
 */
final class FormatSamples {
    static final String XIDS = "xids.txt";
    static final String READS = "reads.txt";
    static final String NODE = "node";

    /** Holds the markers and, in one lane, the messages of the delegated transactions. */
    static final Wire.Resource DECIDING =
            Wire.Resource.newBuilder().setName("deciding").setIdentity("sample").build();

    private FormatSamples() {}

    public static void main(String[] arguments) throws Exception {
        try (Scratch sample = new Scratch("sample")) {
            fill(sample.path());
            FileUtils.deleteFully(sample.resolve(NODE).resolve("state"));
            zip(sample.path(), Path.of(arguments[0]));
            Files.write(Path.of(arguments[1]), converse(sample.resolve(NODE)));
        }
    }

    /** The same transactions twice: once into a snapshot, and once into the log alone. */
    private static void fill(Path sample) throws IOException {
        String address = CoordinatorLauncher.freeAddress();
        List<String> xids = new ArrayList<>();
        List<String> reads = new ArrayList<>();
        try (ChildProcess server =
                        CoordinatorLauncher.start(CoordinatorLauncher.command(sample.resolve(NODE), address));
                Tenon tenon = CoordinatorLauncher.patientClient(address)) {
            RecordingResourceManager notes = new RecordingResourceManager(tenon, "notes");
            RecordingResourceManager waiting = new RecordingResourceManager(tenon, "waiting");
            RecordingResourceManager parked = new RecordingResourceManager(tenon, "parked");
            RecordingResourceManager read = new RecordingResourceManager(tenon, "read");
            waiting.broken = true;
            parked.parking = true;
            for (String place : List.of("snapshot", "log")) {
                xids.add(CoordinatorLauncher.commit(tenon, notes, "finished") + " COMMITTED DONE");
                xids.add(CoordinatorLauncher.commit(tenon, waiting, "größe " + place) + " COMMITTED PENDING");
                try (GlobalTransaction rolledBack = tenon.begin()) {
                    parked.write(place);
                    xids.add(rolledBack.xid() + " ROLLED_BACK PARKED");
                }
                xids.add(undecided(tenon, () -> notes.write(place)) + " UNDECIDED PENDING");
                try (GlobalTransaction rolledBack = tenon.begin()) {
                    read.writeVisibly("undone in " + place);
                }
                Xid writer = undecided(tenon, () -> read.writeVisibly("visible in " + place));
                Xid reader = undecided(tenon, () -> {
                    read.read("visible in " + place);
                    read.write(place);
                });
                reads.add(place + " " + writer + " " + reader);
                delegate(address, place);
                if (place.equals("snapshot")) {
                    server.terminate();
                    server.restart();
                }
            }
            server.kill();
        }
        Files.write(sample.resolve(XIDS), xids);
        Files.write(sample.resolve(READS), reads);
    }

    private static void delegate(String address, String body) throws IOException {
        try (RawClient client = new RawClient(address)) {
            Wire.Welcome welcome = client.greet(
                            Wire.Hello.newBuilder().setOldestVersion(2).setNewestVersion(2))
                    .getWelcome();
            RawXid xid = new RawXid(welcome.getNow() + 600_000, welcome.getClusterId(), 2, body.length());
            Wire.Commit.Builder commit = Wire.Commit.newBuilder();
            commit.getDeciderBuilder().setResource(DECIDING).setMarker(1);
            commit.getClosingBuilder()
                    .addBranchesBuilder()
                    .setId(2)
                    .setResource(DECIDING)
                    .setLane("queue")
                    .setMessage(true)
                    .setPayload(ByteString.copyFromUtf8(body));
            client.send(Wire.Request.newBuilder().setXid(xid.toByteString()).setCommit(commit));
            if (!client.read().getResponse().getDelegated()) {
                throw new IllegalStateException("The sample transaction was not delegated.");
            }
        }
    }

    private static Xid undecided(Tenon tenon, Runnable work) {
        Supplier<Xid> leftOpen = () -> {
            Xid xid = tenon.begin().xid();
            work.run();
            return xid;
        };
        return CompletableFuture.supplyAsync(leftOpen, task -> new Thread(task).start())
                .join();
    }

    private static List<String> converse(Path data) throws IOException {
        List<String> lines = new ArrayList<>();
        try (TenonServer server = TenonServer.builder()
                        .dataDirectory(data)
                        .listen("127.0.0.1:0")
                        .start();
                RawClient client = new RawClient(server.address())) {
            Wire.ClientFrame hello = Wire.ClientFrame.newBuilder()
                    .setHello(Wire.Hello.newBuilder().setOldestVersion(1).setNewestVersion(Formats.WIRE_VERSION))
                    .build();
            client.send(hello.toByteArray());
            Wire.ServerFrame welcome = client.read();
            lines.add(hex(hello) + " " + hex(welcome));
            for (Wire.Request.Builder request : requests(welcome.getWelcome())) {
                Wire.ClientFrame frame = Wire.ClientFrame.newBuilder()
                        .setRequest(request.setId(lines.size()))
                        .build();
                client.send(frame.toByteArray());
                lines.add(hex(frame) + " " + hex(client.read()));
            }
            lines.set(lines.size() - 1, lines.get(lines.size() - 1) + " " + hex(client.read()));
        }
        return lines;
    }

    private static List<Wire.Request.Builder> requests(Wire.Welcome welcome) {
        IntFunction<Wire.Request.Builder> in = number -> Wire.Request.newBuilder()
                .setXid(new RawXid(welcome.getNow() + 600_000, welcome.getClusterId(), 1, number).toByteString())
                .setLabel(Wire.Label.newBuilder().setName("sample").setBusinessKey("order-" + number));
        Wire.Resource resource =
                Wire.Resource.newBuilder().setName("wire").setIdentity("sample").build();
        Wire.Branch branch =
                Wire.Branch.newBuilder().setId(1).setResource(resource).build();
        Wire.Claim.Builder claim = Wire.Claim.newBuilder()
                .setId(1)
                .setResource(resource)
                .addLocks(Wire.LockSet.newBuilder()
                        .setTable("t")
                        .setMode(Wire.LockMode.EXCLUSIVE)
                        .addKeys("1"));
        Wire.Closing.Builder closing = Wire.Closing.newBuilder()
                .addBranches(branch.toBuilder()
                        .setId(2)
                        .setLane("queue")
                        .setMessage(true)
                        .setPayload(ByteString.copyFromUtf8("body")));
        Wire.TableName table = Wire.TableName.newBuilder()
                .setDatabase("sample")
                .setSchema("s")
                .setTable("t")
                .build();
        Wire.TableChanges.Builder changes =
                Wire.TableChanges.newBuilder().setTable(table).addColumns(1);
        changes.addRowsBuilder().addBefore(5).addAfter(6).addChanged(1);
        Wire.Read.Builder read = Wire.Read.newBuilder().setTable(table);
        read.addEqualitiesBuilder().setColumn(1).addValues(5);
        Wire.Resource unserved = resource.toBuilder().setName("unserved").build();
        Wire.Decider.Builder decider = Wire.Decider.newBuilder()
                .setResource(unserved)
                .setMarker(9)
                .setMayRefuse(true)
                .addClaims(claim.clone().setResource(unserved))
                .setOwnRows(claim.clone().setId(2).setResource(unserved));
        return List.of(
                in.apply(5).setCommit(Wire.Commit.newBuilder().setDecider(decider)),
                in.apply(6).setCommit(Wire.Commit.newBuilder().setDecider(decider)),
                in.apply(5).setMarkerCommitted(Wire.MarkerCommitted.newBuilder().setMarker(9)),
                in.apply(5).setQuery(Wire.Query.getDefaultInstance()),
                in.apply(3)
                        .setEnlist(Wire.Enlist.newBuilder()
                                .addBranches(
                                        branch.toBuilder().setResource(unserved).addChanges(changes))),
                in.apply(4).setEnlist(Wire.Enlist.newBuilder().addReads(read)),
                in.apply(3).setRollback(Wire.Rollback.getDefaultInstance()),
                in.apply(4).setCommit(Wire.Commit.newBuilder().setReadWait(1000)),
                in.apply(1)
                        .setEnlist(Wire.Enlist.newBuilder()
                                .setJoinId(7)
                                .setClaim(claim)
                                .addBranches(branch)),
                in.apply(2).setEnlist(Wire.Enlist.newBuilder().setClaim(claim)),
                in.apply(2).setRollback(Wire.Rollback.newBuilder().setCause(Wire.Cause.PARTICIPANT_FAILED)),
                in.apply(1).setLeave(Wire.Leave.newBuilder().setJoinId(7)),
                in.apply(1).setCommit(Wire.Commit.newBuilder().setClosing(closing)),
                in.apply(1).setQuery(Wire.Query.getDefaultInstance()),
                Wire.Request.newBuilder().setCount(Wire.Count.getDefaultInstance()),
                Wire.Request.newBuilder()
                        .setQueryBranches(Wire.QueryBranches.newBuilder()
                                .addBranches(Wire.BranchName.newBuilder()
                                        .setXid(in.apply(1).getXid())
                                        .setId(2))),
                Wire.Request.newBuilder()
                        .setServe(Wire.Serve.newBuilder()
                                .setResource(resource)
                                .setCommitSlots(1)
                                .setRemedies(Wire.Remedies.newBuilder().addAfterCommit(Wire.Resolution.Action.PARK))));
    }

    private static String hex(MessageLite frame) {
        return HexFormat.of().formatHex(frame.toByteArray());
    }

    private static void zip(Path directory, Path zip) throws IOException {
        try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(zip))) {
            for (Path file : CoordinatorLauncher.files(directory, "")) {
                if (Files.isRegularFile(file) && !file.endsWith("in_use.lock")) {
                    out.putNextEntry(new ZipEntry(directory.relativize(file).toString()));
                    Files.copy(file, out);
                }
            }
        }
    }
}
