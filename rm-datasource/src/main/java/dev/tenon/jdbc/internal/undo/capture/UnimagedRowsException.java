package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.Table;
import java.sql.SQLTransactionRollbackException;

/** The database changed other rows than were imaged, most likely through a race. The statement is tried again. */
public final class UnimagedRowsException extends SQLTransactionRollbackException {
    public UnimagedRowsException(Table table) {
        super(
                "Cannot undo this write to " + table + ": the rows that it changed could not be found by their keys."
                        + " Nothing was changed. If other sessions write the same keys, run it again; otherwise give"
                        + " each key exactly as the table stores it.",
                "40001");
    }
}
