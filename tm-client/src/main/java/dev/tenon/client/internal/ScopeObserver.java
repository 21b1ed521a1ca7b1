package dev.tenon.client.internal;

/**
 * Follows a thread through transactions, joins, lock scopes and suspensions, for a framework that keeps loaded rows on
 * the thread. A part that is nested in the same transaction is not reported.
 */
public interface ScopeObserver {
    /** What became of the scope's reads and writes. */
    enum Ending {
        COMMITTED,
        /** Also if the commit got no answer, since the caller hears of a failure. */
        ROLLED_BACK,
        /** Someone else decides, or there is nothing to decide. */
        UNDECIDED
    }

    /** One thread's stay in one scope. It is called on that thread only. */
    interface Visit {
        Visit NONE = new Visit() {};

        /** Runs before the work. What it throws counts as the work's failure. */
        default void start() {}

        /** Runs once the thread has left the scope, and before the callbacks. It must not throw. */
        default void end(Ending ending) {}

        /** After a rollback: whether the work would find things as they were, if it ran again. */
        default boolean isRepeatable() {
            return true;
        }
    }

    /** The thread has just entered a scope. */
    Visit entered();
}
