package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.read.ReadPlanner;
import dev.tenon.jdbc.internal.schema.TableNames;
import dev.tenon.jdbc.internal.undo.capture.AcceptedSideEffects;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.restore.UndoLog;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDatabase;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.AutoCommit;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.ResourceIdentity;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * What a resource learns from its first connection: the kind of database, and where Tenon's own tables are.
 *
 * @param hasLastingSnapshots whether the pool's isolation level gives a local transaction one snapshot for all its reads
 */
public record InitializedDatabase(
        DatabaseModel model,
        UndoLog undoLog,
        TableNames names,
        ReadPlanner reads,
        SpanningDatabase spanning,
        boolean hasLastingSnapshots) {
    /** Creates Tenon's tables and the identity if they are missing. The connection must have no transaction open. */
    static InitializedDatabase open(Connection connection, String name, AcceptedSideEffects accepted)
            throws SQLException {
        try (AutoCommit restored = AutoCommit.set(connection, true)) {
            Setup setup = new Setup(connection);
            ResourceIdentity stored =
                    ResourceIdentity.claimDatabase(setup.runner, setup.tables, setup.identityTable, name);
            if (!stored.name().equals(name)) {
                throw new SQLException(
                        "Cannot use this database as resource '" + name + "': it is already resource '" + stored.name()
                                + "', and two names would split its locks. Use that name or, if the database is a copy,"
                                + " call TenonDataSource.resetIdentity on it.",
                        "55000");
            }
            TableNames names = new TableNames(
                    ResourceIdentity.UNDO_KIND + stored.id(),
                    setup.tables.schemaPrefix(setup.runner),
                    setup.session.schema());
            DatabaseModel model = new DatabaseModel(setup.dialect, setup.session, accepted);
            SpanningDialect spanning = Dialects.spanning(setup.type, setup.dialect, setup.session.schema());
            return new InitializedDatabase(
                    model,
                    setup.undoLog,
                    names,
                    new ReadPlanner(model, names),
                    new SpanningDatabase(spanning, setup.undoLog),
                    connection.getTransactionIsolation() >= Connection.TRANSACTION_REPEATABLE_READ);
        }
    }

    /** Makes a copy forget which resource it was. The undo records that it carries belong to the original. */
    public static void reset(Connection connection) throws SQLException {
        try (AutoCommit restored = AutoCommit.set(connection, true)) {
            Setup setup = new Setup(connection);
            setup.undoLog.clear(setup.runner);
            ResourceIdentity.forgetDatabase(setup.runner, setup.tables, setup.identityTable);
        }
    }

    /** Detects the database, and sees to it that the undo log exists in the connection's current schema. */
    private static final class Setup {
        final DatabaseType type;
        final SqlRunner runner;
        final TableDialect tables;
        final UndoDialect dialect;
        final SessionSettings session;
        final UndoLog undoLog;
        final String identityTable;

        Setup(Connection connection) throws SQLException {
            type = DatabaseType.of(connection);
            runner = new SqlRunner(connection);
            tables = type.tables();
            dialect = Dialects.undo(type, runner);
            session = dialect.catalogue().session(runner);
            if (session.schema().isEmpty()) {
                throw new SQLException(
                        "The pool's connections have no current database or schema, so Tenon has no place for its"
                                + " undo log. Name one in the URL.",
                        "3D000");
            }
            identityTable = dialect.format().quote(session.schema()) + "." + TableCache.RESOURCE_TABLE;
            undoLog = new UndoLog(dialect, session.schema());
            undoLog.createIfMissing(runner, tables);
        }
    }
}
