package dev.tenon.mq.kafka;

import static dev.tenon.mq.kafka.KafkaFailures.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/** Kafka's admin client, with retries. Each call blocks, for a bounded time, and throws Kafka's own exceptions. */
final class KafkaClusterAdmin implements AutoCloseable {

    private static final int SPARE_CLIENTS = 5;
    private static final Duration SPARE_CLIENT_DELAY = Duration.ofSeconds(1);

    private static final AtomicInteger SPARES_MADE = new AtomicInteger();

    private final Admin client;
    private final KafkaClientSettings settings;
    private volatile @Nullable String clusterId;
    private volatile boolean closed;

    KafkaClusterAdmin(KafkaClientSettings settings) {
        this.settings = settings;
        client = Admin.create(settings.forAdmin());
    }

    TopicAdmin topics() {
        return new TopicAdmin(this);
    }

    ConsumerGroupAdmin groups() {
        return new ConsumerGroupAdmin(this);
    }

    KafkaClientSettings settings() {
        return settings;
    }

    String clusterId() {
        String id = clusterId;
        if (id == null) {
            id = ask(admin -> admin.describeCluster().clusterId());
            clusterId = id;
        }
        return id;
    }

    /** A setting of any one broker; empty if this client may not read it. */
    Optional<String> setting(String key) {
        Optional<Config> config = ifPermitted(() -> retrying(admin -> {
            Node broker = await(admin.describeCluster().nodes()).iterator().next();
            ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, broker.idString());
            return await(admin.describeConfigs(List.of(resource)).all()).getOrDefault(resource, new Config(List.of()));
        }));
        return config.map(entries -> entries.get(key)).map(ConfigEntry::value);
    }

    /** The id's latest transaction. Empty if it has not been used lately, or cannot be used. */
    Optional<TransactionDescription> transaction(String id) {
        try {
            return Optional.of(
                    ask(admin -> admin.describeTransactions(Set.of(id)).description(id)));
        } catch (ApiException e) {
            if (e instanceof TransactionalIdNotFoundException
                    || e instanceof TransactionalIdAuthorizationException
                    || e instanceof UnsupportedVersionException) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Fences the id's producer and aborts its transaction. It returns after the wait even if that has not ended. */
    void tryToFence(String id, Duration wait) {
        FenceProducersOptions options = new FenceProducersOptions().timeoutMs((int) wait.toMillis());
        await(isAnswered(client.fenceProducers(Set.of(id), options).all()));
    }

    /** Does not block. The result is false if a leader of these partitions gives no answer. */
    CompletableFuture<Boolean> probeLeaders(Set<TopicPartition> partitions) {
        Map<TopicPartition, OffsetSpec> question = new HashMap<>();
        partitions.forEach(partition -> question.put(partition, OffsetSpec.earliest()));
        return probe(() -> client.listOffsets(question).all());
    }

    /** As {@link #probeLeaders}, for the group's coordinator. */
    CompletableFuture<Boolean> probeGroup(String group, Set<TopicPartition> partitions) {
        return probe(() -> client.listConsumerGroupOffsets(
                        Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)))
                .all());
    }

    @Override
    public void close() {
        closed = true;
        client.close(Duration.ZERO);
    }

    <T> T ask(Function<Admin, KafkaFuture<T>> question) {
        return retrying(admin -> await(question.apply(admin)));
    }

    <T> T retrying(Function<Admin, T> call) {
        return retrying(client, settings.adminTimeout(), call);
    }

    /**
     * For a call that business code waits for. An admin client picks brokers at random, and may pick a frozen one time
     * after time. So while there is no answer, new clients ask too, and the first answer counts.
     */
    <T> T racing(Duration limit, Function<Admin, T> call) {
        long giveUp = System.nanoTime() + limit.toNanos();
        CompletableFuture<T> answer = new CompletableFuture<>();
        List<Admin> spares = new ArrayList<>();
        try {
            enter(client, answer, limit, call);
            while (spares.size() < SPARE_CLIENTS && !isDoneWithin(answer, SPARE_CLIENT_DELAY) && !closed) {
                Admin spare = newSpare();
                if (spare == null) {
                    break;
                }
                spares.add(spare);
                enter(spare, answer, Duration.ofNanos(giveUp - System.nanoTime()), call);
            }
            return await(answer);
        } finally {
            spares.forEach(spare -> spare.close(Duration.ZERO));
        }
    }

    /** A call that was sent to a dead broker stays there until it times out. Its retry picks a broker afresh. */
    private <T> T retrying(Admin admin, Duration limit, Function<Admin, T> call) {
        PollingBackoff backoff = new PollingBackoff(limit);
        while (true) {
            try {
                return call.apply(admin);
            } catch (TimeoutException e) {
                if (closed || !backoff.pauseIfTimeLeft()) {
                    throw e;
                }
            }
        }
    }

    /** Null if it cannot be made, as when the brokers' names do not resolve at the moment. */
    private @Nullable Admin newSpare() {
        Map<String, Object> config = settings.forAdmin();
        // Kafka warns of two clients with one id.
        config.put(
                AdminClientConfig.CLIENT_ID_CONFIG,
                config.get(AdminClientConfig.CLIENT_ID_CONFIG) + "-" + SPARES_MADE.incrementAndGet());
        try {
            return Admin.create(config);
        } catch (KafkaException e) {
            return null;
        }
    }

    private <T> void enter(Admin admin, CompletableFuture<T> race, Duration limit, Function<Admin, T> call) {
        Thread entrant = new Thread(
                () -> {
                    try {
                        // Once another has answered, there is nothing to try again for.
                        race.complete(retrying(admin, limit, same -> race.isDone() ? race.join() : call.apply(same)));
                    } catch (RuntimeException | Error e) {
                        race.completeExceptionally(e);
                    }
                },
                "tenon-kafka-lookup");
        entrant.setDaemon(true);
        entrant.start();
    }

    private static boolean isDoneWithin(CompletableFuture<?> answer, Duration wait) {
        return await(answer.handle((value, failure) -> true)
                .completeOnTimeout(false, wait.toMillis(), TimeUnit.MILLISECONDS));
    }

    /** Asks twice, because the first call may have timed out on another broker, while it looked for the leader. */
    private static CompletableFuture<Boolean> probe(Supplier<KafkaFuture<?>> question) {
        return isAnswered(question.get())
                .thenCompose(
                        answered -> answered ? CompletableFuture.completedFuture(true) : isAnswered(question.get()));
    }

    /** A refusal is an answer too. */
    private static CompletableFuture<Boolean> isAnswered(KafkaFuture<?> call) {
        CompletableFuture<Boolean> answered = new CompletableFuture<>();
        Future<?> unused = call.whenComplete((result, failure) -> answered.complete(
                failure == null || KafkaFailures.of(failure).noneMatch(TimeoutException.class::isInstance)));
        return answered;
    }

    /** The right to write to a topic does not include the right to read settings, so they are optional. */
    static Optional<Config> ifPermitted(Supplier<@Nullable Config> question) {
        try {
            return Optional.ofNullable(question.get());
        } catch (AuthorizationException e) {
            return Optional.empty();
        }
    }
}
