package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;

/** How many rows, and how many bytes of their images, one branch may hold, and how many it holds already. */
public record BranchLimits(int maxRows, long maxBytes, long usedRows, long usedBytes) {
    public long rowsLeft() {
        return maxRows - usedRows;
    }

    /** Refuses a statement that would add this much. */
    public void check(Table table, long rows, long bytes) throws StatementRefusedException {
        if (rows > rowsLeft()) {
            throw refusal(table, "change more than " + maxRows + " rows", "maxRowsPerBranch");
        }
        if (bytes > maxBytes - usedBytes) {
            throw refusal(table, "need more than " + maxBytes + " bytes of row images", "maxBytesPerBranch");
        }
    }

    private static StatementRefusedException refusal(Table table, String excess, String setting) {
        return table.writeRefused(
                "its local transaction would " + excess + ", which is the limit",
                "Split the work into several local transactions, or raise " + setting + ".");
    }
}
