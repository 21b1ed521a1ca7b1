package dev.tenon.mq.kafka;

import dev.tenon.proto.internal.KafkaRecord;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.jspecify.annotations.Nullable;

/** Sends a batch's offsets and records in an open Kafka transaction, and over several tries finds what Kafka refuses. */
final class BatchSender {
    /** Keeps a one-by-one try within Kafka's transaction timeout. Only a batch of one large transaction is longer. */
    private static final int MAX_SINGLE_SENDS = 1024;

    private final SealedBatch batch;
    private boolean memberReplaced;
    private boolean oneAtATime;
    private SealedBatch.@Nullable Entry aloneInFlight;

    BatchSender(SealedBatch batch) {
        this.batch = batch;
    }

    void send(SealedBatch.Plan plan, FencedProducer producer) {
        // Offsets go first, so that a replaced member costs no aborted records.
        for (SealedBatch.Entry entry : plan.entries()) {
            if (entry.branch().hasOffsets()) {
                aloneInFlight = entry;
                producer.addOffsets(entry.branch().getOffsets(), memberReplaced);
            }
        }
        for (SealedBatch.Entry entry : plan.entries()) {
            if (entry.branch().hasRecord()) {
                sendRecord(entry, producer);
            }
        }
        aloneInFlight = null;
    }

    /** Returns whether another try will go differently. */
    boolean adaptTo(RuntimeException failure) {
        SealedBatch.Entry culprit = aloneInFlight;
        aloneInFlight = null;
        if (!memberReplaced && KafkaFailures.isMemberReplaced(failure)) {
            memberReplaced = true;
            return true;
        }
        Throwable refusal = KafkaFailures.refusal(failure).orElse(null);
        if (refusal == null) {
            return false;
        }
        if (culprit != null) {
            batch.refuse(culprit.index(), "Kafka refused it: " + refusal.getMessage());
            oneAtATime = false;
            return true;
        }
        // One refusal fails every record in flight with the same error, so only single sends show which is at fault.
        boolean untried = !oneAtATime;
        oneAtATime = true;
        batch.cutAfter(MAX_SINGLE_SENDS - 1);
        return untried;
    }

    private void sendRecord(SealedBatch.Entry entry, FencedProducer producer) {
        aloneInFlight = oneAtATime ? entry : null;
        KafkaRecord record = entry.branch().getRecord();
        Future<RecordMetadata> sent =
                producer.send(record, batch.topic(record.getTopic()).maxBytes());
        if (oneAtATime) {
            producer.flush();
        }
        if (oneAtATime || sent.isDone()) {
            KafkaFailures.await(sent);
        }
    }
}
