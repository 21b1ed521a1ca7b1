package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes that have been undone, for reads that began before that. A snapshot can be of any age, so they are bounded by
 * size alone: the oldest lose their rows and stand for their table, and the oldest of those stand for every table.
 */
final class UndoneWrites {
    // Replicated rules depend on these. Together they take about 4 MB, of the heap that a node has for itself.
    static final int MAX_DETAILED_BYTES = 3 << 20;
    static final int MAX_TABLE_BYTES = 1 << 20;

    private final KeyValueStorage storage;
    private final Stored.Meta.Builder meta;

    // Each by the sequence at which it was undone.
    private final Map<String, NavigableMap<Long, Stored.UndoneWrite>> byTableName = new TreeMap<>();
    private final NavigableMap<Long, Stored.UndoneWrite> detailed = new TreeMap<>();
    private final NavigableMap<Long, Stored.UndoneWrite> wholeTables = new TreeMap<>();

    private final Map<Wire.TableName, Long> wholeTableSequences = new HashMap<>();
    private long detailedBytes;
    private long wholeTableBytes;

    UndoneWrites(KeyValueStorage storage, Stored.Meta.Builder meta) {
        this.storage = storage;
        this.meta = meta;
        storage.scan(
                StateStore.prefix(StateStore.UNDONE),
                StateStore.prefix(StateStore.UNDONE + 1),
                (key, value) -> index(
                        key.substring(1).asReadOnlyByteBuffer().getLong(),
                        StateStore.parse(value, Stored.UndoneWrite.parser())));
    }

    void add(long sequence, RawXid writer, Wire.TableChanges changes) {
        put(sequence, writer.toByteString(), changes);
        while (detailedBytes > MAX_DETAILED_BYTES) {
            long oldest = detailed.firstKey();
            Stored.UndoneWrite write = remove(oldest);
            put(
                    oldest,
                    write.getWriter(),
                    Wire.TableChanges.newBuilder()
                            .setTable(write.getChanges().getTable())
                            .build());
        }
        while (wholeTableBytes > MAX_TABLE_BYTES) {
            long oldest = wholeTables.firstKey();
            remove(oldest);
            meta.setUndoneForgottenUntil(Math.max(meta.getUndoneForgottenUntil(), oldest));
        }
    }

    /** A write that the read may have seen, or null. */
    Wire.@Nullable ReadConflict find(ReadMatcher read) {
        Wire.ReadConflict.Builder conflict = Wire.ReadConflict.newBuilder().setWriterRolledBack(true);
        for (NavigableMap<Long, Stored.UndoneWrite> writes : read.candidates(byTableName)) {
            for (Stored.UndoneWrite write :
                    writes.tailMap(read.since(), false).descendingMap().values()) {
                if (read.meets(write.getChanges())) {
                    return conflict.setTable(write.getChanges().getTable())
                            .setWriter(write.getWriter())
                            .build();
                }
            }
        }
        return read.since() < meta.getUndoneForgottenUntil() ? conflict.build() : null;
    }

    /** Of the writes that stand for one table, only the latest is kept. */
    private void put(long sequence, ByteString writer, Wire.TableChanges changes) {
        Long rival = changes.getRowsCount() == 0 ? wholeTableSequences.get(changes.getTable()) : null;
        if (rival != null && rival > sequence) {
            return;
        } else if (rival != null) {
            remove(rival);
        }
        Stored.UndoneWrite write = Stored.UndoneWrite.newBuilder()
                .setWriter(writer)
                .setChanges(changes)
                .build();
        storage.put(key(sequence), write.toByteString());
        index(sequence, write);
    }

    private void index(long sequence, Stored.UndoneWrite write) {
        Wire.TableName table = write.getChanges().getTable();
        byTableName.computeIfAbsent(table.getTable(), unused -> new TreeMap<>()).put(sequence, write);
        if (write.getChanges().getRowsCount() > 0) {
            detailed.put(sequence, write);
            detailedBytes += weight(write);
        } else {
            wholeTables.put(sequence, write);
            wholeTableSequences.put(table, sequence);
            wholeTableBytes += weight(write);
        }
    }

    private Stored.UndoneWrite remove(long sequence) {
        Stored.UndoneWrite write = detailed.remove(sequence);
        if (write != null) {
            detailedBytes -= weight(write);
        } else {
            write = Objects.requireNonNull(wholeTables.remove(sequence));
            wholeTableSequences.remove(write.getChanges().getTable());
            wholeTableBytes -= weight(write);
        }
        byTableName.computeIfPresent(write.getChanges().getTable().getTable(), (name, writes) -> {
            writes.remove(sequence);
            return writes.isEmpty() ? null : writes;
        });
        storage.delete(key(sequence));
        return write;
    }

    /** About its heap. It is no {@link HeapCost}, which a later release may correct. */
    private static int weight(Stored.UndoneWrite write) {
        return 700 + 200 * write.getChanges().getRowsCount() + 2 * write.getSerializedSize();
    }

    private static ByteString key(long sequence) {
        return ByteString.copyFrom(ByteBuffer.allocate(1 + Long.BYTES)
                .put(StateStore.UNDONE)
                .putLong(sequence)
                .array());
    }
}
