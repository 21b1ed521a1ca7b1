package dev.tenon.bench.load;

import java.util.Optional;

/** One kind of transaction, run from many threads. */
interface Application {
    /** Runs one transaction. An exception counts as a failure; a rollback on purpose does not. */
    void transact() throws Exception;

    /** How many of the transactions that have returned still wait for phase two, or for their consumer. */
    long unfinished() throws Exception;

    /** What is wrong with the data, once nothing is unfinished. */
    Optional<String> audit() throws Exception;

    /** What it has counted that the scores do not show, over all its turns. Empty if nothing. */
    default String findings() {
        return "";
    }

    /** Whether it records latencies itself, because a transaction ends later than {@link #transact} returns. */
    default boolean timesItself() {
        return false;
    }

    static Optional<String> expect(String what, long expected, long found) {
        return expected == found
                ? Optional.empty()
                : Optional.of("expected " + expected + " " + what + ", found " + found);
    }
}
