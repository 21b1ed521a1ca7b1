package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows that an insert will offer, made known before it runs. MySQL has no RETURNING to tell them afterwards. */
interface RowSource extends AutoCloseable {
    /** The key values of each row. A number that the server will pick is NULL. */
    List<RowImage> candidates() throws SQLException;

    /** The statement to run. It differs from the user's only where a key would otherwise be left to chance. */
    Sql statement() throws SQLException;

    /** Those raised by the parts of the statement that ran early. */
    @Nullable
    SQLWarning warnings();

    /** Whether the statement, which has run, was offered the rows that were foreseen. */
    boolean isUnchanged() throws SQLException;

    @Override
    void close() throws SQLException;
}
