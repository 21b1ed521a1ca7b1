package dev.tenon.system.faults;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What the coordinators said over a run. Each question was asked after the one before it had been answered or given up,
 * and an answer that only repeats the one before it is left out.
 *
 * @param readings by transfer, for those whose xid is known
 */
record ClusterHistory(Map<Long, List<Reading>> readings, List<Leader> leaders) {
    enum Answer {
        UNDECIDED,
        /** Undecided, but with the decision in a database's hands. Told apart only after the commit has returned. */
        DELEGATED,
        COMMITTED,
        ROLLED_BACK,
        /** It had expired, after the outcome retention. */
        AGED_OUT,
        /** It had expired before its time. */
        EXPIRED,
        /** The coordinator took the xid for another cluster's. */
        FOREIGN;

        boolean isOpen() {
            return this == UNDECIDED || this == DELEGATED;
        }

        boolean isDecision() {
            return this == COMMITTED || this == ROLLED_BACK;
        }
    }

    /** @param acknowledged whether the application's commit had returned before the question was asked */
    record Reading(Instant time, String coordinator, Answer answer, boolean acknowledged) {
        @Override
        public String toString() {
            return answer + " from " + coordinator + " at " + time;
        }
    }

    /** A coordinator that put a query through the log. */
    record Leader(Instant time, String coordinator, String clusterId, long term) {}
}
