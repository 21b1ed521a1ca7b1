package dev.tenon.spring;

import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import org.springframework.cloud.stream.function.StreamBridge;
import org.springframework.messaging.support.MessageBuilder;

/** The settings of a Spring Cloud Stream application. Each start is another instance of the same service. */
final class StreamApplication {
    private static final String PREFIX = "spring.cloud.stream.";

    /** A binding, and what has reached its new destination. */
    record Output(String binding, String binder, Supplier<List<String>> bodies) {
        /** The converter in the RocketMQ binder's jar quotes text, for every binder. */
        List<String> delivered() {
            return bodies.get().stream().map(body -> body.replace("\"", "")).toList();
        }

        /** All with one partition key. */
        void send(TestApplication app, String text) {
            app.bean(StreamBridge.class)
                    .send(
                            binding,
                            binder,
                            MessageBuilder.withPayload(text)
                                    .setHeader("order", 1)
                                    .build());
        }

        @Override
        public String toString() {
            return binding.replaceAll("-.*", "") + " on " + binder;
        }
    }

    private final List<String> settings = new ArrayList<>(List.of(
            "test.library=stream",
            "spring.application.name=stream-" + UUID.randomUUID().toString().substring(0, 8),
            "spring.cloud.function.autodetect=false",
            PREFIX + "function.autodetect=false",
            "logging.level.org.apache.kafka=warn",
            PREFIX + "binding-retry-interval=0"));

    /** Names start after {@code spring.cloud.stream.}. */
    StreamApplication set(String... streamSettings) {
        for (String setting : streamSettings) {
            settings.add(PREFIX + setting);
        }
        return this;
    }

    StreamApplication withKafka() {
        settings.add("tenon.kafka.enabled=true");
        settings.add("spring.kafka.bootstrap-servers=" + KafkaBroker.shared().address());
        return this;
    }

    StreamApplication withRocketMq() {
        return set(
                "rocketmq.binder.name-server=" + RocketMqServer.shared().nameServerAddress(),
                "rocketmq.default.producer.enable-msg-trace=false",
                "rocketmq.default.producer.send-msg-timeout=30000");
    }

    StreamApplication withRabbitMq() {
        settings.add("tenon.rabbitmq.enabled=true");
        settings.add("spring.rabbitmq.addresses=" + RabbitMqServer.shared().address());
        return set("rabbit.default.producer.exchange-type=direct");
    }

    /** A destination that no property names. The binder's name starts with its type. */
    Output dynamic(String binder) {
        if (binder.startsWith("kafka")) {
            KafkaTopic topic = KafkaBroker.shared().createTopic("dynamic-" + UUID.randomUUID(), 4, Map.of());
            return new Output(topic.name(), binder, topic::values);
        }
        if (binder.startsWith("rocketmq")) {
            String topic = RocketMqServer.shared().newTopic("dynamic");
            return new Output(topic, binder, () -> RocketMqServer.shared().deliveredBodies(topic));
        }
        if (binder.startsWith("rabbit")) {
            RabbitMqServer broker = RabbitMqServer.shared();
            String exchange = broker.newExchange();
            String queue = broker.newQueue(exchange, exchange);
            for (String partition : List.of("-0", "-1", "-2", "-3")) {
                broker.onChannel(channel -> channel.queueBind(queue, exchange, exchange + partition));
            }
            List<String> taken = new ArrayList<>();
            return new Output(exchange, binder, () -> {
                taken.addAll(broker.takeBodies(queue));
                return List.copyOf(taken);
            });
        }
        String name = "dynamic-" + UUID.randomUUID();
        return new Output(name, binder, () -> MemoryBinder.delivered(name));
    }

    /** @param producerSettings those that are particular to the type of binder */
    Output declared(String binding, String binder, String... producerSettings) {
        Output destination = dynamic(binder);
        set(
                "bindings." + binding + ".destination=" + destination.binding(),
                "bindings." + binding + ".binder=" + binder);
        for (String setting : producerSettings) {
            set(binder.replaceAll("-.*", "") + ".bindings." + binding + ".producer." + setting);
        }
        return new Output(binding, binder, destination.bodies());
    }

    Output partitioned(String binding, String binder) {
        set(
                "bindings." + binding + ".producer.partition-key-expression=headers['order']",
                "bindings." + binding + ".producer.partition-count=4");
        return declared(binding, binder);
    }

    TestApplication start(Class<?> configuration, String... more) {
        List<String> all = new ArrayList<>(settings);
        all.addAll(List.of(more));
        return TestApplication.start(configuration, all.toArray(String[]::new));
    }
}
