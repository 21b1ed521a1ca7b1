package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/** What a statement's capture needs of the local transaction around it. */
public interface LocalTransactionContext {
    BranchLimits limits();

    /** Whether nothing is lost if the whole local transaction is rolled back. */
    boolean isFresh();

    /** Whether the local transaction ends with this statement or batch. */
    boolean isAutoCommit();

    /** Opens the local transaction, unless it is open. Each statement of an {@link Execution} is preceded by this. */
    void begin() throws SQLException;

    /** Returns true if the local transaction is not open yet. The caller's next statement must then start it. */
    boolean beginInSql();

    /** Whether it may hold writes that were made before it joined the global transaction. */
    boolean hasUnrecordedWrites();

    /** What its earlier statements did, oldest first. It grows at its end, or is replaced by another list. */
    List<RowChange> earlierChanges();

    /** Is told, before any row is locked, that the statement names one row by its key. */
    void beforeKeyedWrite(String pin) throws SQLException;

    /** Rolls the whole local transaction back. Unless it was fresh, the global transaction can only roll back. */
    void discard(SQLException cause);

    /** Whether {@link #readCommitted} would get its connection at once. */
    boolean canReadCommitted() throws SQLException;

    /** Reads rows as other sessions see them, on another connection. */
    <T> List<T> readCommitted(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException;
}
