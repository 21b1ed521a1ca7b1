package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/** Asks the Kafka cluster questions. Each call blocks, for a bounded time, and throws Kafka's own exceptions. */
final class KafkaClusterAdmin implements AutoCloseable {
    /** A broker hears of a new topic a moment after the controller. */
    static final Duration METADATA_LAG = Duration.ofSeconds(1);

    private final Admin admin;
    private final Duration patience;
    private final Duration lookupPatience;
    private volatile @Nullable String clusterId;
    private volatile boolean closed;

    KafkaClusterAdmin(KafkaClientSettings settings) {
        admin = Admin.create(settings.forAdmin());
        patience = settings.adminTimeout();
        lookupPatience = settings.lookupTimeout();
    }

    String clusterId() {
        String id = clusterId;
        if (id == null) {
            id = ask(() -> admin.describeCluster().clusterId());
            clusterId = id;
        }
        return id;
    }

    /** Describes topics as they are now. One that seems to be missing is asked for again before that is believed. */
    Map<String, TopicMetadata> describe(Set<String> names) {
        PollingBackoff backoff = new PollingBackoff(METADATA_LAG);
        while (true) {
            Map<String, TopicMetadata> topics = retrying(patience, () -> describeOnce(names));
            if (topics.values().stream().noneMatch(TopicMetadata::isUnknown) || !backoff.pauseIfTimeLeft()) {
                return topics;
            }
        }
    }

    /** Gives up sooner, since business code waits, and believes the first answer. */
    TopicMetadata describeForSend(String name) {
        try {
            return Objects.requireNonNull(
                    retrying(lookupPatience, () -> describeOnce(Set.of(name))).get(name));
        } catch (TimeoutException e) {
            throw new TimeoutException(
                    "Cannot check the topic '" + name + "': Kafka did not answer in " + lookupPatience.toMillis()
                            + " ms. While Kafka is out of reach, a global transaction can send only to topics that"
                            + " this producer has used in one before.",
                    e);
        }
    }

    private Map<String, TopicMetadata> describeOnce(Set<String> names) {
        Map<String, KafkaFuture<TopicDescription>> descriptions = admin.describeTopics(
                        names, new DescribeTopicsOptions().includeAuthorizedOperations(true))
                .topicNameValues();
        Map<String, KafkaFuture<Config>> configs = new HashMap<>();
        admin.describeConfigs(names.stream()
                        .map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name))
                        .toList())
                .values()
                .forEach((resource, config) -> configs.put(resource.name(), config));
        Map<String, TopicMetadata> topics = new HashMap<>();
        configs.forEach((name, config) -> {
            try {
                TopicDescription description = await(Objects.requireNonNull(descriptions.get(name)));
                topics.put(name, TopicMetadata.described(description, ifPermitted(() -> await(config))));
            } catch (UnknownTopicOrPartitionException e) {
                topics.put(
                        name,
                        TopicMetadata.unusable(
                                name,
                                new UnknownTopicOrPartitionException(
                                        "The topic '" + name + "' does not exist. Create it, or check its name.")));
            } catch (InvalidTopicException e) {
                // Not a multi-catch: the class file would name a common superclass that older clients do not have.
                topics.put(name, TopicMetadata.unusable(name, e));
            } catch (TopicAuthorizationException e) {
                topics.put(name, TopicMetadata.unusable(name, e));
            }
        });
        return topics;
    }

    /** False only if a broker says that it does not create a topic when a producer first names it. */
    boolean mayCreateTopicsOnDemand() {
        return setting("auto.create.topics.enable").map(Boolean::parseBoolean).orElse(true);
    }

    /** A setting of any one broker; empty if this client may not read it. */
    Optional<String> setting(String key) {
        return ifPermitted(() -> retrying(patience, () -> {
                    Node broker =
                            await(admin.describeCluster().nodes()).iterator().next();
                    ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, broker.idString());
                    return await(admin.describeConfigs(List.of(resource)).all())
                            .getOrDefault(resource, new Config(List.of()));
                }))
                .map(config -> config.get(key))
                .map(ConfigEntry::value);
    }

    /** Creates a topic of one partition, with the cluster's default replication. */
    void createIfMissing(String name) {
        if (retrying(patience, () -> describeOnce(Set.of(name))).values().stream()
                .noneMatch(TopicMetadata::isUnknown)) {
            return;
        }
        try {
            ask(() -> admin.createTopics(List.of(new NewTopic(name, Optional.of(1), Optional.empty())))
                    .all());
        } catch (TopicExistsException createdByAnother) {
            // It is there either way.
        } catch (AuthorizationException e) {
            throw new ApiException(
                    "Tenon needs the topic '" + name + "' and may not create it. Create it with one"
                            + " partition; it stays empty.",
                    e);
        }
        describe(Set.of(name)).values().forEach(TopicMetadata::requireUsable);
    }

    /** The group's offsets, once no Kafka transaction is about to change them. Partitions with none are left out. */
    Map<TopicPartition, OffsetAndMetadata> committed(String group, Collection<TopicPartition> partitions) {
        return committedUnlessHeld(group, partitions, patience)
                .orElseThrow(() -> new TimeoutException("Cannot read the offsets of group '" + group + "' for "
                        + partitions + ": a Kafka transaction holds them open."));
    }

    /** Empty if a Kafka transaction still holds one of the offsets after the wait. */
    Optional<Map<TopicPartition, OffsetAndMetadata>> committedUnlessHeld(
            String group, Collection<TopicPartition> partitions, Duration wait) {
        PollingBackoff backoff = new PollingBackoff(wait);
        while (true) {
            Map<TopicPartition, OffsetAndMetadata> answer = new HashMap<>(ask(() -> admin.listConsumerGroupOffsets(
                            Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)),
                            new ListConsumerGroupOffsetsOptions().requireStable(true))
                    .partitionsToOffsetAndMetadata(group)));
            // "No offset" is a null value. An unstable or forbidden partition is dropped from the answer with no error.
            if (answer.keySet().containsAll(partitions)) {
                answer.values().removeIf(Objects::isNull);
                return Optional.of(answer);
            }
            if (!backoff.pauseIfTimeLeft()) {
                describe(partitions.stream().map(TopicPartition::topic).collect(Collectors.toSet()))
                        .values()
                        .forEach(TopicMetadata::requireUsable);
                return Optional.empty();
            }
        }
    }

    /** Sets an offset outside any Kafka transaction. */
    void overwrite(String group, TopicPartition partition, OffsetAndMetadata offset) {
        ask(() -> admin.alterConsumerGroupOffsets(group, Map.of(partition, offset))
                .all());
    }

    boolean isMember(String group, String memberId) {
        try {
            return ask(() -> admin.describeConsumerGroups(List.of(group)).all()).values().stream()
                    .flatMap(description -> description.members().stream())
                    .anyMatch(member -> member.consumerId().equals(memberId));
        } catch (GroupIdNotFoundException e) {
            return false;
        }
    }

    /** The id's latest transaction. Empty if it has not been used lately, or cannot be used. */
    Optional<TransactionDescription> transaction(String id) {
        try {
            return Optional.of(ask(() -> admin.describeTransactions(Set.of(id)).description(id)));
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
        await(isAnswered(admin.fenceProducers(Set.of(id), options).all()));
    }

    /** Does not block. The result is false if a leader of these partitions gives no answer. */
    CompletableFuture<Boolean> probeLeaders(Set<TopicPartition> partitions) {
        Map<TopicPartition, OffsetSpec> question = new HashMap<>();
        partitions.forEach(partition -> question.put(partition, OffsetSpec.earliest()));
        return probe(() -> admin.listOffsets(question).all());
    }

    /** As {@link #probeLeaders}, for the group's coordinator. */
    CompletableFuture<Boolean> probeGroup(String group, Set<TopicPartition> partitions) {
        return probe(() -> admin.listConsumerGroupOffsets(
                        Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)))
                .all());
    }

    @Override
    public void close() {
        closed = true;
        admin.close(Duration.ZERO);
    }

    private <T> T ask(Supplier<KafkaFuture<T>> question) {
        return retrying(patience, () -> await(question.get()));
    }

    /** A call that the admin client has bound to a dead broker stays there until it times out. A new one looks again. */
    private <T> T retrying(Duration limit, Supplier<T> call) {
        PollingBackoff backoff = new PollingBackoff(limit);
        while (true) {
            try {
                return call.get();
            } catch (TimeoutException e) {
                if (closed || !backoff.pauseIfTimeLeft()) {
                    throw e;
                }
            }
        }
    }

    /** Asks twice, because the first may have been lost on another broker while it looked for the right one. */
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
    private static Optional<Config> ifPermitted(Supplier<@Nullable Config> question) {
        try {
            return Optional.ofNullable(question.get());
        } catch (AuthorizationException e) {
            return Optional.empty();
        }
    }

    static <T> T await(Future<T> answer) {
        try {
            return answer.get();
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof KafkaException known ? known : new KafkaException(e.getCause());
        }
    }
}
