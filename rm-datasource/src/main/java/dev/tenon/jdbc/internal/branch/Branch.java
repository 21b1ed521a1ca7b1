package dev.tenon.jdbc.internal.branch;

import dev.tenon.client.internal.Attempt;
import dev.tenon.client.internal.LockConflict;
import dev.tenon.client.internal.LockOwner;
import dev.tenon.client.internal.LockScope;
import dev.tenon.client.internal.Locks;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.Wait;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.schema.Step;
import dev.tenon.jdbc.internal.undo.Records;
import dev.tenon.jdbc.internal.undo.UndoLog;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One local transaction's dealings with the coordinator: for a global transaction or, with no participant, for a
 * global-lock scope.
 */
final class Branch {
    private static final Duration SCOPE_LIFETIME = Duration.ofMinutes(1);

    private final Resource resource;
    private final @Nullable Participant participant;
    private final Journal journal = new Journal();
    private final List<LockOwner.Grant> grants = new ArrayList<>();
    private final Set<String> reservedPins = new HashSet<>();
    private @Nullable Attempt attempt;
    private @Nullable LockScope scope;
    private long recordId;

    Branch(Resource resource, @Nullable Participant participant) {
        this.resource = resource;
        this.participant = participant;
    }

    Journal journal() {
        return journal;
    }

    /** Whether the calling thread works for the same global transaction, or in a lock scope as before. */
    boolean isCurrent() {
        Participant current = resource.client().current();
        return participant == null
                ? current == null
                : current != null && current.xid().equals(participant.xid());
    }

    /** From here until the branch ends, the global transaction cannot commit. */
    void beforeWrite() throws SQLException {
        if (participant != null && attempt == null) {
            attempt = participant.openLocalTransaction(resource.served());
        }
        resource.secureReserve();
    }

    /** Queues for a row that others have lately wanted too, before the database's lock on it is taken. */
    void reserveIfHot(String pin) {
        Locks row = resource.hotRows().lockOf(pin);
        if (row != null && reservedPins.add(pin)) {
            Duration wait = resource.settings().lockWait();
            // Rows that are held while waiting must be ours, or they could block the undo that is waited for.
            lock(RowLocks.of(journal.effects()), Wait.holdingRows(wait));
            lock(row, Wait.reserving(wait));
        }
    }

    void lock(Locks locks, Wait wait) {
        if (!locks.isEmpty()) {
            resource.waiters()
                    .claim(locks, wait, allowed -> grants.add(owner().lock(resource.served(), locks, allowed)));
        }
    }

    /**
     * Does all that must precede the local commit: stores the undo record, takes the locks, registers.
     *
     * @throws LockConflict if it may not wait, or has waited in vain
     */
    void prepare(Statements statements, boolean mayWait) throws SQLException {
        Locks locks = RowLocks.of(journal.effects());
        List<Step> steps = participant == null ? List.of() : journal.steps();
        recordId = 0;
        try {
            claim(statements, steps, locks, Wait.none());
        } catch (LockConflict conflict) {
            resource.hotRows().note(journal.effects());
            if (!mayWait || conflict.code() == Wire.Failure.Code.DEADLOCK) {
                throw conflict;
            }
            claim(statements, steps, locks, Wait.holdingRows(resource.settings().lockWait()));
        }
    }

    void committed() {
        if (attempt != null) {
            attempt.succeed();
        }
        if (journal.isEmpty()) {
            release();
        } else if (scope != null) {
            scope.close();
        }
    }

    /** The local transaction was rolled back, and the global one may go on without it. */
    void abandon() {
        if (attempt != null) {
            attempt.abandon();
        }
        release();
    }

    /** The global transaction can only roll back. The locks stay with it, as the local commit may have happened. */
    void fail(Throwable cause) {
        if (attempt != null) {
            attempt.fail(cause);
        } else {
            release();
        }
    }

    private void claim(Statements statements, List<Step> steps, Locks locks, Wait wait) throws SQLException {
        if (participant == null || attempt == null || steps.isEmpty()) {
            lock(locks, wait);
            return;
        }
        UndoLog undoLog = resource.home().undoLog();
        long id = resource.client().newId();
        if (recordId == 0) {
            undoLog.insert(statements, participant.xid().toString(), id, Records.encode(steps));
        } else {
            undoLog.renumber(statements, recordId, id);
        }
        recordId = id;
        Attempt registering = attempt;
        resource.waiters().claim(locks, wait, allowed -> registering.register(id, locks, allowed));
    }

    private LockOwner owner() {
        if (participant != null) {
            return participant;
        }
        if (scope == null) {
            scope = resource.client()
                    .newLockScope(resource.settings().lockWait().plus(SCOPE_LIFETIME));
        }
        return scope;
    }

    private void release() {
        if (scope != null) {
            scope.close();
        } else {
            grants.forEach(LockOwner.Grant::release);
        }
        grants.clear();
    }
}
