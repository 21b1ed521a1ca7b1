package dev.tenon.spring.internal.transaction;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.spring.internal.StarterContext;
import java.util.List;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Keeps a Spring transaction's commit from being held if the application listens for it. A listener may look for the rows
 * through another thread or service, and must not hear of a commit that then fails.
 */
record CommitListeners(StarterContext starter) implements TransactionExecutionListener {
    /** Their synchronizations only tidy up. */
    private static final List<String> FRAMEWORKS = List.of(
            "dev.tenon.spring.internal.",
            "org.mybatis.spring.",
            "org.springframework.amqp.",
            "org.springframework.jdbc.",
            "org.springframework.orm.");

    /** Whether the thread's transaction has a synchronization of the application's, as an event listener's is. */
    static boolean exist() {
        return TransactionSynchronizationManager.isSynchronizationActive()
                && TransactionSynchronizationManager.getSynchronizations().stream()
                        .map(listener -> listener.getClass().getName())
                        .anyMatch(name -> FRAMEWORKS.stream().noneMatch(name::startsWith));
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
        Participant participant = Client.of(starter.tenon()).current();
        if (participant != null && participant.held().mayHold() && transaction.isNewTransaction() && exist()) {
            participant.stopHolding();
        }
    }
}
