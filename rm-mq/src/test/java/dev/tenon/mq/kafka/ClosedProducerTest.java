package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Ports;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

/** A request that is still at work while its application shuts down. It needs no broker. */
class ClosedProducerTest {
    @Test
    void aSendOnAClosedProducerRollsBackEvenIfItsFailureIsCaught() {
        try (InProcessCoordinator coordinator = InProcessCoordinator.start();
                Tenon tenon = Tenon.connect(coordinator.address())) {
            Producer<String, String> producer = new TenonKafkaProducer<>(
                    tenon,
                    "audit",
                    Map.of("bootstrap.servers", Ports.HOST + ":" + Ports.free()),
                    new StringSerializer(),
                    new StringSerializer());
            producer.close();

            assertThatThrownBy(() ->
                            tenon.run(() -> assertThatThrownBy(() -> producer.send(new ProducerRecord<>("orders", "1")))
                                    .isInstanceOf(IllegalStateException.class)))
                    .isInstanceOf(RolledBackException.class)
                    .hasMessageContaining("closed");
        }
    }
}
