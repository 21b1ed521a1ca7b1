package dev.tenon.mq.kafka;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.MessageConfirmer;
import dev.tenon.proto.internal.KafkaRecord;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Phase two: publishes each sealed batch at most once, and is the only writer of the marker in this process. */
final class KafkaPublisher implements MessageConfirmer {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaPublisher.class);

    /** A lost epoch, a replaced member, a refusal and finding its cause each use up one. */
    private static final int MAX_TRIES = 5;

    /** Keeps a slow try within Kafka's transaction timeout. Only a batch of one large transaction is longer. */
    private static final int MAX_SINGLE_SENDS = 1024;

    /** Twice what the coordinator seals of several transactions. */
    private static final long LARGE_BATCH_BYTES = 2 << 20;

    /** Changing the producer's timeouts takes a new epoch, so the long ones stay for a while. */
    private static final long LONG_TIMEOUTS_NANOS = TimeUnit.MINUTES.toNanos(1);

    private static final long WARNING_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(30);

    private final Client client;
    private final String resource;
    private final KafkaClientSettings settings;
    private final KafkaClusterAdmin brokers;
    private final Function<Map<String, Object>, Producer<byte[], byte[]>> producers;
    private final BrokerProbes probes = new BrokerProbes();
    private boolean longTimeouts;
    private long largeBatchAtNanos;
    private long warnedAtNanos = System.nanoTime() - WARNING_INTERVAL_NANOS;
    private volatile @Nullable FencedProducer fencedProducer;
    private volatile BatchMarker seen = BatchMarker.MISSING;
    private volatile boolean closed;

    KafkaPublisher(
            Client client,
            String resource,
            KafkaClientSettings settings,
            KafkaClusterAdmin brokers,
            Function<Map<String, Object>, Producer<byte[], byte[]>> producers) {
        this.client = client;
        this.resource = resource;
        this.settings = settings;
        this.brokers = brokers;
        this.producers = producers;
    }

    /** Another Kafka cluster under the same name would have another marker, and would get others' records. */
    @Override
    public String identity() {
        return "kafka:" + brokers.clusterId();
    }

    @Override
    public boolean isSequenced() {
        return true;
    }

    KafkaResourceNames names() {
        return new KafkaResourceNames(client.clusterId(), resource);
    }

    /** The id of a marker that has been in Kafka before now. The first call may have to write one. */
    long seenMarkerId() {
        if (seen.isMissing()) {
            BatchMarker found = peek();
            seen = found.isMissing() ? establish() : found;
        }
        return seen.id();
    }

    /** Writes the marker again if it has not been written lately, because Kafka expires idle offsets. */
    void refreshMarker() {
        BatchMarker found = peek();
        if (found.isMissing() ? !seen.isMissing() : found.isOlderThan(settings.markerRefresh())) {
            found = rewrite();
        }
        if (!found.isMissing()) {
            seen = found;
        }
    }

    /** A marker that stays held looks missing, so that the caller takes an epoch, which ends the transaction. */
    private BatchMarker peek() {
        return FencedProducer.readMarker(brokers, names(), settings.adminTimeout())
                .orElse(BatchMarker.MISSING);
    }

    private synchronized BatchMarker establish() {
        return seen.isMissing() ? rewrite() : seen;
    }

    /** Instances that start together fence each other here, so the loser tries again. */
    private synchronized BatchMarker rewrite() {
        for (int tries = 1; ; tries++) {
            try {
                FencedProducer held = hold();
                held.rereadMarker();
                held.begin();
                held.commit(held.marker().isMissing() ? BatchMarker.fresh(client.newId()) : held.marker());
                seen = held.marker();
                return seen;
            } catch (RuntimeException e) {
                release();
                BatchMarker found = peek();
                if (!found.isMissing() && !found.isOlderThan(settings.markerRefresh())) {
                    return found;
                }
                if (tries == MAX_TRIES) {
                    throw e;
                }
            }
        }
    }

    @Override
    public synchronized void confirm(PhaseTwoWork work) {
        Publication publication = new Publication(work);
        fitTimeoutsTo(work);
        for (int tries = 1; ; tries++) {
            boolean mayBeFenced = fencedProducer != null;
            try {
                publication.runIn(hold());
                return;
            } catch (RuntimeException e) {
                release();
                if (!(publication.learnFrom(e) || mayBeFenced) || tries == MAX_TRIES) {
                    throw e;
                }
            }
        }
    }

    private void fitTimeoutsTo(PhaseTwoWork work) {
        boolean large =
                work.items().stream().mapToLong(item -> item.payload().size()).sum() > LARGE_BATCH_BYTES;
        if (large) {
            largeBatchAtNanos = System.nanoTime();
        }
        if (large != longTimeouts && (large || System.nanoTime() - largeBatchAtNanos > LONG_TIMEOUTS_NANOS)) {
            longTimeouts = large;
            release();
        }
    }

    private void warnOfDelay(String reason) {
        if (System.nanoTime() - warnedAtNanos >= WARNING_INTERVAL_NANOS) {
            warnedAtNanos = System.nanoTime();
            LOG.warn("Resource '{}' will try again. {}", resource, reason.replaceAll("\\p{Cntrl}", " "));
        }
    }

    private FencedProducer hold() {
        FencedProducer held = fencedProducer;
        if (held == null) {
            held = newEpoch();
            if (!held.initialize(settings.adminTimeout())) {
                // Instances that wait side by side fence each other meanwhile, so the one that commits must not wait.
                release();
                held = newEpoch();
                if (!held.initialize(Duration.ZERO)) {
                    held.eraseMarker();
                }
            }
        }
        return held;
    }

    private FencedProducer newEpoch() {
        requireOpen();
        KafkaResourceNames names = names();
        TransactionalId id = TransactionalId.firstFree(brokers, names);
        FencedProducer made =
                new FencedProducer(producers.apply(settings.forPublisher(id.name(), longTimeouts)), brokers, names, id);
        fencedProducer = made;
        requireOpen();
        return made;
    }

    private void requireOpen() {
        if (closed) {
            throw new TenonException("The Kafka producer of resource '" + resource + "' is closed.");
        }
    }

    private void release() {
        FencedProducer held = fencedProducer;
        fencedProducer = null;
        if (held != null) {
            held.close();
        }
    }

    /** Does not wait for a publish in progress: it fails, and another instance finishes the batch. */
    @Override
    public void close() {
        closed = true;
        release();
    }

    /** The tries at one batch, and what each failure has taught. */
    private final class Publication {
        private final PhaseTwoWork work;
        private final SealedBatch batch;
        private boolean memberReplaced;
        private boolean oneAtATime;
        private SealedBatch.@Nullable Entry aloneInFlight;

        Publication(PhaseTwoWork work) {
            this.work = work;
            this.batch = new SealedBatch(work, client.clusterId());
        }

        void runIn(FencedProducer held) {
            aloneInFlight = null;
            // First, because the last transaction ends meanwhile.
            Map<String, TopicMetadata> topics = brokers.describe(batch.topicNames());
            StuckDestinations stuck = new StuckDestinations(topics, held.rereadMarker());
            BatchMarker previous = held.marker();
            if (batch.isRecordedBy(previous)) {
                batch.report(previous, Map.of(), Map.of());
                return;
            }
            // A zombie's old batch looks like this too. If it rebuilt a lost marker, the live batch would seem new.
            if (!batch.isProvedUnpublishedBy(previous) && client.sealedBatch(resource) != work.batch()) {
                work.explain("Another instance has settled batch " + work.batch() + ".");
                return;
            }
            batch.setTopics(topics);
            SealedBatch.Plan plan;
            do {
                plan = batch.plan(previous, stuck, settings.maxRecordBytes());
            } while (stuck.probe(plan.entries(), brokers, probes));
            held.begin();
            // Offsets go first, so that a replaced member costs no aborted records.
            for (SealedBatch.Entry entry : plan.entries()) {
                if (entry.branch().hasOffsets()) {
                    aloneInFlight = entry;
                    held.addOffsets(entry.branch().getOffsets(), memberReplaced);
                }
            }
            for (SealedBatch.Entry entry : plan.entries()) {
                if (entry.branch().hasRecord()) {
                    send(held, entry);
                }
            }
            aloneInFlight = null;
            held.commit(plan.marker());
            seen = held.marker();
            batch.report(plan.marker(), plan.refusals(), plan.delays());
            plan.delays().values().stream().findFirst().ifPresent(KafkaPublisher.this::warnOfDelay);
        }

        private void send(FencedProducer held, SealedBatch.Entry entry) {
            aloneInFlight = oneAtATime ? entry : null;
            KafkaRecord record = entry.branch().getRecord();
            Future<RecordMetadata> sent =
                    held.send(record, batch.topic(record.getTopic()).maxBytes());
            if (oneAtATime) {
                held.flush();
            }
            if (oneAtATime || sent.isDone()) {
                KafkaClusterAdmin.await(sent);
            }
        }

        /** Returns whether another try will go differently. */
        boolean learnFrom(RuntimeException failure) {
            if (longTimeouts && KafkaFailures.isTransactionTimeoutRefused(failure)) {
                longTimeouts = false;
                return true;
            }
            if (!memberReplaced && KafkaFailures.isMemberReplaced(failure)) {
                memberReplaced = true;
                return true;
            }
            Throwable refusal = KafkaFailures.refusal(failure).orElse(null);
            if (refusal == null) {
                return false;
            }
            if (aloneInFlight != null) {
                batch.refuse(aloneInFlight.index(), "Kafka refused it: " + refusal.getMessage());
                oneAtATime = false;
                return true;
            }
            // One refusal fails every record in flight with the same error, so it takes a slow try to find the cause.
            boolean untried = !oneAtATime;
            oneAtATime = true;
            batch.cutAfter(MAX_SINGLE_SENDS - 1);
            return untried;
        }
    }
}
