package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One local transaction, message or action of a global transaction.
 *
 * @param marker whether it stands for the deciding local transaction, of which phase two only deletes a row
 * @param revision how often an operator has acted on it
 * @param resolution the last thing that an operator chose for it
 * @param failures of phase two, under this leader; {@code trouble} is the last one's reason
 */
public record BranchView(
        String id,
        String resource,
        String kind,
        boolean marker,
        TransactionState state,
        String lane,
        Instant registeredAt,
        @Nullable Instant doneAt,
        int revision,
        @Nullable Remedy resolution,
        int failures,
        @Nullable String trouble,
        List<Remedy> actions,
        @Nullable Parking parking) {

    public record Parking(String reason, List<Difference> differences, Map<String, String> details, int bodyBytes) {}

    /** With an empty column, whole rows differ and null is no row. Otherwise null is SQL NULL. */
    public record Difference(
            String table,
            String key,
            String column,
            @Nullable String before,
            @Nullable String expected,
            @Nullable String found) {}

    /** A parked message, whole. */
    public record Export(
            String xid,
            String branch,
            String resource,
            String reason,
            Map<String, String> details,
            String bodyBase64) {}
}
