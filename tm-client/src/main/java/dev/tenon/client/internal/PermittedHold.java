package dev.tenon.client.internal;

import java.util.List;

/** One held commit's use of the permits for its tables. Only {@link #isRecalled} is thread-safe. */
public final class PermittedHold {
    private final List<HoldPermit> permits;
    private int committing;
    private boolean blocked;
    private boolean ended;

    /** @param permits whose holds have begun */
    PermittedHold(List<HoldPermit> permits) {
        this.permits = permits;
    }

    /** Whether a query is waiting for it to end. */
    public boolean isRecalled() {
        return !permits.stream().allMatch(HoldPermit::isValid);
    }

    /** It has to wait for a global lock, or for an earlier commit that does. */
    public void noteBlocked() {
        if (!blocked && !ended) {
            blocked = true;
            permits.forEach(HoldPermit::noteBlocked);
        }
    }

    /** Call it just before the commit in the database. False if a query may have missed its rows. */
    public boolean beginCommit() {
        while (committing < permits.size() && permits.get(committing).beginCommit()) {
            committing++;
        }
        return committing == permits.size();
    }

    public void end() {
        for (int i = 0; i < permits.size() && !ended; i++) {
            permits.get(i).endHold(blocked, i < committing);
        }
        ended = true;
    }
}
