package dev.tenon.jdbc.internal.undo.capture;

import java.sql.SQLException;

/** Opens the local transaction of a statement in auto-commit. That is put off, as a script can save the round trip. */
public interface TransactionOpener {
    /** Opens it, unless it is open. */
    void open() throws SQLException;

    /** Returns false if it is open. Otherwise it counts as open from now on, and the caller's next SQL must open it. */
    boolean mustOpenInSql();
}
