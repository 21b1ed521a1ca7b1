package dev.tenon.mq.rabbitmq;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Tenon;
import dev.tenon.mq.TracedJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.context.Scope;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class RabbitTraceTest {
    @Test
    void underTheOpenTelemetryAgentAMessageArrivesInTheTraceOfItsSend() {
        try (RabbitFixture fixture = new RabbitFixture(RabbitMqServer.shared());
                ChildProcess service = TracedJvm.of(Service.class, "rabbitmq")
                        .arguments(
                                RabbitFixture.coordinatorAddress(),
                                fixture.broker.address(),
                                fixture.resource,
                                fixture.queue)
                        .start("traced-rabbitmq-service")) {
            service.awaitLine("Published.");

            assertThat(fixture.broker.take(fixture.queue))
                    .singleElement()
                    .satisfies(message -> assertThat(String.valueOf(
                                    message.getProps().getHeaders().get("traceparent")))
                            .contains(new String(message.getBody(), StandardCharsets.UTF_8)));
        }
    }

    static final class Service {
        private Service() {}

        /** The message's body is the id of the trace that sends it. */
        public static void main(String[] arguments) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(arguments[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            ConnectionFactory factory = new ConnectionFactory();
            factory.setUri("amqp://" + arguments[1]);
            Connection connection = TenonRabbitMQConnection.open(tenon, arguments[2], factory);
            Channel channel = connection.createChannel();
            Span span =
                    GlobalOpenTelemetry.getTracer("shop").spanBuilder("order").startSpan();
            byte[] trace = span.getSpanContext().getTraceId().getBytes(StandardCharsets.UTF_8);
            try (Scope current = span.makeCurrent()) {
                tenon.run(() -> channel.basicPublish("", arguments[3], null, trace));
            }
            // A plain publish waits for the committed one, and its channel's transaction never commits.
            channel.txSelect();
            channel.basicPublish("", arguments[3], null, null);
            System.out.println("Published.");
            Thread.currentThread().join();
        }
    }
}
