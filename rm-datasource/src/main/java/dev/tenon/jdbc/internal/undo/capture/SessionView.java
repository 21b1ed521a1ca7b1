package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** One borrowed connection's view of its database. */
public final class SessionView {
    private final DatabaseModel database;
    private final SqlRunner runner;
    private final CommittedReader committed;
    private final SqlRunner.@Nullable Detour detour;
    private @Nullable SessionSettings state;
    private boolean wasChanged;

    public SessionView(
            DatabaseModel database, Connection connection, CommittedReader committed, SqlRunner.Detour detour) {
        this.committed = committed;
        this.database = database;
        this.detour = database.dialect().catalogueStartsSnapshot() ? detour : null;
        runner = new SqlRunner(connection, statement -> {}, this.detour);
    }

    SqlRunner.@Nullable Detour detour() {
        return detour;
    }

    public DatabaseModel database() {
        return database;
    }

    public CommittedReader committed() {
        return committed;
    }

    public Connection connection() {
        return runner.connection();
    }

    /** The statement's plan, unless it must be refused for what its text or its functions may do. */
    public Plan plan(String sql, boolean prepared) throws SQLException {
        Plan plan = analyze(sql, prepared);
        if (plan instanceof Plan.Refused refused) {
            throw refused.refusal();
        }
        check(plan.mentions());
        return plan;
    }

    /** The plan by the rules last known, for a statement that has run already. It asks the database nothing. */
    public Plan classify(String sql, boolean prepared) {
        return database.plan(sql, prepared, (state == null ? database.usualSession() : state).syntax());
    }

    /** The application may have changed the schema in use, or how text is read. */
    public void changed() {
        database.expectVariedSessions();
        state = null;
        wasChanged = true;
    }

    /** Whether a SET may have run, which could also give a transaction an isolation level that the driver does not report. */
    public boolean wasChanged() {
        return wasChanged;
    }

    /** Whether a change of a setting commits the open transaction. */
    public boolean settingsCommit() {
        return database.usualSession().syntax().has(Syntax.Feature.COMMITTING_SETTINGS);
    }

    /** Whether unquoted names are folded to one letter case, and then compared exactly. */
    public boolean foldsNames() {
        return !database.usualSession().syntax().fold("aA").equals("aA");
    }

    SessionSettings state() throws SQLException {
        if (state == null) {
            state = database.sessionsVary() ? database.dialect().catalogue().session(runner) : database.usualSession();
        }
        return state;
    }

    /** Asks again, in case something changed the session behind the proxy. Returns whether it had. */
    boolean refresh() throws SQLException {
        SessionSettings known = state();
        state = database.dialect().catalogue().session(runner);
        if (!state.equals(known)) {
            database.expectVariedSessions();
            return true;
        }
        return false;
    }

    void check(ReferencedNames mentions) throws SQLException {
        if (!mentions.isEmpty()) {
            database.routines().check(runner, state(), mentions);
        }
    }

    private Plan analyze(String sql, boolean prepared) throws SQLException {
        return database.plan(sql, prepared, state().syntax());
    }
}
