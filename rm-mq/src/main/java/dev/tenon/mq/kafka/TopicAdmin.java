package dev.tenon.mq.kafka;

import static dev.tenon.mq.kafka.KafkaFailures.await;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Describes and creates topics. Calls block and fail as those of {@link KafkaClusterAdmin} do. */
record TopicAdmin(KafkaClusterAdmin cluster) {
    /** A broker hears of a new topic a moment after the controller. */
    static final Duration METADATA_LAG = Duration.ofSeconds(1);

    /** Describes topics as they are now. A missing one is asked for again, in case it is new. */
    Map<String, TopicMetadata> describe(Set<String> names) {
        PollingBackoff backoff = new PollingBackoff(METADATA_LAG);
        while (true) {
            Map<String, TopicMetadata> topics = cluster.retrying(admin -> describeOnce(admin, names));
            if (topics.values().stream().noneMatch(TopicMetadata::isUnknown) || !backoff.pauseIfTimeLeft()) {
                return topics;
            }
        }
    }

    /** Has its own timeout and does not ask again for a missing topic, since business code waits. */
    TopicMetadata describeForSend(String name) {
        Duration timeout = cluster.settings().lookupTimeout();
        try {
            return Objects.requireNonNull(cluster.racing(timeout, admin -> describeOnce(admin, Set.of(name)))
                    .get(name));
        } catch (TimeoutException e) {
            throw new TimeoutException(
                    "Cannot check the topic '" + name + "': Kafka did not answer in " + timeout.toMillis()
                            + " ms. While Kafka is out of reach, a global transaction can send only to topics that"
                            + " this producer has used in one before.",
                    e);
        }
    }

    /** False only if a broker says that it does not create a topic when a producer first names it. */
    boolean mayCreateTopicsOnDemand() {
        return cluster.setting("auto.create.topics.enable")
                .map(Boolean::parseBoolean)
                .orElse(true);
    }

    /** Creates a topic of one partition, with the cluster's default replication. */
    void createIfMissing(String name) {
        if (cluster.retrying(admin -> describeOnce(admin, Set.of(name))).values().stream()
                .noneMatch(TopicMetadata::isUnknown)) {
            return;
        }
        try {
            cluster.ask(admin -> admin.createTopics(List.of(new NewTopic(name, Optional.of(1), Optional.empty())))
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

    private static Map<String, TopicMetadata> describeOnce(Admin admin, Set<String> names) {
        Map<String, KafkaFuture<TopicDescription>> descriptions = admin.describeTopics(
                        names, new DescribeTopicsOptions().includeAuthorizedOperations(true))
                .topicNameValues();
        List<ConfigResource> resources = names.stream()
                .map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name))
                .toList();
        Map<String, TopicMetadata> topics = new HashMap<>();
        admin.describeConfigs(resources).values().forEach((resource, config) -> {
            String name = resource.name();
            topics.put(name, awaitMetadata(name, Objects.requireNonNull(descriptions.get(name)), config));
        });
        return topics;
    }

    private static TopicMetadata awaitMetadata(
            String name, KafkaFuture<TopicDescription> topic, KafkaFuture<Config> config) {
        try {
            return TopicMetadata.described(await(topic), KafkaClusterAdmin.ifPermitted(() -> await(config)));
        } catch (UnknownTopicOrPartitionException e) {
            String advice = "The topic '" + name + "' does not exist. Create it, or check its name.";
            return TopicMetadata.unusable(name, new UnknownTopicOrPartitionException(advice));
        } catch (InvalidTopicException e) {
            // Not a multi-catch: the class file would name a common superclass that older clients do not have.
            return TopicMetadata.unusable(name, e);
        } catch (TopicAuthorizationException e) {
            return TopicMetadata.unusable(name, e);
        }
    }
}
