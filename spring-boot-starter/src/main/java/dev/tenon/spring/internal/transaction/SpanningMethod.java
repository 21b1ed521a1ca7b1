package dev.tenon.spring.internal.transaction;

import dev.tenon.client.Computation;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Propagation;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Spanning;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.spring.internal.FirstFailureGuard;
import java.sql.SQLException;
import java.util.Objects;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.core.PriorityOrdered;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * One try of a method that begins a global transaction, and whose own {@code @Transactional} may span that. The global
 * commit then happens inside Spring's commit of the connection, so that listeners and caches come after the decision.
 */
final class SpanningMethod implements Spanning.Offer {
    private static final Logger LOG = LoggerFactory.getLogger(SpanningMethod.class);
    private static final String ATTRIBUTE = SpanningMethod.class.getName();

    private final Tenon tenon;
    private final Spanning spanning;
    private final TransactionOptions options;
    private final String where;
    private final FirstFailureGuard guard;
    private final Thread owner = Thread.currentThread();

    private Runnable touch = () -> {};
    private boolean committing;
    private @Nullable Object result;
    private @Nullable Throwable failure;
    private ThreadContext.@Nullable Scope outside;
    private @Nullable GlobalTransaction sequel;

    SpanningMethod(Tenon tenon, TransactionOptions options, String where, FirstFailureGuard guard) {
        this.tenon = tenon;
        spanning = Objects.requireNonNull(Client.of(tenon).current()).spanning();
        this.options = options;
        this.where = where;
        this.guard = guard;
    }

    /** The advice that stands right inside {@code @Transactional}. */
    static @Nullable Object insideLocalTransaction(MethodInvocation call) throws Throwable {
        return ((ProxyMethodInvocation) call).getUserAttribute(ATTRIBUTE) instanceof SpanningMethod method
                ? method.offerAndProceed(call)
                : call.proceed();
    }

    /** Once the decision has been asked for, the caller gets only what the method itself returned or threw. */
    @Nullable
    Object call(MethodInvocation call, Computation<@Nullable Object, Throwable> work) throws Throwable {
        ((ProxyMethodInvocation) call).setUserAttribute(ATTRIBUTE, this);
        Throwable thrown = null;
        try {
            Object returned = work.call();
            if (!spanning.isDecided()) {
                return returned;
            }
        } catch (Throwable e) {
            if (!spanning.isDecided()) {
                throw e;
            }
            thrown = e;
        } finally {
            spanning.offer(null);
        }
        endAftermath(Objects.equals(thrown, failure) ? null : thrown);
        if (failure != null) {
            throw failure;
        }
        return result;
    }

    @Override
    public void touchConnection() {
        if (Thread.currentThread().equals(owner)) {
            touch.run();
        }
    }

    @Override
    public boolean isCommitting() {
        return committing && Thread.currentThread().equals(owner);
    }

    @Override
    public void decided() {
        outside = Client.of(tenon).context().enter(null);
    }

    private @Nullable Object offerAndProceed(MethodInvocation call) throws Throwable {
        if (!(TransactionAspectSupport.currentTransactionStatus() instanceof DefaultTransactionStatus status)
                || !status.isNewTransaction()
                || !status.isNewSynchronization()
                || status.isReadOnly()
                || !(status.getTransaction() instanceof JdbcTransactionObjectSupport local)
                || !local.hasConnectionHolder()) {
            return call.proceed();
        }
        touch = () -> touch(local);
        TransactionSynchronizationManager.registerSynchronization(new Completion());
        spanning.offer(this);
        try {
            result = call.proceed();
            failure = guard.failure();
            return result;
        } catch (Throwable e) {
            failure = Objects.requireNonNullElse(guard.failure(), e);
            throw e;
        } finally {
            if (failure != null && options.rollsBackOn(failure)) {
                keepFromDeciding(status, failure);
            }
        }
    }

    /**
     * Spring commits after a checked exception, and the global transaction does not. A local transaction that does not
     * span is left to its own rules.
     */
    private void keepFromDeciding(DefaultTransactionStatus status, Throwable cause) {
        boolean spans = spanning.isAccepted();
        if (!spans && !(cause instanceof RuntimeException || cause instanceof Error)) {
            try {
                // An ORM may not have sent a statement yet.
                status.flush();
                spans = spanning.isAccepted();
            } catch (RuntimeException unflushed) {
                cause.addSuppressed(unflushed);
                spans = true;
            }
        }
        if (spans) {
            status.setRollbackOnly();
        }
        spanning.offer(null);
    }

    private static void touch(JdbcTransactionObjectSupport local) {
        try {
            local.getConnectionHolder().getConnection().isClosed();
        } catch (SQLException broken) {
            LOG.debug("A broken connection does not span.", broken);
        }
    }

    /** Listeners write, send and call other services in a global transaction, as they would before the decision. */
    private void beginSequel() {
        leaveOutside();
        try {
            sequel = LocalTransactionCheck.beginUnchecked(
                    tenon, options.withPropagation(Propagation.REQUIRES_NEW).withName(where + " after commit"));
        } catch (RuntimeException e) {
            LOG.error("The after-commit listeners of {} run outside a global transaction.", where, e);
            decided();
        }
    }

    /** @param trouble what Spring threw, other than the method's own exception */
    private void endAftermath(@Nullable Throwable trouble) {
        if (trouble != null && spanning.hasCommitted()) {
            LOG.error("{} has committed, and then failed in its after-commit work. The commit stands.", where, trouble);
        }
        try (GlobalTransaction open = sequel) {
            if (open != null && trouble == null) {
                open.commit();
            } else if (open != null) {
                spanning.noteFailedSequel();
            }
        } catch (RuntimeException e) {
            spanning.noteFailedSequel();
            LOG.error("{} has committed, but the global transaction of its after-commit work has failed.", where, e);
        } finally {
            leaveOutside();
        }
    }

    private void leaveOutside() {
        if (outside != null) {
            outside.close();
            outside = null;
        }
    }

    /** It comes before all of the application's. */
    private final class Completion implements TransactionSynchronization, PriorityOrdered {
        @Override
        public int getOrder() {
            return HIGHEST_PRECEDENCE;
        }

        @Override
        public void beforeCompletion() {
            committing = true;
        }

        @Override
        public void afterCommit() {
            spanning.offer(null);
            if (spanning.isDecided() && CommitListeners.exist()) {
                beginSequel();
            }
        }

        @Override
        public void afterCompletion(int status) {
            spanning.offer(null);
        }
    }
}
