package dev.tenon.spring.internal.hibernate;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ReadSink;
import dev.tenon.client.internal.ScopeObserver;
import dev.tenon.proto.internal.Wire;
import jakarta.persistence.EntityManager;
import jakarta.persistence.OptimisticLockException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaOptimisticLockingFailureException;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Looks after the persistence contexts that outlive a transaction or a lock scope, as open-in-view's does. What they hold
 * at its start is read again inside it, and its rollback takes them back to the database's state.
 */
final class PersistenceContextObserver implements ScopeObserver, TransactionExecutionListener {
    private static final Logger LOG = LoggerFactory.getLogger(PersistenceContextObserver.class);

    private final Client client;
    private final DeferredRereads deferred;

    /** Hibernate's entries for what a commit has shown to hold no undecided value. They need not be read again. */
    private final Set<Object> validated = weakSet();

    /** Sessions that have outlived a participant, and so never hear whether its writes stand. */
    private final Set<Object> undecided = weakSet();

    PersistenceContextObserver(Client client) {
        this.client = client;
        deferred = new DeferredRereads(client);
    }

    @Override
    public Visit entered() {
        return new ContextVisit();
    }

    /** A flush writes every column, so it could bring back a participant's write that has been undone since. */
    @Override
    public void beforeBegin(TransactionExecution transaction) {
        if (!undecided.isEmpty() && client.current() == null && !client.inLockScope()) {
            for (SessionImplementor session : idleSessions()) {
                if (undecided.contains(session)) {
                    reread(new ContextContents(session));
                }
            }
        }
    }

    private void reread(ContextContents contents) {
        try {
            EntityRereader.reread(contents.session(), contents.entitiesNotIn(validated));
        } catch (OptimisticLockException refusal) {
            throw new JpaOptimisticLockingFailureException(refusal);
        }
    }

    private static Set<Object> weakSet() {
        return Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
    }

    /** One that is in a local transaction belongs to work that this scope suspends. */
    private static List<SessionImplementor> idleSessions() {
        List<SessionImplementor> sessions = new ArrayList<>();
        for (Object resource :
                TransactionSynchronizationManager.getResourceMap().values()) {
            EntityManager manager = resource instanceof EntityManagerHolder holder ? managerOf(holder) : null;
            if (manager != null
                    && manager.isOpen()
                    && manager.getDelegate() instanceof SessionImplementor session
                    && !session.isTransactionInProgress()) {
                sessions.add(session);
            }
        }
        return sessions;
    }

    private static @Nullable EntityManager managerOf(EntityManagerHolder holder) {
        try {
            return holder.getEntityManager();
        } catch (IllegalStateException holdsOnlyAStatelessSession) {
            return null;
        }
    }

    private final class ContextVisit implements Visit {
        private final @Nullable Participant participant = client.current();
        private final @Nullable ReadSink reads = client.reads();
        private final boolean inner = client.hasSuspendedTransaction();
        private final List<ContextContents> atStart =
                idleSessions().stream().map(ContextContents::new).toList();
        private boolean repeatable = atStart.stream().noneMatch(ContextContents::hasPendingChanges);

        @Override
        public void start() {
            if (reads == null) {
                return;
            }
            for (ContextContents contents : atStart) {
                if (inner) {
                    // To read what the suspended transaction has written would be a conflict, needed or not.
                    deferred.add(reads, contents.session(), contents.entitiesNotIn(Set.of()));
                } else {
                    reread(contents);
                }
            }
        }

        @Override
        public void end(Ending ending) {
            boolean allRead = reads != null && ending != Ending.UNDECIDED && !deferred.forget(reads);
            for (SessionImplementor session : idleSessions()) {
                ContextContents before = atStart.stream()
                        .filter(contents -> contents.session().equals(session))
                        .findAny()
                        .orElse(null);
                if (ending == Ending.ROLLED_BACK) {
                    rollBack(session, before);
                } else if (ending == Ending.COMMITTED && allRead && !inner) {
                    validated.addAll(new ContextContents(session).entries());
                } else if (ending != Ending.COMMITTED || reads == null) {
                    distrust(new ContextContents(session), before);
                }
                if (ending == Ending.UNDECIDED && participant != null) {
                    undecided.add(session);
                }
            }
        }

        @Override
        public boolean isRepeatable() {
            if (!repeatable) {
                LOG.warn(
                        "A read conflict is not retried: the persistence context had unsaved changes when the"
                                + " transaction began, or its entities could not be reloaded. Retry from where they are loaded.");
            }
            return repeatable;
        }

        private void rollBack(SessionImplementor session, @Nullable ContextContents before) {
            session.clear();
            if (before == null || before.isEmpty()) {
                return;
            }
            try {
                before.revertFields();
                // Until the undo is done, a load would bring back what this transaction wrote.
                repeatable &= isUndone() && before.reattach();
            } catch (RuntimeException e) {
                LOG.warn("Entities could not be reloaded after a global rollback, and are detached.", e);
                session.clear();
                repeatable = false;
            }
        }

        private boolean isUndone() {
            return participant == null || client.status(participant.xid()).getPhaseTwo() == Wire.PhaseTwo.DONE;
        }

        /** After work that may have left undecided values, and that an outer scope may now resume from. */
        private void distrust(ContextContents now, @Nullable ContextContents before) {
            now.entries().forEach(validated::remove);
            ReadSink outer = client.reads();
            if (outer != null) {
                deferred.add(outer, now.session(), now.entitiesNotIn(before == null ? Set.of() : before.entries()));
            }
        }
    }
}
