package dev.tenon.spring;

import static dev.tenon.spring.RefusalAssertions.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.spring.StreamApplication.Output;
import dev.tenon.testkit.kafka.KafkaBroker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.springframework.cloud.stream.binder.kafka.support.ProducerConfigCustomizer;
import org.springframework.cloud.stream.function.StreamBridge;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.support.GenericMessage;

/** One application with several binders, on real brokers. */
@Tag("slow")
class StreamTest {
    static final List<Output> COVERED = new ArrayList<>();
    static final List<Output> PARTITIONED = new ArrayList<>();
    private static final List<Output> BOUND_LATE = new ArrayList<>();

    private static StreamApplication service;
    private static TestApplication app;
    private static Output shouted;
    private static Output ownTransactions;
    private static Output batched;

    static class Beans {
        @Bean
        Function<String, String> shout() {
            return text -> text + "!";
        }

        @Bean
        ProducerConfigCustomizer limits() {
            return (config, binding, destination) -> {
                if ("undeclared".equals(binding)) {
                    config.put("max.request.size", 5_000_000);
                }
            };
        }
    }

    @BeforeAll
    static void start() {
        String kafka = "environment.spring.cloud.stream.kafka.binder.";
        service = new StreamApplication()
                .withKafka()
                .withRocketMq()
                .withRabbitMq()
                .set(
                        "default-binder=kafka",
                        "binders.kafka.type=kafka",
                        "binders.kafka-own.type=kafka",
                        "binders.kafka-own.inherit-environment=false",
                        "binders.kafka-own." + kafka + "brokers="
                                + KafkaBroker.shared().address(),
                        "binders.kafka-own.environment.spring.kafka.producer.value-serializer="
                                + ByteArraySerializer.class.getName(),
                        "binders.kafka-tx.type=kafka",
                        "binders.kafka-tx." + kafka + "transaction.transaction-id-prefix=tx-${random.uuid}-",
                        "binders.kafka-tx." + kafka + "transaction.producer.configuration.acks=all",
                        "binders.rocketmq.type=rocketmq",
                        "binders.rabbit.type=rabbit",
                        "binders.rabbit-own.type=rabbit",
                        "binders.rabbit-own.environment.spring.rabbitmq.publisher-confirm-type=correlated",
                        "binders.memory.type=memory",
                        "bindings.shout-in-0.binder=memory",
                        "dynamic-destination-cache-size=3");
        COVERED.addAll(List.of(
                service.dynamic("kafka"),
                service.dynamic("kafka-own"),
                service.dynamic("kafka-tx"),
                service.declared("sync", "kafka", "sync=true", "compression-type=gzip", "batch-timeout=20"),
                service.dynamic("rocketmq"),
                service.declared("async", "rocketmq", "send-type=Async", "group=own-group"),
                service.declared("oneway", "rocketmq", "send-type=OneWay"),
                service.dynamic("rabbit"),
                service.dynamic("rabbit-own"),
                service.declared("transacted", "rabbit", "transacted=true")));
        PARTITIONED.addAll(List.of(
                service.partitioned("orders", "kafka"),
                service.partitioned("payments", "rocketmq"),
                service.partitioned("parcels", "rabbit-own")));
        BOUND_LATE.addAll(List.of(
                service.dynamic("kafka"),
                service.dynamic("kafka-own"),
                service.declared("large", "kafka", "configuration.max.request.size=2000000"),
                service.dynamic("rocketmq"),
                service.declared("small", "rocketmq", "max-message-size=100000"),
                service.dynamic("rabbit"),
                service.dynamic("rabbit-own")));
        shouted = service.declared("shout-out-0", "kafka");
        ownTransactions = service.declared("half", "rocketmq", "producer-type=Trans", "group=half-group");
        batched = service.declared("batched", "rabbit", "batching-enabled=true", "batch-size=1");
        app = startInstance();
    }

    private static TestApplication startInstance(String... settings) {
        List<String> all = new ArrayList<>(List.of(settings));
        all.add("spring.cloud.function.definition=shout");
        return service.start(Beans.class, all.toArray(String[]::new));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @ParameterizedTest
    @FieldSource("COVERED")
    void onlyWhatCommitsIsDelivered(Output output) {
        assertFollowsTheTransaction(text -> output.send(app, text), output, "");
    }

    @Test
    void aFunctionsResultTakesPart() {
        MessageChannel input = app.bean("shout-in-0", MessageChannel.class);

        assertFollowsTheTransaction(text -> input.send(new GenericMessage<>(text)), shouted, "!");
    }

    @ParameterizedTest
    @FieldSource("PARTITIONED")
    void aPlainSendDoesNotOvertakeACommittedOne(Output output) {
        List<String> sent = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            String committed = "m9 committed " + i;
            app.tenon().run(() -> output.send(app, committed));
            output.send(app, "m9 plain " + i);
            sent.addAll(List.of(committed, "m9 plain " + i));
        }

        assertArriveInOrder(output, "m9", sent);
    }

    @Test
    void transactionsOfTwoInstancesKeepTheirOrder() {
        try (TestApplication second = startInstance()) {
            for (Output output : PARTITIONED) {
                List<String> sent = new ArrayList<>();
                for (int i = 0; i < 20; i++) {
                    TestApplication instance = i % 2 == 0 ? app : second;
                    String text = "m8 " + i;
                    instance.tenon().run(() -> output.send(instance, text));
                    sent.add(text);
                }
                assertArriveInOrder(output, "m8", sent);
            }
        }
    }

    @Test
    void aRestartedServiceDeliversWithoutSendingAgain() {
        String name = "spring.application.name=restarted-" + Long.toHexString(System.nanoTime());
        Xid xid;
        try (GlobalTransaction transaction = app.tenon().begin()) {
            xid = transaction.xid();
            try (TestApplication before = startInstance(name)) {
                before.tenon().join(xid, () -> BOUND_LATE.forEach(output -> output.send(before, "kept")));
            }
            transaction.commit();
        }
        BOUND_LATE.forEach(output -> assertThat(output.delivered()).isEmpty());

        try (TestApplication after = startInstance(name)) {
            awaitDone(xid);
            BOUND_LATE.forEach(output -> assertDelivered(output, "kept"));
        }
    }

    @Test
    void anUnknownBinderIsRefused() {
        Output output = service.dynamic("memory");

        assertRefused(app, () -> output.send(app, "refused"), "its binder is not one that Tenon covers");
        output.send(app, "outside");

        assertDelivered(output, "outside");
    }

    @Test
    void anAsynchronousBridgeIsRefused() {
        Output output = service.dynamic("kafka");
        app.bean(StreamBridge.class).setAsync(true);
        try {
            assertRefused(app, () -> output.send(app, "refused"), "StreamBridge.setAsync");
            output.send(app, "outside");
        } finally {
            app.bean(StreamBridge.class).setAsync(false);
        }

        assertDelivered(output, "outside");
    }

    @Test
    void rocketMqsOwnTransactionsAreRefused() {
        assertRefused(app, () -> ownTransactions.send(app, "refused"), "producer-type");

        assertThat(ownTransactions.delivered()).isEmpty();
    }

    @Test
    void rabbitsBatchingIsRefused() {
        assertRefused(app, () -> batched.send(app, "refused"), "batching-enabled");
        batched.send(app, "outside");

        assertDelivered(batched, "outside");
    }

    @Test
    void aBindingThatNothingWouldServeAfterARestartIsRefused() {
        Output output = new Output("undeclared", "kafka", KafkaBroker.shared().topic("undeclared", 1)::values);

        assertRefused(app, () -> output.send(app, "refused"), "not known at start-up");

        assertThat(output.delivered()).isEmpty();
    }

    /** The first send, which makes the binding, is in a transaction. */
    private static void assertFollowsTheTransaction(Consumer<String> send, Output output, String suffix) {
        app.rollBack(() -> send.accept("rolled back"));
        send.accept("outside");
        assertDelivered(output, "outside" + suffix);

        Xid xid = app.tenon().call(() -> {
            send.accept("committed");
            assertThat(output.delivered()).containsExactly("outside" + suffix);
            return app.tenon().current().orElseThrow();
        });

        awaitDone(xid);
        assertDelivered(output, "outside" + suffix, "committed" + suffix);
    }

    private static void assertArriveInOrder(Output output, String prefix, List<String> sent) {
        await().atMost(Duration.ofMinutes(1)).until(() -> output.delivered().containsAll(sent));
        assertThat(output.delivered())
                .filteredOn(text -> text.startsWith(prefix))
                .containsExactlyElementsOf(sent);
    }

    private static void assertDelivered(Output output, String... texts) {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(output.delivered()).containsExactlyInAnyOrder(texts));
    }

    private static void awaitDone(Xid xid) {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> app.tenon().status(xid).phaseTwo() == Status.PhaseTwo.DONE);
    }
}
