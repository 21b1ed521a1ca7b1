package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;

/**
 * Keeps a snapshot that lasts for a whole local transaction from starting while commits are held in its database. A later
 * statement could wait for their rows, but would still not see them. It serves one borrowed connection.
 */
final class SnapshotWait {
    private final UndoResource resource;
    private final LocalTransaction transaction;

    /** Whether the application has asked for such snapshots, whatever the pool's level is. */
    private boolean choseLastingSnapshots;

    /** The {@code endings} of the transaction that is known to have its snapshot. */
    private int endingsAtSnapshot = -1;

    /** Whether some commits were still held when the wait ended. */
    private boolean missedAny;

    private int endingsAtStatement;

    SnapshotWait(UndoResource resource, LocalTransaction transaction) {
        this.resource = resource;
        this.transaction = transaction;
    }

    void isolationChosen(int level) {
        choseLastingSnapshots |= level >= Connection.TRANSACTION_REPEATABLE_READ;
    }

    /** For a statement that may set an isolation level. */
    void noteIsolation(String sql) {
        String text = sql.toUpperCase(Locale.ROOT);
        choseLastingSnapshots |= text.contains("REPEATABLE") || text.contains("SERIALIZABLE");
    }

    /** Call it before any SQL is sent for the statement, since Tenon's own may start the snapshot too. */
    void beforeStatement(SessionView view, String sql, boolean prepared) throws SQLException {
        if (endingsAtStatement != transaction.wholeEndings()) {
            endingsAtStatement = transaction.wholeEndings();
            missedAny = false;
        }
        if (resource.client().holds().isEmpty() || endingsAtSnapshot == transaction.endings() || !snapshotsLast()) {
            return;
        }
        if (asksForSnapshot(sql)) {
            awaitHeld();
        } else if (transaction.isOpen()) {
            Plan plan = view.planByKnownSyntax(sql, prepared);
            boolean lockingSuffices = view.database().dialect().lockingStartsSnapshot();
            boolean onlyLocks = plan instanceof Plan.Captured captured && !hasSubquery(captured) && !lockingSuffices;
            if (!(plan instanceof Plan.Control) && !onlyLocks) {
                awaitHeld();
                boolean readsTable = plan instanceof Plan.Read
                        && !plan.referencedNames().relations().isEmpty();
                if (readsTable || (plan instanceof Plan.Captured && lockingSuffices)) {
                    endingsAtSnapshot = transaction.endings();
                }
            }
        }
    }

    /** Announces its queries, and fails it if its snapshot may lack a commit that had returned by then. */
    void announce(StatementReads reads) throws SQLException {
        transaction.snapshot().announce(reads, snapshotsLast(), /* awaitedOwn= */ !missedAny);
    }

    private boolean snapshotsLast() throws SQLException {
        return choseLastingSnapshots || resource.database().hasLastingSnapshots();
    }

    private void awaitHeld() throws SQLException {
        HeldLocalCommit.releaseIfOn(resource.client().current(), resource.name());
        missedAny |= !resource.heldRows().awaitAll();
    }

    private static boolean hasSubquery(Plan.Captured plan) {
        return plan.all().after(plan.all().from() + 1).hasSubquery();
    }

    /** As START TRANSACTION WITH CONSISTENT SNAPSHOT does. */
    private static boolean asksForSnapshot(String sql) {
        return LeadingKeyword.of(sql, Dialects.SETTING_WORDS) == LeadingKeyword.OTHER
                && sql.toUpperCase(Locale.ROOT).contains("SNAPSHOT");
    }
}
