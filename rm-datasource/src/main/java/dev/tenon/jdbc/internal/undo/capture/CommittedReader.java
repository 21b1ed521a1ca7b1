package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/** Reads rows as other sessions see them, on another connection. */
public interface CommittedReader {
    /** Whether {@link #readCommitted} would get its connection at once. */
    boolean hasFreeConnection() throws SQLException;

    <T> List<T> readCommitted(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException;
}
