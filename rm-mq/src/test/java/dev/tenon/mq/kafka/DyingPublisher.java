package dev.tenon.mq.kafka;

import dev.tenon.client.Tenon;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Commits two records, freezes at a step of publishing them, and waits to be killed. */
final class DyingPublisher {
    static final String FROZEN = "The publisher is frozen.";

    private DyingPublisher() {}

    /** Takes the coordinator's address, the broker's address, the resource, the topic and the step. */
    public static void main(String[] arguments) throws Exception {
        Tenon tenon = Tenon.connect(arguments[0]);
        PausingProducerFactory pauser = new PausingProducerFactory();
        Producer<String, String> producer = new TenonKafkaProducer<>(
                tenon,
                arguments[2],
                Map.of("bootstrap.servers", arguments[1]),
                new StringSerializer(),
                new StringSerializer(),
                pauser);
        tenon.run(() -> {
            producer.send(new ProducerRecord<>(arguments[3], 0, null, "a")).get();
            producer.send(new ProducerRecord<>(arguments[3], 1, null, "b")).get();
            pauser.freezeAt(PausingProducerFactory.Step.valueOf(arguments[4]));
        });
        pauser.awaitFrozen();
        System.out.println(FROZEN);
        Thread.currentThread().join();
    }
}
