package dev.tenon.client;

import dev.tenon.proto.internal.Wire;
import java.util.Locale;

/** Where a global transaction stood when the coordinator was asked. */
public final class Status {
    public enum Decision {
        UNDECIDED,
        COMMITTED,
        ROLLED_BACK,
        /** The outcome is no longer kept. It may have been either. */
        EXPIRED
    }

    public enum PhaseTwo {
        /** Not finished, or not begun because there is no decision yet. */
        PENDING,
        DONE,
        /** A branch waits for an operator. */
        PARKED
    }

    private final Decision decision;
    private final PhaseTwo phaseTwo;
    private final String reason;

    Status(Wire.Verdict verdict) {
        decision = Decision.valueOf(verdict.getDecision().name());
        phaseTwo = PhaseTwo.valueOf(verdict.getPhaseTwo().name());
        reason = verdict.getReason();
    }

    public Decision decision() {
        return decision;
    }

    public PhaseTwo phaseTwo() {
        return phaseTwo;
    }

    /** Why it rolled back, in words for people; empty otherwise. */
    public String reason() {
        return reason;
    }

    @Override
    public String toString() {
        return (decision + ", phase two " + phaseTwo).toLowerCase(Locale.ROOT).replace('_', ' ')
                + (reason.isEmpty() ? "" : " (" + reason + ")");
    }
}
