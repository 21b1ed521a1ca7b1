package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One borrowed connection's view of its database: the session's settings, and what statements mean under them. */
public final class SessionView {
    /** Reads rows as other sessions see them, on another connection. */
    public interface CommittedReader {
        /** Whether {@link #readCommitted} would get its connection at once. */
        boolean hasFreeConnection() throws SQLException;

        /** Whether the pool has a second connection for {@link #readCommitted}. */
        boolean keepsConnection() throws SQLException;

        <T> List<T> readCommitted(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException;
    }

    private final DatabaseModel database;
    private final SqlRunner runner;
    private final CommittedReader otherSessions;
    private final SqlRunner.@Nullable CatalogueReader catalogueReader;
    private @Nullable SessionSettings settings;
    private boolean hasChangedSettings;

    /** A level that was set for one transaction, or is still in force for the open one, does not show in the settings. */
    private boolean choseUncommitted;

    private boolean hasQueried;

    public SessionView(
            DatabaseModel database,
            Connection connection,
            CommittedReader otherSessions,
            SqlRunner.CatalogueReader catalogueReader) {
        this.otherSessions = otherSessions;
        this.database = database;
        this.catalogueReader = database.dialect().catalogueStartsSnapshot() ? catalogueReader : null;
        runner = new SqlRunner(connection, statement -> noteQuery(), this.catalogueReader);
    }

    /** For planning on a connection that is not the application's. It takes the pool's settings for granted. */
    public static SessionView asThePoolGivesIt(
            DatabaseModel database, Connection connection, CommittedReader otherSessions) {
        SessionView view = new SessionView(database, connection, otherSessions, new SqlRunner(connection)::list);
        view.settings = database.poolSettings();
        return view;
    }

    SqlRunner.@Nullable CatalogueReader catalogueReader() {
        return catalogueReader;
    }

    public DatabaseModel database() {
        return database;
    }

    public CommittedReader otherSessions() {
        return otherSessions;
    }

    public Connection connection() {
        return runner.connection();
    }

    /**
     * The statement's plan, unless it must be refused for what its text or its functions may do. A write to a temporary
     * table counts as a read.
     */
    public Plan plan(String sql, boolean prepared) throws SQLException {
        Plan plan = database.plan(sql, prepared, settings().syntax());
        if (plan instanceof Plan.Refused refused) {
            throw refused.refusal();
        }
        requireNoWritingRoutine(plan.referencedNames());
        if (plan instanceof Plan.TemporaryTable temporary) {
            TemporaryTables.requireHarmless(this, temporary);
        } else if (plan instanceof Plan.Write write && TemporaryTables.isTarget(this, write)) {
            return new Plan.Read(plan.referencedNames(), true);
        }
        return plan;
    }

    /** The plan under the settings that were last known. It sends no SQL and refuses nothing. */
    public Plan planByKnownSyntax(String sql, boolean prepared) {
        return database.plan(sql, prepared, lastKnownSettings().syntax());
    }

    public SessionSettings lastKnownSettings() {
        return settings == null ? database.poolSettings() : settings;
    }

    /** For queries of the catalogue. */
    public SqlRunner runner() {
        return runner;
    }

    /** The application may have changed the schema in use, or how text is read. */
    public void settingsChanged() {
        database.expectVariedSessions();
        settings = null;
        hasChangedSettings = true;
    }

    /** Whether a SET may have run, which could also give a transaction an isolation level that the driver does not report. */
    public boolean hasChangedSettings() {
        return hasChangedSettings;
    }

    /** Whether a change of a setting commits the open transaction. */
    public boolean settingsCommit() {
        return database.poolSettings().syntax().has(Syntax.Feature.COMMITTING_SETTINGS);
    }

    /** Whether unquoted names are folded to one letter case, and then compared exactly. */
    public boolean foldsNames() {
        return !database.poolSettings().syntax().fold("aA").equals("aA");
    }

    public boolean mayReadUncommitted() throws SQLException {
        return choseUncommitted || settings().readsUncommitted();
    }

    /**
     * The application is setting an isolation level.
     *
     * @param mayHaveBegun whether a transaction may be open, which keeps its level
     */
    public void isolationChosen(boolean uncommitted, boolean mayHaveBegun) {
        if (database.dialect().hasReadUncommitted()) {
            boolean wasUncommitted = choseUncommitted || lastKnownSettings().readsUncommitted();
            choseUncommitted = uncommitted || (wasUncommitted && mayHaveBegun);
            if (uncommitted || wasUncommitted) {
                settingsChanged();
            }
        }
    }

    /** The application has committed or rolled back. */
    public void transactionEnded() {
        choseUncommitted = false;
        hasQueried = false;
    }

    /** Tenon or the driver is sending SQL of its own, which may start a snapshot. */
    public void noteQuery() {
        hasQueried = true;
    }

    /** Whether that may have happened since the application last ended a transaction. */
    public boolean hasQueried() {
        return hasQueried;
    }

    public SessionSettings settings() throws SQLException {
        if (settings == null) {
            settings =
                    database.sessionsVary() ? database.dialect().catalogue().session(runner) : database.poolSettings();
        }
        return settings;
    }

    /** Asks again, in case something changed the session behind the proxy. Returns whether it had. */
    boolean refresh() throws SQLException {
        SessionSettings known = settings();
        settings = database.dialect().catalogue().session(runner);
        if (!settings.equals(known)) {
            database.expectVariedSessions();
            return true;
        }
        return false;
    }

    /** Whether a view or a stored function keeps part of what these names do out of sight. */
    public boolean reachesStoredCode(ReferencedNames names) throws SQLException {
        return database.routines().anyIsStored(runner, settings(), names);
    }

    void requireNoWritingRoutine(ReferencedNames names) throws SQLException {
        if (!names.isEmpty()) {
            database.routines().check(runner, settings(), names);
        }
    }
}
