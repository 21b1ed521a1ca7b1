package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one resource still stores of a transaction that no coordinator is going to finish.
 *
 * @param cluster the one that the transaction was begun on
 * @param markerIn the resource, this one or another, whose marker proves that the transaction committed
 * @param ageMillis since {@code writtenAt} or, without that, since the transaction's deadline
 * @param rows changed rows, of which {@code changes} may show only the first
 */
public record OrphanView(
        String xid,
        String cluster,
        String resource,
        String kind,
        String decision,
        @Nullable String markerIn,
        @Nullable Instant writtenAt,
        long ageMillis,
        int branches,
        List<String> tables,
        long rows,
        List<Change> changes,
        boolean moreChanges,
        @Nullable String trouble,
        List<String> actions) {

    /** With an empty column, a row was inserted or deleted and null is no row. Otherwise null is SQL NULL. */
    public record Change(
            String table,
            String key,
            String column,
            @Nullable String before,
            @Nullable String after) {}

    /**
     * One page of a search.
     *
     * @param unsearched the resources that could not be asked
     * @param notes sentences on what the list leaves out
     */
    public record Page(
            List<OrphanView> orphans,
            List<String> unsearched,
            List<String> notes,
            @Nullable String next) {}
}
