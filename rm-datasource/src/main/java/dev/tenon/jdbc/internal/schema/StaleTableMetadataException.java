package dev.tenon.jdbc.internal.schema;

import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;

/** A table is not as it was described. The statement is tried again with a fresh description. */
public final class StaleTableMetadataException extends SQLTransactionRollbackException {
    public StaleTableMetadataException(Table table) {
        super(
                "The table " + table + " was altered while the statement ran. Nothing was changed. Run it again.",
                "40001");
    }

    /** Whether an old description could be the cause: a column that has gone gives a syntax error. */
    public static boolean mayExplain(SQLException failure) {
        return failure instanceof StaleTableMetadataException
                || String.valueOf(failure.getSQLState()).startsWith("42");
    }
}
