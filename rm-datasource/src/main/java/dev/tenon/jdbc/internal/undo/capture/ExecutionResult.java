package dev.tenon.jdbc.internal.undo.capture;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What came of one statement or batch.
 *
 * @param results a statement's one result; of a batch, those that have rows or keys to read, and the last
 * @param counts a batch's update counts
 * @param failure that of a batch's first entry that failed, if the others took effect
 * @param rowsRead the keys of the rows that a locking read returned, by their tables' lock names
 */
@SuppressWarnings("ArrayRecordComponent") // JDBC hands counts over as an array, and results are never compared.
public record ExecutionResult(
        List<StatementResult> results,
        long[] counts,
        @Nullable SQLException failure,
        Map<String, Set<String>> rowsRead) {
    private static final long[] NO_COUNTS = {};

    public static ExecutionResult ofStatement(StatementResult result, Map<String, Set<String>> rowsRead) {
        return new ExecutionResult(List.of(result), NO_COUNTS, null, rowsRead);
    }

    public static ExecutionResult ofBatch(
            List<StatementResult> results, long[] counts, @Nullable SQLException failure) {
        return new ExecutionResult(results, counts, failure, Map.of());
    }

    public void close() throws SQLException {
        for (StatementResult result : results) {
            result.close();
        }
    }
}
