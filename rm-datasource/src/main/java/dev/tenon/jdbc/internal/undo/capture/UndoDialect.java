package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One kind of database. An instance serves one resource and is thread-safe. */
public interface UndoDialect {
    Catalogue catalogue();

    RowFormat format();

    RestoreDialect restore();

    /** Runs and captures an INSERT or one of its relatives. */
    CapturedWrite insert(CaptureAttempt attempt, Plan.Insert plan) throws SQLException;

    /**
     * Runs and captures all entries of a prepared batch, if this database has a shorter way than one by one.
     *
     * @return null if it has none, and wrote nothing
     */
    default CapturedWrite.@Nullable Batch insertBatch(
            CaptureAttempt attempt, Plan.Insert plan, List<StatementRequest> entries) throws SQLException {
        return null;
    }

    /**
     * Runs and captures an UPDATE or DELETE that names one row by key, moves no key and starts no cascade, if this
     * database has a shorter way than to read, write and read again.
     *
     * @return null if it has none, and wrote nothing
     */
    default @Nullable CapturedWrite modifyByKey(
            CaptureAttempt attempt, Plan.Modify plan, Table table, @Nullable DerivedImage derived) throws SQLException {
        return null;
    }

    /** Runs and captures a statement that has writes inside WITH. Only a syntax that allows those gives such a plan. */
    default CapturedWrite withWrites(CaptureAttempt attempt, Plan.WithWrites plan) throws SQLException {
        throw new IllegalStateException("This database has no writes inside WITH.");
    }

    /** The built-in functions that its catalogue calls volatile, in upper case. */
    default Set<String> volatileFunctions() {
        return Set.of();
    }

    /** Whether one string may hold several statements. */
    default boolean takesScripts() {
        return true;
    }

    /** Whether the driver gives the results of all the statements in a string, and not only the first one's. */
    default boolean showsAllResults() {
        return true;
    }

    /** Whether a result's Blob or Clob is a handle, through which the stored value can be written. */
    default boolean hasWritableLargeObjects() {
        return false;
    }

    /** Whether a trigger can fire for a statement that finds no row. */
    default boolean hasStatementTriggers() {
        return true;
    }

    /** Whether a write always finds out that a foreign key has been added since its table was described. */
    default boolean noticesNewForeignKeys() {
        return false;
    }

    /** Whether locking a row fails if it has changed since the transaction's first plain query, and not otherwise. */
    default boolean failsBehindSnapshot() {
        return false;
    }

    /** Whether the driver lets a prepared statement run SQL other than its own. */
    default boolean takesSqlWhenPrepared() {
        return false;
    }

    /** Whether the driver keeps the warnings of a batch's last entry. */
    default boolean warnsAfterBatch() {
        return true;
    }

    /** Whether a write or a locking read fixes a transaction's snapshot, as a plain query does. */
    default boolean lockingStartsSnapshot() {
        return true;
    }

    /** Whether a query of the information schema fixes a transaction's snapshot, although its writes do not. */
    default boolean catalogueStartsSnapshot() {
        return false;
    }

    /** Whether an UPDATE's assignment sees the values that the ones before it have set. */
    default boolean assignsInOrder() {
        return false;
    }

    /** Makes the driver agree with the server on auto-commit, if SQL can switch that without its notice. */
    default void correctAutoCommit(SqlRunner runner) throws SQLException {}

    /** Asks the server whether a transaction is open, on a connection that the driver has in auto-commit. */
    boolean isInTransaction(SqlRunner runner) throws SQLException;

    /** Whether the server rolled back the whole local transaction when it raised this error. */
    boolean endedTransaction(SQLException failure);

    /** Whether a locking query may keep a lock on a row that it has only passed over. */
    default boolean locksScannedRows() {
        return false;
    }

    /** The error that the server and its driver raise when NOWAIT meets a locked row. */
    SQLException lockNotAvailable(String message);

    /** Whether a local transaction, and so a batch, can go on after a statement has failed. */
    boolean survivesFailure();

    /** Whether one statement may break a constraint between its rows, if it holds when the statement ends. */
    boolean checksAtStatementEnd();

    /** Whether READ UNCOMMITTED does what it says. */
    default boolean hasReadUncommitted() {
        return true;
    }

    /** Whether a write that gave these warnings stored and compared its values as they were given. */
    default boolean keptValues(@Nullable SQLWarning warnings) {
        return true;
    }
}
