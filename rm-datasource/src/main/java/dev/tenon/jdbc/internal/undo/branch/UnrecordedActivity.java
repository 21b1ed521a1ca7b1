package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;

/** What may have happened on a connection, apart from the recorded changes of its local transaction. */
final class UnrecordedActivity {
    private boolean seen;
    private boolean writes;
    private boolean otherLocks;
    private boolean movedBoundary;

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

    boolean mayHaveWritten() {
        return writes || unwrapped;
    }

    /** Whether rows may be locked that are not among the recorded changes. */
    boolean mayHoldOtherLocks() {
        return otherLocks || unwrapped;
    }

    /** Whether a statement may have begun or ended a transaction, or switched auto-commit, unknown to Tenon. */
    boolean mayHaveMovedBoundary() {
        return movedBoundary;
    }

    void add() {
        seen = true;
    }

    void addOtherLocks() {
        otherLocks = true;
    }

    void addUnplanned(String sql, LeadingKeyword keyword) {
        seen = true;
        writes |= keyword != LeadingKeyword.QUERY;
        otherLocks = true;
        movedBoundary |= keyword.mayControl(sql);
    }

    void unwrapped() {
        unwrapped = true;
    }

    void boundaryChecked() {
        movedBoundary = false;
    }

    /** Forgets what ends with a transaction. */
    void clear() {
        seen = false;
        writes = false;
        otherLocks = false;
    }
}
