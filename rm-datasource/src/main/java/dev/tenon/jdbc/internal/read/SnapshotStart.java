package dev.tenon.jdbc.internal.read;

import dev.tenon.client.internal.Client;

/** A point in the coordinator's history from before the snapshot that a connection's next statement may read. */
public final class SnapshotStart {
    private final Client client;
    private long since;
    private boolean mayHaveSnapshot;

    public SnapshotStart(Client client) {
        this.client = client;
        since = client.history();
    }

    public long since() {
        return since;
    }

    /**
     * Call it before any SQL is sent for a statement, Tenon's own too.
     *
     * @param inTransaction whether the statement may continue a transaction
     * @param mayHaveRunUnseen whether statements may have gone past Tenon
     */
    public void beforeStatement(boolean inTransaction, boolean mayHaveRunUnseen) {
        if (!inTransaction || !(mayHaveSnapshot || mayHaveRunUnseen)) {
            since = client.history();
        }
        mayHaveSnapshot = true;
    }

    public boolean mayExist() {
        return mayHaveSnapshot;
    }

    /** An earlier borrower of the connection has left a transaction open. */
    public void inherit(long earlierSince) {
        since = earlierSince;
        mayHaveSnapshot = true;
    }

    /** No transaction is open at this moment, though the current statement may run again. */
    public void restart() {
        since = client.history();
    }

    public void transactionEnded() {
        restart();
        mayHaveSnapshot = false;
    }
}
