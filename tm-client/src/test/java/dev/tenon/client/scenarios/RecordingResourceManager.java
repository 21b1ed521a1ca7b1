package dev.tenon.client.scenarios;

import com.google.protobuf.ByteString;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** The smallest resource manager: a branch is a note, and phase two files it as committed or undone. */
final class RecordingResourceManager implements ResourceManager {
    final List<String> committed = new CopyOnWriteArrayList<>();
    final List<String> undone = new CopyOnWriteArrayList<>();
    final AtomicInteger failures = new AtomicInteger();
    volatile boolean broken;
    volatile boolean parking;

    private final Map<Long, String> rows = new ConcurrentHashMap<>();
    private final Client client;
    private final String name;
    private final ServedResource served;

    RecordingResourceManager(Tenon tenon, String name) {
        this.client = Client.of(tenon);
        this.name = name;
        served = client.serve(this);
    }

    RecordingResourceManager(Tenon tenon) {
        this(tenon, "notes-" + Long.toHexString(Client.of(tenon).newId()));
    }

    /** A local commit that locks a row, and fails at once if another transaction holds it. */
    void write(String row) {
        write(row, LockWait.none());
    }

    void write(String row, LockWait wait) {
        try (PhaseOneOperation operation = open()) {
            long id = client.newId();
            rows.put(id, row);
            operation.register(id, new LockRequest().add("notes", row, Wire.LockMode.EXCLUSIVE), wait);
            operation.succeed();
        }
    }

    /** A local commit that others can read before the decision. */
    void writeVisibly(String row) {
        Wire.TableChanges.Builder changes =
                Wire.TableChanges.newBuilder().setTable(table()).addColumns(1);
        changes.addRowsBuilder().addAfter(row.hashCode());
        try (PhaseOneOperation operation = open()) {
            operation.register(
                    client.newId(),
                    new LockRequest().add("notes", row, Wire.LockMode.EXCLUSIVE),
                    LockWait.none(),
                    List.of(changes.build()));
            operation.succeed();
        }
    }

    void read(String row) {
        readSince(row, client.history());
    }

    void readSince(String row, long history) {
        Wire.Read.Builder read = Wire.Read.newBuilder().setTable(table()).setSince(history);
        read.addEqualitiesBuilder().setColumn(1).addValues(row.hashCode());
        Optional.ofNullable(client.reads()).ifPresent(reads -> reads.add(read.build()));
    }

    private Wire.TableName table() {
        return Wire.TableName.newBuilder()
                .setDatabase(identity())
                .setSchema(schema())
                .setTable("notes")
                .build();
    }

    @Override
    public String schema() {
        return name;
    }

    /** A message, which any instance can finish. */
    void send(String text) {
        try (PhaseOneOperation operation = client.current().openSend(served)) {
            operation.addMessage(ByteString.copyFromUtf8(text), "", false);
            operation.succeed();
        }
    }

    PhaseOneOperation open() {
        return client.current().openLocalTransaction(served);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String identity() {
        return "notebook";
    }

    @Override
    public void finish(PhaseTwoWork work) throws IOException {
        if (broken) {
            failures.incrementAndGet();
            throw new IOException("The notebook is out of reach.");
        }
        for (PhaseTwoWork.Item item : work.items()) {
            if (parking) {
                item.park(Wire.Parking.newBuilder().setReason("smudged").build());
                return;
            }
            (work.isCommit() ? committed : undone)
                    .add(rows.getOrDefault(item.branchId(), item.payload().toStringUtf8()));
            item.done();
        }
    }
}
