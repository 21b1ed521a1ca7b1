package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * One of a resource's transactional ids: the first, or a spare. An id is <em>stuck</em> when its transaction is decided
 * but cannot end, because one of its partitions takes no writes. Kafka lets nobody use or take such an id.
 *
 * <p>Ids do not fence each other, so a spare may commit only while all ids before it are stuck. See {@link FencedProducer}.
 *
 * @param earlier the stuck transaction of each id before this one
 */
record TransactionalId(KafkaClusterAdmin cluster, KafkaResourceNames names, List<TransactionDescription> earlier) {
    private static final int COUNT = 4;
    private static final Duration STUCK_AFTER = Duration.ofSeconds(2);

    /** Aborts the open transactions that it meets, since only then does it show whether they can end. */
    static TransactionalId firstFree(KafkaClusterAdmin cluster, KafkaResourceNames names) {
        List<TransactionDescription> stuck = new ArrayList<>();
        while (stuck.size() < COUNT) {
            TransactionalId id = new TransactionalId(cluster, names, List.copyOf(stuck));
            id.abortIfOpen(id.name());
            Optional<TransactionDescription> unended = id.awaitEnd();
            if (unended.isEmpty()) {
                return id;
            }
            stuck.add(unended.get());
        }
        throw new TimeoutException("No transactional id of '" + names.publisher() + "' is free. Their Kafka"
                + " transactions cannot end until these partitions take writes: "
                + stuck.stream().map(TransactionDescription::topicPartitions).toList());
    }

    String name() {
        return names.transactionalId(earlier.size());
    }

    /** Such a commit has not fenced its producer, which can go on when the partition is back. */
    boolean bypassesCommitOfFirstId() {
        return !earlier.isEmpty() && earlier.get(0).state() == TransactionState.PREPARE_COMMIT;
    }

    /** Once this has returned, no later id can start to commit until this one is stuck anew. */
    void requireLastTransactionEnded() {
        awaitEnd().ifPresent(unended -> {
            throw new TimeoutException(
                    "The last Kafka transaction of '" + name() + "' cannot end in " + unended.topicPartitions() + ".");
        });
    }

    /** Returns the partitions that they wait for. */
    Set<TopicPartition> requireEarlierIdsStillStuck() {
        Set<TopicPartition> partitions = new HashSet<>();
        for (int index = 0; index < earlier.size(); index++) {
            String id = names.transactionalId(index);
            TransactionDescription before = earlier.get(index);
            partitions.addAll(cluster.transaction(id)
                    .filter(now -> isSame(before, now))
                    .orElseThrow(() -> new KafkaException("The transactional id '" + id + "' is free again."))
                    .topicPartitions());
        }
        return partitions;
    }

    boolean hasLaterIdBeenUsed() {
        return later().stream().anyMatch(id -> cluster.transaction(id).isPresent());
    }

    void abortLaterIds() {
        later().forEach(this::abortIfOpen);
    }

    boolean hasOtherIdUnendedTransaction() {
        return !earlier.isEmpty()
                || later().stream()
                        .flatMap(id -> cluster.transaction(id).stream())
                        .anyMatch(transaction -> isOpen(transaction) || isEnding(transaction));
    }

    private List<String> later() {
        return IntStream.range(earlier.size() + 1, COUNT)
                .mapToObj(names::transactionalId)
                .toList();
    }

    private void abortIfOpen(String id) {
        if (cluster.transaction(id).filter(TransactionalId::isOpen).isPresent()) {
            cluster.tryToFence(id, STUCK_AFTER);
        }
    }

    /** Returns this id's transaction if it is stuck. */
    private Optional<TransactionDescription> awaitEnd() {
        Optional<TransactionDescription> ending = cluster.transaction(name()).filter(TransactionalId::isEnding);
        PollingBackoff backoff = new PollingBackoff(STUCK_AFTER);
        while (ending.isPresent() && backoff.pauseIfTimeLeft()) {
            TransactionDescription before = ending.get();
            ending = cluster.transaction(name()).filter(now -> isSame(before, now));
        }
        return ending;
    }

    private static boolean isOpen(TransactionDescription transaction) {
        return transaction.state() == TransactionState.ONGOING;
    }

    private static boolean isEnding(TransactionDescription transaction) {
        return transaction.state() == TransactionState.PREPARE_COMMIT
                || transaction.state() == TransactionState.PREPARE_ABORT;
    }

    private static boolean isSame(TransactionDescription before, TransactionDescription now) {
        return before.state() == now.state()
                && before.producerId() == now.producerId()
                && before.producerEpoch() == now.producerEpoch()
                && before.transactionStartTimeMs().equals(now.transactionStartTimeMs());
    }
}
