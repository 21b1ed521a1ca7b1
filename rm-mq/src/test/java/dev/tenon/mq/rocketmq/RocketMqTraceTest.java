package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import dev.tenon.mq.TracedJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.context.Scope;
import java.time.Duration;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class RocketMqTraceTest {
    /** On a 4.9 broker, the trace of a batch would replace those of its messages. */
    @Test
    void underTheOpenTelemetryAgentEachMessageArrivesInTheTraceOfItsSend() {
        try (RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V4_9));
                ChildProcess service = TracedJvm.of(Service.class, "rocketmq-client")
                        .arguments(
                                SharedServers.COORDINATOR.address(), fixture.broker.nameServerAddress(), fixture.topic)
                        .start("traced-rocketmq-service")) {
            service.awaitLine("All are committed.");
            eventually().until(() -> fixture.delivered().size() == 8);

            assertThat(fixture.broker.delivered(fixture.topic)).allSatisfy(message -> {
                String[] sender = RocketMqAdmin.text(message).split("-", -1);
                // The agent's span for the publication has taken the sender's place.
                assertThat(message.getProperty("traceparent"))
                        .contains(sender[0])
                        .doesNotContain(sender[1]);
            });
        }
    }

    static final class Service {
        private Service() {}

        /** Each message's body is the ids of the trace and the span that send it. */
        public static void main(String[] arguments) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(arguments[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            DefaultMQProducer producer = new TenonRocketMQProducer(tenon, arguments[2], arguments[2]);
            producer.setNamesrvAddr(arguments[1]);
            producer.setSendMsgTimeout(60_000);
            producer.start();
            tenon.run(() -> {
                for (int i = 0; i < 8; i++) {
                    Span span = GlobalOpenTelemetry.getTracer("shop")
                            .spanBuilder("order")
                            .startSpan();
                    String ids = span.getSpanContext().getTraceId() + "-"
                            + span.getSpanContext().getSpanId();
                    try (Scope current = span.makeCurrent()) {
                        producer.send(new Message(arguments[2], ids.getBytes(UTF_8)));
                    }
                }
            });
            System.out.println("All are committed.");
            Thread.currentThread().join();
        }
    }
}
