package dev.tenon.jdbc.internal.undo.spanning;

import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What could end one database's transaction early, or outlive its rollback. Thread-safe. */
public interface SpanningDialect {
    /** Tells whether the transaction in which it was made is still open. It may be asked once. */
    interface Probe {
        boolean isSameTransaction() throws SQLException;
    }

    /** Ends a transaction in which the server refuses every other commit. */
    interface CommitBan {
        void commit() throws SQLException;

        @Nullable
        SQLWarning rollBack() throws SQLException;
    }

    /** For one statement that the undo log does not understand, other than transaction control. */
    boolean mayCommit(TokenSpan statement);

    /** For the body of a procedure. */
    default boolean bodyMayCommit(TokenSpan body) {
        return false;
    }

    /** The procedures of this name. One with no body stands for any that cannot be read. */
    List<Catalogue.Routine> procedures(SqlRunner runner, QualifiedName name) throws SQLException;

    /** Whether the server lets a procedure or dynamic SQL end the transaction that runs it. */
    boolean proceduresCanCommit();

    /** The same for functions and triggers. */
    default boolean functionsCanCommit() {
        return false;
    }

    default boolean isTransactional(TableDefinition table) {
        return true;
    }

    /** Null if the server has no such means, or the transaction has begun. */
    default @Nullable CommitBan banCommits(SqlRunner runner, long id) throws SQLException {
        return null;
    }

    /**
     * Marks the open transaction, so that its end can be noticed.
     *
     * @param id one that no row of the undo log has
     */
    default Probe probe(SqlRunner runner, long id) throws SQLException {
        return () -> true;
    }

    /**
     * Whether a failure has left nothing of some plain writes. One that a driver raises by itself has no code, and may
     * come after the server has run them, as when a result was not expected.
     *
     * @param isSimple whether it is one statement that runs no stored code
     */
    default boolean tookBack(SqlRunner runner, SQLException failure, boolean isSimple) {
        return isSimple && failure.getErrorCode() > 0;
    }

    /** Rolls back, if this database would then warn of changes that stay. */
    default @Nullable SQLWarning rollBackForWarnings(SqlRunner runner) throws SQLException {
        return null;
    }

    /** Whether a rollback that gave these warnings has left changes behind. */
    default boolean keptChanges(@Nullable SQLWarning warnings) {
        return false;
    }

    /** Runs the checks and triggers that would otherwise wait for the commit. */
    default void runDeferredWork(SqlRunner runner) throws SQLException {}
}
