package dev.tenon.client.internal;

/** Something that global locks belong to. They are re-entrant for their owner. */
public interface LockOwner {
    /**
     * Takes, reserves or checks locks, all or none, with no branch.
     *
     * @throws LockConflictException if another owner is in the way
     * @throws dev.tenon.client.TenonException if the coordinator refused or did not answer
     */
    Grant lock(ServedResource resource, LockRequest locks, LockWait wait);

    /** Locks that were granted. They end with their owner unless released before. */
    interface Grant {
        /** Gives them up, without waiting. Only for locks that no write stands behind. */
        void release();
    }
}
