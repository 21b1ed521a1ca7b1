package dev.tenon.jdbc.internal.xa;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.Preparable;
import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import java.sql.SQLException;

/**
 * An XA branch, open on one session from a participant's first statement to its end. The participant's local
 * transactions follow each other inside it, so each sees what the earlier ones wrote and does not wait for their locks.
 */
final class XaBranch implements Preparable {
    private final String resource;
    private final XaId id;
    private final XaDialect dialect;
    private final Participant participant;
    private final XaSession session;
    private volatile boolean aborted;

    XaBranch(String resource, XaId id, XaDialect dialect, Participant participant, XaSession session) {
        this.resource = resource;
        this.id = id;
        this.dialect = dialect;
        this.participant = participant;
        this.session = session;
    }

    XaId id() {
        return id;
    }

    XaDialect dialect() {
        return dialect;
    }

    Participant participant() {
        return participant;
    }

    XaSession session() {
        return session;
    }

    boolean isAborted() {
        return aborted;
    }

    @Override
    public void prepare() throws SQLException {
        session.prepare(this);
    }

    /** Does not wait for a statement that is running: its thread rolls the branch back when it returns. */
    @Override
    public void abort() {
        aborted = true;
        session.dropAbortedBranch();
    }

    @Override
    public String toString() {
        return "the XA branch on '" + resource + "'";
    }
}
