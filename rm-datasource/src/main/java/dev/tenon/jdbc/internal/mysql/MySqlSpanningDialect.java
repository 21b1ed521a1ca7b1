package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB commit before DDL and most administrative statements, and let a procedure commit. */
public record MySqlSpanningDialect(UndoDialect undo) implements SpanningDialect {
    private static final int INCOMPLETE_ROLLBACK = 1196;
    private static final int NO_SUCH_SAVEPOINT = 1305;
    private static final int XAER_OUTSIDE = 1400;

    private static final Set<String> NEVER_COMMIT = Set.of(
            "SELECT",
            "WITH",
            "VALUES",
            "TABLE",
            "(",
            "INSERT",
            "REPLACE",
            "UPDATE",
            "DELETE",
            "CALL",
            "{",
            "DO",
            "EXPLAIN",
            "DESCRIBE",
            "DESC",
            "PREPARE",
            "EXECUTE",
            "DEALLOCATE",
            "GET",
            "SIGNAL");

    /** Reserved words, which cannot be names. */
    private static final Set<String> ALWAYS_COMMIT = Set.of("ALTER", "RENAME", "GRANT", "REVOKE", "OPTIMIZE", "UNLOCK");

    @Override
    public boolean mayCommit(TokenSpan statement) {
        boolean isSafe = NEVER_COMMIT.contains(statement.word(statement.from()))
                || statement.startsWith("LOAD", "DATA")
                || statement.startsWith("LOAD", "XML")
                || isTemporary(statement, statement.from());
        // A server that skips the comment takes a later word for the verb.
        return !isSafe || (statement.source().hasExecutableComment() && bodyMayCommit(statement));
    }

    @Override
    public boolean bodyMayCommit(TokenSpan body) {
        return IntStream.range(body.from(), body.to()).anyMatch(i -> commits(body, i));
    }

    private static boolean commits(TokenSpan body, int at) {
        String next = body.word(at + 1);
        boolean endsStatement =
                at + 1 == body.to() || Set.of(";", "AND", "NO", "RELEASE").contains(next);
        return switch (body.word(at)) {
            case "COMMIT", "ROLLBACK" ->
                isStatementStart(body, at) && (endsStatement || (next.equals("WORK") && !body.is(at + 2, "TO")));
            case "START" -> next.equals("TRANSACTION");
            case "CREATE", "DROP" -> !isTemporary(body, at) && !next.equals("PREPARE") && !body.is(at - 1, "SHOW");
            case "TRUNCATE", "FLUSH", "XA" ->
                isStatementStart(body, at) && body.token(at + 1).isName();
            case "LOCK", "ANALYZE", "CHECK", "REPAIR" -> next.equals("TABLE") || next.equals("TABLES");
            case "AUTOCOMMIT" -> next.equals("=") || next.equals(":=");
            default -> ALWAYS_COMMIT.contains(body.word(at));
        };
    }

    /** These words are not reserved, so they may also be columns. */
    private static boolean isStatementStart(TokenSpan body, int at) {
        return !Set.of(
                        "SELECT", "WHERE", "AND", "OR", "BY", ",", "(", "=", "AS", "FROM", "INTO", "UPDATE", "JOIN",
                        "DECLARE")
                .contains(body.word(at - 1));
    }

    private static boolean isTemporary(TokenSpan span, int at) {
        return (span.is(at, "CREATE") || span.is(at, "DROP"))
                && (span.is(at + 1, "TEMPORARY", "TABLE") || span.is(at + 1, "OR", "REPLACE", "TEMPORARY", "TABLE"));
    }

    /** The body that the information schema lists has lost the escapes in its strings. */
    @Override
    public List<Catalogue.Routine> procedures(SqlRunner runner, QualifiedName name) throws SQLException {
        String schema =
                name.schema().isEmpty() ? undo.catalogue().session(runner).schema() : name.schema();
        Sql listed = Sql.of(
                "SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ? AND ROUTINE_NAME = ?"
                        + " AND ROUTINE_TYPE = 'PROCEDURE' AND ROUTINE_DEFINITION IS NOT NULL LIMIT 1",
                schema,
                name.name());
        if (runner.catalogue(listed, row -> true).isEmpty()) {
            return List.of(new Catalogue.Routine(schema, null, false));
        }
        Sql show = Sql.of("SHOW CREATE PROCEDURE " + undo.format().quote(new QualifiedName(schema, name.name())));
        return runner.catalogue(show, row -> {
            String text = SqlRunner.text(row, 3);
            String body = text.startsWith("CREATE ") ? text.substring("CREATE ".length()) : null;
            return new Catalogue.Routine(schema, body, false, MySqlSyntax.of(SqlRunner.text(row, 2)), "");
        });
    }

    @Override
    public boolean proceduresCanCommit() {
        return true;
    }

    @Override
    public boolean isTransactional(TableDefinition table) {
        return !table.obstacle().startsWith(MySqlCatalogue.OTHER_ENGINE);
    }

    /** An XA transaction that is never prepared, so it needs no right and leaves nothing to recover. */
    @Override
    public @Nullable CommitBan banCommits(SqlRunner runner, long id) throws SQLException {
        String name = "'tenon-spanning-" + HexFormat.of().toHexDigits(id) + "'";
        if (!runner.tryUpdate(Sql.of("XA START " + name), e -> e.getErrorCode() == XAER_OUTSIDE)) {
            return null;
        }
        return new CommitBan() {
            @Override
            public void commit() throws SQLException {
                runner.update("XA END " + name);
                runner.update("XA COMMIT " + name + " ONE PHASE");
            }

            /** After a deadlock it has ended by itself, and after a failed commit it may be gone. */
            @Override
            public @Nullable SQLWarning rollBack() throws SQLException {
                runner.tryUpdate(
                        Sql.of("XA END " + name),
                        e -> String.valueOf(e.getSQLState()).startsWith("XA"));
                return runner.warningsOf(Sql.of("XA ROLLBACK " + name));
            }
        };
    }

    @Override
    public Probe probe(SqlRunner runner, long id) throws SQLException {
        runner.update("SAVEPOINT tenon_spanning");
        return () -> runner.tryUpdate(
                Sql.of("RELEASE SAVEPOINT tenon_spanning"), e -> e.getErrorCode() == NO_SUCH_SAVEPOINT);
    }

    @Override
    public @Nullable SQLWarning rollBackForWarnings(SqlRunner runner) throws SQLException {
        return runner.warningsOf(Sql.of("ROLLBACK"));
    }

    @Override
    public boolean keptChanges(@Nullable SQLWarning warnings) {
        return warnings != null
                && (warnings.getErrorCode() == INCOMPLETE_ROLLBACK || keptChanges(warnings.getNextWarning()));
    }
}
