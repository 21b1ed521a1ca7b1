package dev.tenon.jdbc.internal.xa.dialect;

import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/**
 * One database's two-phase commit, in its own SQL. {@code XAResource} would not do: it cannot tell a branch that is
 * gone from one that is about to be prepared.
 *
 * <p>From {@link #start} until the branch is prepared or gone, its session holds a lock named after it. So a branch
 * with no {@link #owningSessions} can no longer become prepared.
 */
public interface XaDialect {
    /** Throws, saying what to change, if the server or the account could not finish every branch. */
    void requireSupport(SqlRunner runner) throws SQLException;

    /** Whether a statement that fails spoils its whole transaction. */
    boolean failureAborts();

    /**
     * The connection is outside auto-commit. An open transaction either becomes the branch, or makes this fail.
     *
     * @param mayAdopt false if one that has written rows must make it fail
     */
    void start(SqlRunner runner, XaId id, Duration timeLeft, boolean mayAdopt) throws SQLException;

    /** Whether {@link #start} failed only because a transaction was open. */
    boolean metOpenTransaction(SQLException failure);

    /** Whether the server would let this SQL end a branch, and so run what follows outside it. */
    default boolean wouldLeaveBranch(String sql) {
        return false;
    }

    /** Leaves the session free for other work. Throws if any of the branch's work was lost. */
    void prepare(SqlRunner runner, XaId id) throws SQLException;

    /** Rolls back an unprepared branch on its own session. */
    void abandon(SqlRunner runner, XaId id) throws SQLException;

    /** The ids of the sessions, one at most, that may yet prepare the branch. */
    List<Long> owningSessions(SqlRunner runner, XaId id) throws SQLException;

    void endSession(SqlRunner runner, long session) throws SQLException;

    /** Commits or rolls back from any session, in auto-commit. Returns normally only if it is no longer prepared. */
    void finish(SqlRunner runner, XaId id, boolean commit) throws SQLException;

    /** The statement of {@link #finish}, which an operator can run too. */
    String finishStatement(XaId id, boolean commit);

    /** The prepared branches of every Tenon resource that the session can see. */
    List<XaId> prepared(SqlRunner runner) throws SQLException;
}
