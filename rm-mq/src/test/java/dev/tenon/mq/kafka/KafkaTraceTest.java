package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import dev.tenon.mq.TracedJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.kafka.KafkaTopic;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.context.Scope;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class KafkaTraceTest extends KafkaFixture {
    @Test
    void underTheOpenTelemetryAgentEachRecordCarriesTheTraceOfItsSend() {
        KafkaTopic topic = broker.createTopic(1);
        try (ChildProcess service = TracedJvm.of(TracedService.class, "kafka")
                .arguments(coordinatorAddress(), broker.address(), topic.name())
                .start("traced-service")) {
            service.awaitLine(TracedService.COMMITTED);
            List<ConsumerRecord<String, String>> records = topic.awaitRecords(2);

            assertThat(records).hasSize(2).allSatisfy(record -> {
                assertThat(record.headers().headers("traceparent"))
                        .extracting(header -> new String(header.value(), UTF_8))
                        .singleElement()
                        .asString()
                        .startsWith("00-" + record.key() + "-" + record.value() + "-");
                service.await(
                        "log the span of the publishing in the same trace",
                        () -> service.output()
                                .lines()
                                .anyMatch(line -> line.contains(record.key()) && line.contains("PRODUCER")));
            });
        }
    }

    static final class TracedService {
        static final String COMMITTED = "The transaction is committed.";

        private TracedService() {}

        /** Takes the two addresses and the topic. Each record's key and value are the ids of its trace and span. */
        public static void main(String[] arguments) throws Exception {
            Tenon tenon = Tenon.connect(arguments[0]);
            Producer<String, String> producer = new TenonKafkaProducer<>(
                    tenon,
                    "traced",
                    Map.of("bootstrap.servers", arguments[1]),
                    new StringSerializer(),
                    new StringSerializer());
            tenon.run(() -> {
                for (String request : List.of("first", "second")) {
                    Span span = GlobalOpenTelemetry.getTracer("shop")
                            .spanBuilder(request)
                            .startSpan();
                    try (Scope ignored = span.makeCurrent()) {
                        producer.send(new ProducerRecord<>(
                                        arguments[2],
                                        span.getSpanContext().getTraceId(),
                                        span.getSpanContext().getSpanId()))
                                .get();
                    }
                    span.end();
                }
            });
            System.out.println(COMMITTED);
            Thread.currentThread().join();
        }
    }
}
