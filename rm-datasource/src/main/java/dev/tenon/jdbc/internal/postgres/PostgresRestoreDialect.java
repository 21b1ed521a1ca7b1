package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/** The undo log and phase two on PostgreSQL. */
final class PostgresRestoreDialect implements RestoreDialect {
    /** The settings that decide how an image is read back. Being local, they end with the transaction. */
    private static final String BEGIN = String.join(
            "; ",
            "SET LOCAL lock_timeout = '2s'",
            "SET LOCAL array_nulls = on",
            "SET LOCAL xmloption = content",
            "SET LOCAL lc_monetary = 'C'",
            "SET CONSTRAINTS ALL DEFERRED");

    @Override
    public void insertUnlessPresent(SqlRunner runner, String into, List<Sql> rows) throws SQLException {
        runner.update(Sql.of(into).add(Sql.join(", ", rows)).add(" ON CONFLICT DO NOTHING"));
    }

    @Override
    public boolean deleteRecords(SqlRunner runner, String table, String filter, int branches) throws SQLException {
        Sql delete = Sql.of("WITH gone AS (DELETE FROM " + table + " WHERE " + filter
                + " RETURNING part) SELECT count(*) FROM gone WHERE part = 0");
        return runner.one(delete, row -> row.getInt(1)) == branches;
    }

    @Override
    public String prepareSession(SqlRunner runner) {
        return "";
    }

    @Override
    public String isolatingSql() {
        return "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";
    }

    /** Partitions share addresses, so the condition is checked again. Equal rows lie in one partition. */
    @Override
    public int deleteSome(SqlRunner runner, RowFormat format, Table table, Sql condition, int rows)
            throws SQLException {
        return runner.update(Sql.of("DELETE FROM " + table.sql() + " WHERE ctid = ANY (ARRAY(SELECT ctid FROM "
                        + table.sql() + " WHERE ")
                .add(condition)
                .add(format.limit(rows) + " FOR UPDATE)) AND ")
                .add(condition));
    }

    @Override
    public void prepareTransaction(SqlRunner runner) throws SQLException {
        runner.update(BEGIN);
    }

    @Override
    public boolean triggersCanSkipRows() {
        return true;
    }

    /** Class P0 has the errors of PL/pgSQL, such as a trigger's RAISE. */
    @Override
    public boolean isPermanent(SQLException failure) {
        return String.valueOf(failure.getSQLState()).startsWith("P0");
    }
}
