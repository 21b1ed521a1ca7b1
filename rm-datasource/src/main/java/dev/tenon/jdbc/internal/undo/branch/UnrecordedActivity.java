package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;

/** What the database may hold for a local transaction, apart from its recorded changes. */
final class UnrecordedActivity {
    private boolean any;
    private boolean unrecordedWrites;
    private boolean otherLocks;

    /** Whether the application has the driver's own object, through which it can work unseen at any time. */
    private boolean exposed;

    /** Whether a rollback would take anything back: a write, a lock, a snapshot or a setting. */
    boolean exist() {
        return any || exposed;
    }

    /** Like {@link #exist}, of what went through Tenon. */
    boolean wereSeen() {
        return any;
    }

    boolean includeUnrecordedWrites() {
        return unrecordedWrites || exposed;
    }

    /** Whether rows may be locked that are not among the recorded changes. */
    boolean includeOtherLocks() {
        return otherLocks || exposed;
    }

    void add() {
        any = true;
    }

    void addOtherLocks() {
        otherLocks = true;
    }

    void addUnwatched(LeadingKeyword keyword) {
        any = true;
        unrecordedWrites |= keyword != LeadingKeyword.QUERY;
        otherLocks = true;
    }

    void expose() {
        exposed = true;
    }

    void clear() {
        any = false;
        unrecordedWrites = false;
        otherLocks = false;
    }
}
