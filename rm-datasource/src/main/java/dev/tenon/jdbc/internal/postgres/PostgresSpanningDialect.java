package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/** Inside a transaction block, PostgreSQL itself refuses whatever would commit, also in a procedure. */
public record PostgresSpanningDialect() implements SpanningDialect {
    private static final String ABORTED = "25P02";
    private static final String PROCEDURES = """
            SELECT CASE WHEN l.lanname IN ('sql', 'plpgsql') THEN coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) END
            FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
            WHERE p.prokind = 'p' AND p.proname = CAST(? AS name) AND CAST(? AS text) IN ('', n.nspname)""";

    @Override
    public boolean mayCommit(TokenSpan statement) {
        return false;
    }

    @Override
    public List<Catalogue.Routine> procedures(SqlRunner runner, QualifiedName name) throws SQLException {
        List<Catalogue.Routine> found = runner.list(
                Sql.of(PROCEDURES, name.name(), name.schema()),
                row -> new Catalogue.Routine("", row.getString(1), false));
        // The same string may create it.
        return found.isEmpty() ? List.of(new Catalogue.Routine("", null, false)) : found;
    }

    @Override
    public boolean proceduresCanCommit() {
        return false;
    }

    /** Each of the server's errors aborts the transaction, which can then go on only from an earlier savepoint. */
    @Override
    public boolean tookBack(SqlRunner runner, SQLException failure, boolean isSimple) {
        if (isSimple && String.valueOf(failure.getSQLState()).startsWith("23")) {
            return true;
        }
        try {
            return runner.one(Sql.of("SELECT 1"), row -> false);
        } catch (SQLException e) {
            return ABORTED.equals(e.getSQLState());
        }
    }

    @Override
    public void runDeferredWork(SqlRunner runner) throws SQLException {
        runner.update("SET CONSTRAINTS ALL IMMEDIATE");
    }
}
