package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import java.util.List;

/**
 * A write that has run.
 *
 * @param changes every row that it wrote, also those that it left as they were
 */
public record CapturedWrite(StatementResult result, List<RowChange> changes) {
    /** A batch that has run as one write, with the update count of each entry. */
    @SuppressWarnings("ArrayRecordComponent") // JDBC hands counts over as an array, and batches are never compared.
    public record Batch(CapturedWrite write, long[] counts) {}
}
