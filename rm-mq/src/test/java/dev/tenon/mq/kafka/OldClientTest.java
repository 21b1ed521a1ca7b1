package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Applications bring their own Kafka client, and Spring Boot 3.5 brings 3.9. */
class OldClientTest extends KafkaFixture {
    @Test
    @Tag("slow")
    void theLoopAndPlugInsRunOnKafkaClientsThreeNineWithATopicThatTakesLessThanAProducerBatch() {
        KafkaTopic input = broker.createTopic(1);
        KafkaTopic output = broker.createTopic("tight-" + UUID.randomUUID(), 2, Map.of("max.message.bytes", "1000"));
        List<String> values =
                IntStream.range(0, 50).mapToObj(i -> i + "x".repeat(300)).toList();
        input.append(0, values);
        String others = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !new File(entry).getName().startsWith("kafka-clients"))
                .collect(Collectors.joining(File.pathSeparator));

        try (ChildProcess service = ChildJvm.of(Service.class)
                .classPath(ServerClassPath.of("kafka-client-3") + File.pathSeparator + others)
                .arguments(coordinatorAddress(), broker.address(), input.name(), output.name())
                .start("old-kafka-client")) {
            service.await("commit the offsets", () -> input.committedOffset(input.name(), 0) == 50);
            assertThat(output.awaitRecords(50))
                    .extracting(record -> record.value() + " in " + record.partition())
                    .isEqualTo(values.stream().map(value -> value + "! in 1").toList());
        }
    }

    static final class Service {
        private Service() {}

        /** Takes the coordinator's address, the broker's address, and the input and output topics. */
        public static void main(String[] arguments) {
            Map<String, Object> producing = Map.of(
                    "bootstrap.servers",
                    arguments[1],
                    "partitioner.class",
                    UserPlugins.LastPartition.class,
                    "interceptor.classes",
                    UserPlugins.Exclaiming.class.getName(),
                    "events",
                    new ConcurrentLinkedQueue<String>());
            Map<String, Object> consuming = Map.of(
                    "bootstrap.servers",
                    arguments[1],
                    "group.id",
                    arguments[2],
                    "key.deserializer",
                    StringDeserializer.class,
                    "value.deserializer",
                    StringDeserializer.class);
            TenonKafkaProducer<String, String> producer = new TenonKafkaProducer<>(
                    Tenon.connect(arguments[0]), "old", producing, new StringSerializer(), new StringSerializer());
            TenonKafkaLoop.Handler<String, String> copy =
                    record -> producer.send(new ProducerRecord<>(arguments[3], record.value()))
                            .get();
            new TenonKafkaLoop<>(producer, consuming, List.of(arguments[2]), copy).run();
        }
    }
}
