package dev.tenon.spring.internal.messaging;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import java.util.Locale;

/** Refuses, in a global transaction, one kind of send that would survive a rollback. */
public final class SendRefusal {
    private final Client client;
    private final UnprotectedSend kind;
    private final boolean waived;

    public SendRefusal(StarterContext starter, UnprotectedSend kind) {
        client = Client.of(starter.tenon());
        this.kind = kind;
        waived = starter.properties().allowUnprotectedSends().contains(kind);
    }

    boolean isWaived() {
        return waived;
    }

    /**
     * Like any failed send, a refused one rolls the transaction back even if the application catches the exception.
     *
     * @param reason whole sentences
     */
    public void raiseInGlobalTransaction(String reason) {
        Participant participant = client.current();
        if (participant == null || waived) {
            return;
        }
        IllegalStateException refusal = new IllegalStateException("A send was refused, because it would be delivered"
                + " even if the global transaction rolled back. " + reason + " You can send it in Tenon.afterCommit, or"
                + " with propagation NOT_SUPPORTED. To let such sends through, add "
                + kind.name().toLowerCase(Locale.ROOT) + " to tenon.allow-unprotected-sends.");
        participant.markRollbackOnly("a send was refused. " + reason, refusal);
        throw refusal;
    }
}
