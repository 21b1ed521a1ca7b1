package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads, without repeats. Past a bound it widens them, so its memory is bounded. Not thread-safe. */
final class ReadSet {
    /** Enough for a request of its own. */
    private static final int BATCH_BYTES = 32 << 10;

    private static final int MAX_BYTES = 16 * BATCH_BYTES;

    /** For each read without its {@code since}, the earliest. */
    private final Map<Wire.Read, Long> reads = new LinkedHashMap<>();

    private int bytes;

    void add(Wire.Read read) {
        put(read);
        if (bytes > MAX_BYTES) {
            take().forEach(old -> put(whole(old, old.getTable())));
            if (isHalfFull()) {
                take().forEach(old -> put(whole(old, Wire.TableName.getDefaultInstance())));
            }
        }
    }

    boolean isEmpty() {
        return reads.isEmpty();
    }

    boolean fillsRequest() {
        return bytes >= BATCH_BYTES;
    }

    boolean isHalfFull() {
        return bytes >= MAX_BYTES / 2;
    }

    /** Returns the reads and forgets them. */
    List<Wire.Read> take() {
        List<Wire.Read> taken = new ArrayList<>(reads.size());
        reads.forEach(
                (read, since) -> taken.add(read.toBuilder().setSince(since).build()));
        reads.clear();
        bytes = 0;
        return taken;
    }

    private void put(Wire.Read read) {
        Wire.Read timeless = read.toBuilder().clearSince().build();
        int before = reads.size();
        reads.merge(timeless, read.getSince(), Math::min);
        bytes += reads.size() > before ? timeless.getSerializedSize() : 0;
    }

    private static Wire.Read whole(Wire.Read read, Wire.TableName table) {
        return Wire.Read.newBuilder()
                .setTable(table)
                .setSince(read.getSince())
                .setWritten(read.getWritten())
                .build();
    }
}
