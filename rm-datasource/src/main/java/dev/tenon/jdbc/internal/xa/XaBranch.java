package dev.tenon.jdbc.internal.xa;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.Preparable;
import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * An XA branch, open on one session from a participant's first statement to its end. The participant's local
 * transactions follow each other inside it, so each sees what the earlier ones wrote and does not wait for their locks.
 */
record XaBranch(
        String resource, XaId id, XaDialect dialect, Participant participant, XaSession session, AtomicBoolean aborted)
        implements Preparable {
    boolean isAborted() {
        return aborted.get();
    }

    @Override
    public void prepare() throws SQLException {
        session.prepare(this);
    }

    /** Does not wait for a statement that is running: its thread rolls the branch back when it returns. */
    @Override
    public void abort() {
        aborted.set(true);
        session.dropAbortedBranch();
    }

    @Override
    public String toString() {
        return "the XA branch on '" + resource + "'";
    }
}
