package dev.tenon.system.messages;

import dev.tenon.client.Tenon;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Commits one record, and runs until it is killed. */
final class KafkaOnlyService {
    private KafkaOnlyService() {}

    /** Takes the coordinator's address, the broker's address and the topic. */
    public static void main(String[] arguments) throws Exception {
        Tenon tenon = Tenon.connect(arguments[0]);
        Producer<String, String> producer = new TenonKafkaProducer<>(
                tenon,
                "kafka-only",
                Map.of("bootstrap.servers", arguments[1]),
                new StringSerializer(),
                new StringSerializer());
        tenon.run(
                () -> producer.send(new ProducerRecord<>(arguments[2], "alone")).get());
        System.out.println("Committed.");
        Thread.currentThread().join();
    }
}
