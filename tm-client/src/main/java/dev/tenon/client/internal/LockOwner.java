package dev.tenon.client.internal;

/** Something that global locks belong to. They are re-entrant for their owner. */
public interface LockOwner {
    /**
     * Takes, reserves or checks locks, all or none, with no branch. If the coordinator refuses for another reason than
     * a conflict, or does not answer, it throws a {@code TenonException}.
     *
     * @throws LockConflictException if another owner is in the way
     */
    Grant lock(ServedResource resource, LockRequest locks, LockWait wait);

    /** Locks that were granted. They end with their owner unless released before. */
    interface Grant {
        /** Gives them up, without waiting. Only for locks that no write stands behind. */
        void release();
    }
}
