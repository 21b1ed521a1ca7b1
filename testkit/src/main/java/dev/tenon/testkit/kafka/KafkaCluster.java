package dev.tenon.testkit.kafka;

import dev.tenon.testkit.Ports;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.Uuid;

/**
 * Three Kafka brokers on loopback, numbered from 1. Broker 1 is also the only controller: leave it running. Kafka's
 * internal topics are on brokers 2 and 1, and 2 leads them at first, so broker 3 holds only what a test puts there.
 */
public final class KafkaCluster implements AutoCloseable {
    private final List<KafkaBroker> brokers;

    private KafkaCluster() {
        Uuid clusterId = Uuid.randomUuid();
        String controller = Ports.HOST + ":" + Ports.free();
        List<CompletableFuture<KafkaBroker>> starts = IntStream.rangeClosed(1, 3)
                .mapToObj(id -> CompletableFuture.supplyAsync(
                        () -> KafkaBroker.startMember(clusterId, id, controller), task -> new Thread(task).start()))
                .toList();
        brokers = starts.stream().map(CompletableFuture::join).toList();
        for (String internal : List.of("__consumer_offsets", "__transaction_state")) {
            createTopic(internal, Map.of("cleanup.policy", "compact"), List.of(List.of(2, 1)));
        }
    }

    public static KafkaCluster start() {
        return new KafkaCluster();
    }

    public KafkaBroker broker(int id) {
        return brokers.get(id - 1);
    }

    /** The value for {@code bootstrap.servers} that names all three. */
    public String addresses() {
        return brokers.stream().map(KafkaBroker::address).collect(Collectors.joining(","));
    }

    /** Each list of {@code replicas} names the brokers that hold one partition, its leader first. */
    public KafkaTopic createTopic(int minInSyncReplicas, List<List<Integer>> replicas) {
        return createTopic(
                "topic-" + UUID.randomUUID(),
                Map.of("min.insync.replicas", Integer.toString(minInSyncReplicas)),
                replicas);
    }

    private KafkaTopic createTopic(String name, Map<String, String> settings, List<List<Integer>> replicas) {
        Map<Integer, List<Integer>> assignment =
                IntStream.range(0, replicas.size()).boxed().collect(Collectors.toMap(index -> index, replicas::get));
        return broker(1).createTopic(new NewTopic(name, assignment).configs(settings), replicas.size());
    }

    /** Waits until the controller counts exactly these brokers as alive. */
    public void awaitBrokers(Integer... ids) {
        List<Integer> expected = Stream.of(ids).sorted().toList();
        KafkaBroker.awaitThat(
                "the live brokers to be " + expected,
                () -> KafkaBroker.await(broker(1).admin().describeCluster().nodes()).stream()
                        .map(Node::id)
                        .sorted()
                        .toList()
                        .equals(expected));
    }

    @Override
    public void close() {
        brokers.forEach(KafkaBroker::close);
    }
}
