package dev.tenon.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.AsyncRabbitTemplate;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.CorrelationData;
import org.springframework.amqp.rabbit.connection.SimpleRoutingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ThreadChannelConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.transaction.RabbitTransactionManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import org.springframework.expression.common.LiteralExpression;
import org.springframework.transaction.support.TransactionTemplate;

class RabbitMqTest {
    private static final String KEY = "key";

    private static RabbitMqServer broker;
    private static TestApplication app;

    private final String exchange = broker.newExchange();
    private final String queue = broker.newQueue(exchange, KEY);

    static class Factories {
        @Bean
        @Primary
        CachingConnectionFactory confirming() {
            CachingConnectionFactory factory = new CachingConnectionFactory(Ports.HOST, Ports.free());
            factory.setAddresses(broker.address());
            factory.setPublisherConfirmType(CachingConnectionFactory.ConfirmType.CORRELATED);
            factory.setPublisherReturns(true);
            return factory;
        }

        @Bean
        CachingConnectionFactory plain() {
            return unconfirmed();
        }

        @Bean
        ThreadChannelConnectionFactory perThread() {
            return new ThreadChannelConnectionFactory(broker.connectionFactory());
        }

        @Bean
        SimpleRoutingConnectionFactory routing() {
            SimpleRoutingConnectionFactory routing = new SimpleRoutingConnectionFactory();
            routing.setDefaultTargetConnectionFactory(unconfirmed());
            routing.setTargetConnectionFactories(Map.of("eu", unconfirmed()));
            return routing;
        }
    }

    /** What an application has with Boot's own factory: a queue that the first connection declares, and a listener. */
    @Import(Forwarder.class)
    static class Standard {
        @Bean
        Queue input(Environment settings) {
            return new Queue(settings.getRequiredProperty("input"));
        }
    }

    public static class Forwarder {
        @GlobalTransactional
        @RabbitListener(queues = "${input}")
        public void forward(String order, Channel channel) throws IOException {
            channel.basicPublish("", order.substring(order.indexOf(' ') + 1), null, order.getBytes(UTF_8));
            if (order.startsWith("failing")) {
                throw new IllegalStateException("The work failed.");
            }
        }
    }

    private static CachingConnectionFactory unconfirmed() {
        return new CachingConnectionFactory(Ports.HOST, broker.port());
    }

    @BeforeAll
    static void start() {
        broker = RabbitMqServer.shared();
        app = TestApplication.start(Factories.class, "tenon.rabbitmq.enabled=true");
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    static Stream<Named<RabbitTemplate>> templates() {
        RabbitTemplate publishing = template("confirming");
        publishing.setUsePublisherConnection(true);
        RabbitTemplate routed = template("routing");
        routed.setSendConnectionFactorySelectorExpression(new LiteralExpression("eu"));
        return Stream.of(
                Named.of("Boot's bean", app.bean(RabbitTemplate.class)),
                Named.of("on the publisher connection", publishing),
                Named.of("transacted", transacted("plain")),
                Named.of("a channel for each thread", template("perThread")),
                Named.of("the default route", template("routing")),
                Named.of("a selected route", routed));
    }

    @ParameterizedTest
    @MethodSource("templates")
    void onlyWhatCommitsIsDeliveredAndInOrder(RabbitTemplate template) {
        app.rollBack(() -> send(template, "rolled back"));
        app.tenon().run(() -> {
            send(template, "committed");
            assertThat(broker.takeBodies(queue)).isEmpty();
        });
        send(template, "plain");

        assertArrives("committed", "plain");
    }

    @Test
    void correlatedConfirmsAndReturnsGoToTheRightSends() throws Exception {
        RabbitTemplate template = template("confirming");
        List<String> confirmed = new CopyOnWriteArrayList<>();
        List<String> returned = new CopyOnWriteArrayList<>();
        template.setConfirmCallback((data, ack, cause) -> confirmed.add(data.getId() + " " + ack));
        template.setReturnsCallback(message -> returned.add(message.getRoutingKey()));
        template.setMandatory(true);
        CorrelationData unroutable = new CorrelationData("unroutable");

        template.invoke(same -> {
            app.tenon().run(() -> {
                CorrelationData prepared = new CorrelationData("prepared");
                template.convertAndSend(exchange, KEY, "prepared", prepared);
                assertThat(prepared.getFuture()).succeedsWithin(30, SECONDS);
                template.waitForConfirmsOrDie(30_000);
            });
            app.rollBack(() -> assertThatThrownBy(
                            () -> template.convertAndSend("missing", KEY, "bad", new CorrelationData("bad")))
                    .isInstanceOf(AmqpException.class)
                    .hasMessageContaining("no exchange"));
            template.convertAndSend(exchange, "nowhere", "plain", unroutable);
            return true;
        });

        assertThat(unroutable.getFuture()).succeedsWithin(30, SECONDS);
        assertThat(unroutable.getReturned()).isNotNull();
        await().untilAsserted(() ->
                assertThat(confirmed).containsExactlyInAnyOrder("prepared true", "bad false", "unroutable true"));
        assertThat(returned).containsExactly("nowhere");
        assertArrives("prepared");
    }

    @Test
    void aRabbitTransactionManagerWithdrawsWhatItRollsBack() {
        RabbitTemplate template = transacted("plain");
        TransactionTemplate local = new TransactionTemplate(new RabbitTransactionManager(factory("plain")));

        app.rollBack(() -> local.executeWithoutResult(status -> send(template, "rolled back globally")));
        app.tenon().run(() -> {
            local.executeWithoutResult(status -> {
                send(template, "rolled back locally");
                status.setRollbackOnly();
            });
            local.executeWithoutResult(status -> send(template, "committed"));
        });

        assertArrives("committed");
    }

    @Test
    void aTransactedListenerPublishesOnItsOwnChannel() {
        String input = broker.newQueue(exchange, "input");
        RabbitTemplate template = transacted("plain");
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(factory("plain"));
        container.setQueueNames(input);
        container.setChannelTransacted(true);
        container.setReceiveTimeout(50);
        container.setMessageListener(message -> {
            app.rollBack(() -> send(template, "rolled back"));
            app.tenon().run(() -> send(template, "forwarded"));
        });
        container.start();
        try {
            template.convertAndSend(exchange, "input", "order");
            assertArrives("forwarded");
        } finally {
            container.stop();
        }
        assertThat(broker.takeBodies(input)).as("unacknowledged").isEmpty();
    }

    @Test
    void everyWayToSendAndReceiveIsRefused() {
        RabbitTemplate direct = template("plain");
        RabbitTemplate temporary = template("plain");
        temporary.setUseTemporaryReplyQueues(true);
        SimpleMessageListenerContainer replies = new SimpleMessageListenerContainer(factory("plain"));
        replies.setQueueNames(broker.newQueue(exchange, "replies"));
        replies.setReceiveTimeout(50);
        AsyncRabbitTemplate async = new AsyncRabbitTemplate(template("plain"), replies);
        async.start();
        try {
            assertRefused("NOT_SUPPORTED", () -> direct.convertSendAndReceive(exchange, KEY, "request"));
            assertRefused("NOT_SUPPORTED", () -> temporary.convertSendAndReceive(exchange, KEY, "request"));
            assertRefused(
                    "NOT_SUPPORTED",
                    () -> async.convertSendAndReceive(exchange, KEY, "request").join());
        } finally {
            async.stop();
            direct.stop();
        }

        app.tenon()
                .run(() -> direct.convertAndSend(exchange, KEY, "names a reply queue", message -> {
                    message.getMessageProperties().setReplyTo("replies");
                    return message;
                }));
        assertArrives("names a reply queue");
    }

    @Test
    void aRouteAddedLaterIsRefused() {
        SimpleRoutingConnectionFactory routing = app.bean("routing", SimpleRoutingConnectionFactory.class);
        CachingConnectionFactory late = unconfirmed();
        routing.setTargetConnectionFactories(Map.of("late", late));
        RabbitTemplate selecting = template("routing");
        selecting.setSendConnectionFactorySelectorExpression(new LiteralExpression("late"));

        assertRefused("a bean", () -> send(selecting, "refused"));
        send(selecting, "outside");

        assertArrives("outside");
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"none", "correlated"})
    void bootsOwnFactoryCommitsThroughAnOutageAndRecovers(String confirms) {
        String input = "input-" + UUID.randomUUID();
        try (Relay relay = Relay.to(broker.port());
                TestApplication standard = TestApplication.start(
                        Standard.class,
                        "tenon.rabbitmq.enabled=true",
                        "input=" + input,
                        "spring.rabbitmq.addresses=" + relay.address(),
                        "spring.rabbitmq.publisher-confirm-type=" + confirms,
                        "spring.rabbitmq.listener.simple.default-requeue-rejected=false")) {
            RabbitTemplate template = standard.bean(RabbitTemplate.class);
            template.convertAndSend(input, "failing " + queue);
            template.convertAndSend(input, "forwarded " + queue);
            assertArrives("forwarded " + queue);
            standard.tenon().run(() -> send(template, "before"));
            assertArrives("before");

            relay.refuse();
            await().untilAsserted(() ->
                    assertThatThrownBy(() -> template.receive(queue)).isInstanceOf(AmqpException.class));
            standard.tenon().run(() -> send(template, "first"));
            assertThatThrownBy(() -> template.convertAndSend(input, "plain")).isInstanceOf(AmqpException.class);
            standard.rollBack(() -> assertThatThrownBy(() -> template.convertAndSend("amq.direct", KEY, "unknown"))
                    .hasMessageContaining("Cannot connect"));
            Xid last = standard.tenon().call(() -> {
                send(template, "second");
                return standard.tenon().current().orElseThrow();
            });
            relay.heal();

            await().atMost(60, SECONDS)
                    .until(() -> standard.tenon().status(last).phaseTwo() == Status.PhaseTwo.DONE);
            send(template, "plain");
            template.convertAndSend(input, "again " + queue);
            List<String> arrived = new ArrayList<>();
            await().atMost(60, SECONDS).until(() -> arrived.addAll(broker.takeBodies(queue)) && arrived.size() >= 4);
            assertThat(arrived).startsWith("first", "second").contains("plain", "again " + queue);
        }
    }

    private static ConnectionFactory factory(String bean) {
        return app.bean(bean, ConnectionFactory.class);
    }

    private static RabbitTemplate template(String factory) {
        return new RabbitTemplate(factory(factory));
    }

    private static RabbitTemplate transacted(String factory) {
        RabbitTemplate template = template(factory);
        template.setChannelTransacted(true);
        return template;
    }

    private void send(RabbitTemplate template, String text) {
        template.convertAndSend(exchange, KEY, text);
    }

    private void assertArrives(String... expected) {
        List<String> arrived = new ArrayList<>();
        await().atMost(60, SECONDS)
                .until(() -> arrived.addAll(broker.takeBodies(queue)) && arrived.size() >= expected.length);
        assertThat(arrived).containsExactly(expected);
    }

    private static void assertRefused(String wayOut, Runnable send) {
        assertThatThrownBy(() ->
                        app.tenon().run(() -> assertThatThrownBy(send::run).hasStackTraceContaining(wayOut)))
                .isInstanceOf(RolledBackException.class);
    }
}
