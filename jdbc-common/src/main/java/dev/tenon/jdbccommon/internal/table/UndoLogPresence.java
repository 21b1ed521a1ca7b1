package dev.tenon.jdbccommon.internal.table;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tells an XA or TCC resource whether an undo-log resource writes its schema, whose writes it could read before they
 * are undone. "No" is a lease: the first undo-log resource of a schema waits it out before it writes. Thread-safe.
 */
public final class UndoLogPresence {
    private static final Duration LEASE = Duration.ofMillis(500);

    private final TableDialect dialect;
    private final String schema;
    private volatile @Nullable String identity;
    private volatile boolean settled;
    private volatile long lookedAt;

    /** Call it once the reader's own table of {@link ResourceIdentity identities} exists, in auto-commit. */
    public UndoLogPresence(SqlRunner runner, TableDialect dialect) throws SQLException {
        this.dialect = dialect;
        schema = dialect.schemaPrefix(runner)
                + runner.one(Sql.of("SELECT " + dialect.currentSchema()), row -> row.getString(1));
        look(runner);
        if (!isFound() && dialect.hidesTable(runner, ResourceIdentity.UNDO_TABLE)) {
            identity = "";
            settled = true;
        }
    }

    /** Call it between the creation of the undo-log resource's table and the first row in it. */
    static void outwaitLeases(SqlRunner runner, TableDialect dialect) throws SQLException {
        if (dialect.hasTable(runner, ResourceIdentity.XA_TABLE)
                || dialect.hasTable(runner, ResourceIdentity.TCC_TABLE)) {
            try {
                Thread.sleep(LEASE.toMillis());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new SQLException("The thread was interrupted while it set the database up.", "57014", e);
            }
        }
    }

    /** As the coordinator knows it. */
    public String schema() {
        return schema;
    }

    /** Whether an undo-log resource has been seen, or could not be. */
    public boolean isFound() {
        return identity != null;
    }

    /** Whether it is certain that no undo-log resource has written here until now. */
    public boolean isRuledOut() {
        return System.nanoTime() - lookedAt < LEASE.toNanos() && !isFound();
    }

    /** The undo-log resource's identity; empty if it is not known. */
    public String identity() {
        return Objects.requireNonNullElse(identity, "");
    }

    /** Whether it is time to {@link #look} again, ahead of the lease's end. */
    public boolean isDue() {
        return !settled && System.nanoTime() - lookedAt > LEASE.toNanos() / 2;
    }

    /** The connection must be on the resource's own schema, and in no transaction that matters. */
    public void look(SqlRunner runner) throws SQLException {
        long start = System.nanoTime();
        if (dialect.hasTable(runner, ResourceIdentity.UNDO_TABLE)) {
            identity = storedIdentity(runner);
        }
        lookedAt = start;
    }

    private String storedIdentity(SqlRunner runner) {
        try {
            List<String> ids = runner.list(
                    Sql.of("SELECT resource_id FROM " + ResourceIdentity.UNDO_TABLE), row -> row.getString(1));
            settled = !ids.isEmpty();
            return ids.isEmpty() ? "" : ResourceIdentity.UNDO_KIND + ids.get(0);
        } catch (SQLException noRight) {
            settled = true;
            return "";
        }
    }
}
