package dev.tenon.mq.internal;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Resolution.Action;
import java.time.Duration;
import java.util.List;

/** A producer as a Tenon resource: prepares its messages, and serves their phase two until closed. Thread-safe. */
public final class MessageResource implements AutoCloseable {
    private final MessageConfirmer confirmer;
    private final UnconfirmedMessages unconfirmed;
    private final ServedResource served;

    /** It owns the confirmer, also if it throws. */
    public MessageResource(Client client, String name, MessageConfirmer confirmer) {
        this.confirmer = confirmer;
        unconfirmed = new UnconfirmedMessages(client);
        try {
            served = client.serve(new Manager(name, confirmer, unconfirmed));
        } catch (RuntimeException e) {
            confirmer.close();
            throw e;
        }
    }

    public ServedResource served() {
        return served;
    }

    /** Begins a send call, on the caller's thread. Unless the result is told of success, the transaction rolls back. */
    public PhaseOneOperation openSend(Participant participant) {
        return participant.openSend(served);
    }

    /** Adds a checked message to the send. Its lane is empty if the caller chose no queue or partition. */
    public void prepare(PhaseOneOperation send, ByteString payload, String lane) {
        prepare(send, payload, lane, lane, ByteString.EMPTY);
    }

    /**
     * For a lane that plain sends cannot work out, and so name {@code awaitedAs} in {@link #awaitConfirmed}. Unless
     * {@code key} is empty, they wait only for messages with their own key.
     */
    public void prepare(PhaseOneOperation send, ByteString payload, String lane, String awaitedAs, ByteString key) {
        long branchId = send.addMessage(payload, lane, confirmer.isSequenced());
        if (!lane.isEmpty()) {
            unconfirmed.add(send.participant(), branchId, awaitedAs, key);
        }
    }

    /** If not, a plain send need not work out its lane. */
    public boolean mayHaveUnconfirmedMessages() {
        return !unconfirmed.isEmpty();
    }

    /**
     * Keeps a plain send from overtaking: waits until what this resource prepared for the lane and key, and has
     * committed, is with the broker.
     *
     * @param key empty to wait for the whole lane
     * @throws EarlierMessagePendingException if that takes longer than the timeout, or such a message is parked
     */
    public void awaitConfirmed(String lane, ByteString key, Duration timeout)
            throws EarlierMessagePendingException, InterruptedException {
        // A transaction's messages wait for its TCC confirmations, so a send in one must not wait for them.
        if (!ServedResource.isInPhaseTwo()) {
            unconfirmed.await(lane, key, timeout);
        }
    }

    /** First confirms what is due, for a few seconds at most. The rest waits for another producer of the resource. */
    @Override
    public void close() {
        served.close();
        confirmer.close();
    }

    private record Manager(@Override String name, MessageConfirmer confirmer, UnconfirmedMessages unconfirmed)
            implements ResourceManager {
        @Override
        public String identity() throws Exception {
            return confirmer.identity();
        }

        @Override
        public Wire.Remedies remedies() {
            return Wire.Remedies.newBuilder()
                    .addAllAfterCommit(List.of(Action.RETRY, Action.REDIRECT, Action.DISCARD, Action.PARK))
                    .addAllAfterRollback(List.of(Action.RETRY, Action.DISCARD))
                    .build();
        }

        /** Two, so that a batch that waits for a silent broker does not block those for other brokers. */
        @Override
        public int commitSlots() {
            return confirmer.isSequenced() ? 1 : 2;
        }

        @Override
        public Duration commitInterval() {
            return Duration.ofMillis(20);
        }

        @Override
        public void finish(PhaseTwoWork work) throws Exception {
            try {
                if (work.isCommit()) {
                    confirmer.confirm(work);
                } else {
                    cancel(work);
                }
            } finally {
                unconfirmed.forgetDone(work.items());
            }
        }

        private void cancel(PhaseTwoWork work) throws Exception {
            for (PhaseTwoWork.Item item : work.items()) {
                if (item.resolution().getAction() != Action.DISCARD) {
                    confirmer.cancel(item);
                }
                item.done();
            }
        }
    }
}
