package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.stream.Environment;
import dev.tenon.client.RolledBackException;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.AsyncAmqpTemplate;
import org.springframework.amqp.rabbit.batch.SimpleBatchingStrategy;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.BatchingRabbitTemplate;
import org.springframework.boot.SpringBootVersion;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.rabbit.stream.producer.RabbitStreamTemplate;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** The ways to reach RabbitMQ that cannot follow a global transaction. */
@Tag("slow")
class AmqpRefusalsTest {
    /** Nothing listens there: a refusal comes before any connection. */
    private static final int NO_BROKER = Ports.free();

    private static final String AT_NO_BROKER = ".setHost('" + Ports.HOST + "').setPort(" + NO_BROKER + ")";

    private static RabbitMqServer broker;
    private static TestApplication app;

    /** Boot 3 has no AMQP 1.0 clients to compile against, so expressions make and call them. */
    static class Beans {
        @Bean
        ThreadPoolTaskScheduler scheduler() {
            return new ThreadPoolTaskScheduler();
        }

        @Bean
        BatchingRabbitTemplate batching(ConnectionFactory factory, ThreadPoolTaskScheduler scheduler) {
            return new BatchingRabbitTemplate(factory, new SimpleBatchingStrategy(2, 10_000, 600_000), scheduler);
        }

        @Bean
        RabbitStreamTemplate streaming(Environment environment) {
            return new RabbitStreamTemplate(environment, "orders");
        }

        @Bean
        @Lazy
        Object amqpTemplate() {
            String client = "new org.springframework.amqp.rabbitmq.client.";
            return evaluate(
                    client + "RabbitAmqpTemplate(" + client + "SingleAmqpConnectionFactory("
                            + "new com.rabbitmq.client.amqp.impl.AmqpEnvironmentBuilder().build())" + AT_NO_BROKER
                            + ")",
                    null);
        }
    }

    @BeforeAll
    static void start() {
        broker = RabbitMqServer.shared();
        app = TestApplication.start(
                Beans.class,
                "tenon.rabbitmq.enabled=true",
                "spring.rabbitmq.addresses=" + broker.address(),
                "test.library=amqp-1.0",
                "spring.amqp.host=" + Ports.HOST,
                "spring.amqp.port=" + NO_BROKER,
                "spring.rabbitmq.stream.host=" + Ports.HOST,
                "spring.rabbitmq.stream.port=" + NO_BROKER);
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @Test
    void aBatchingTemplateIsRefusedAndKeepsOtherSendersMessages() {
        String exchange = broker.newExchange();
        String queue = broker.newQueue(exchange, "key");
        BatchingRabbitTemplate template = app.bean(BatchingRabbitTemplate.class);

        template.convertAndSend(exchange, "key", "first");
        assertRefused(() -> template.convertAndSend(exchange, "key", "refused"));
        assertRefused(template::flush);
        template.convertAndSend(exchange, "key", "second");

        List<String> batches = new ArrayList<>();
        await().until(() -> batches.addAll(broker.takeBodies(queue)));
        assertThat(batches)
                .singleElement()
                .asString()
                .contains("first", "second")
                .doesNotContain("refused");
    }

    @Test
    void theStreamProtocolAndAmqp10AreRefused() {
        assertRefused(() ->
                app.bean(RabbitStreamTemplate.class).convertAndSend("refused").join());
        if (SpringBootVersion.getVersion().startsWith("3.")) {
            return;
        }
        AsyncAmqpTemplate template = app.bean("amqpTemplate", AsyncAmqpTemplate.class);
        Object client = app.bean("amqpClient", Object.class);

        assertRefused(() -> evaluate("convertAndSend('orders', 'refused')", template));
        assertRefused(() -> template.convertSendAndReceive("orders", "refused").join());
        assertRefused(() -> evaluate("to('orders').body('refused').priority(1).send()", client));
    }

    private static Object evaluate(String expression, Object root) {
        return new SpelExpressionParser().parseExpression(expression).getValue(root);
    }

    private static void assertRefused(ThrowingCallable send) {
        assertThatThrownBy(() -> app.tenon()
                        .run(() -> assertThatThrownBy(send).hasStackTraceContaining("Use a plain RabbitTemplate")))
                .isInstanceOf(RolledBackException.class);
    }
}
