package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * H2 commits before DDL, and a function in Java can commit through the connection that it is given.
 *
 * @param undoTable the undo log's qualified name
 */
public record H2SpanningDialect(String undoTable) implements SpanningDialect {
    private static final Set<String> NEVER_COMMIT = Set.of(
            "SELECT", "WITH", "VALUES", "TABLE", "(", "INSERT", "REPLACE", "MERGE", "UPDATE", "DELETE", "CALL", "{",
            "EXPLAIN");

    @Override
    public boolean mayCommit(TokenSpan statement) {
        return !NEVER_COMMIT.contains(statement.word(statement.from())) || statement.hasAnyWord("CREATE");
    }

    /** CALL evaluates an expression, whose functions are looked up as any others. */
    @Override
    public List<Catalogue.Routine> procedures(SqlRunner runner, QualifiedName name) {
        return List.of();
    }

    @Override
    public boolean proceduresCanCommit() {
        return true;
    }

    @Override
    public boolean functionsCanCommit() {
        return true;
    }

    /** A transaction has an id only once it has changed a row. */
    @Override
    public Probe probe(SqlRunner runner, long id) throws SQLException {
        if (transactionId(runner).isEmpty()) {
            runner.update(
                    Sql.of("INSERT INTO " + undoTable + " (branch_id, part, xid, record) VALUES (?, 0, '', X'')", id));
            runner.update(Sql.of("DELETE FROM " + undoTable + " WHERE branch_id = ?", id));
        }
        String before = transactionId(runner);
        return () -> transactionId(runner).equals(before);
    }

    private static String transactionId(SqlRunner runner) throws SQLException {
        return runner.one(Sql.of("SELECT TRANSACTION_ID()"), row -> SqlRunner.text(row, 1));
    }
}
