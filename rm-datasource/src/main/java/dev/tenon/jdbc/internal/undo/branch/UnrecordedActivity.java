package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;

/** What may have happened on a connection, apart from the recorded changes of its local transaction. */
final class UnrecordedActivity {
    private boolean seen;
    private boolean writes;
    private boolean rowLocks;
    private boolean begunOrEnded;

    /** Whether the application has one of the driver's own objects, through which it can work unseen at any time. */
    private boolean unwrapped;

    /** Whether a rollback would take anything back: a write, a lock, a snapshot or a setting. */
    boolean exists() {
        return seen || unwrapped;
    }

    /** Like {@link #exists}, of what went through Tenon. */
    boolean wasSeen() {
        return seen;
    }

    boolean isUnwrapped() {
        return unwrapped;
    }

    boolean mayHaveWritten() {
        return writes || unwrapped;
    }

    /** Whether rows may be locked that are not among the recorded changes. */
    boolean mayHoldRowLocks() {
        return rowLocks || unwrapped;
    }

    /** Whether a statement may have begun or ended a transaction, or switched auto-commit, unknown to Tenon. */
    boolean mayHaveBegunOrEnded() {
        return begunOrEnded;
    }

    void noteWork() {
        seen = true;
    }

    void noteRowLocks() {
        rowLocks = true;
    }

    void noteUnplanned(String sql, LeadingKeyword keyword) {
        seen = true;
        writes |= keyword != LeadingKeyword.QUERY;
        rowLocks = true;
        begunOrEnded |= keyword.mayControl(sql);
    }

    void unwrapped() {
        unwrapped = true;
    }

    void serverWasAsked() {
        begunOrEnded = false;
    }

    /** Forgets what ends with a transaction. */
    void clear() {
        seen = false;
        writes = false;
        rowLocks = false;
    }
}
