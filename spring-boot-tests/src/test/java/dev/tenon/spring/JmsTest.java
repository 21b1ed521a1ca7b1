package dev.tenon.spring;

import static dev.tenon.spring.RefusalAssertions.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Named.named;

import dev.tenon.client.Propagation;
import dev.tenon.client.TransactionOptions;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSContext;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsMessagingTemplate;
import org.springframework.jms.core.JmsOperations;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.core.SessionCallback;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Boot's JMS beans, on an Artemis broker inside this JVM. */
@Tag("slow")
class JmsTest {
    private static final String BROKER = "vm://7";
    private static TestApplication app;

    static class Forwarder {
        @Autowired
        JmsTemplate jmsTemplate;

        @JmsListener(destination = "inbound")
        void forward(String text) {
            assertRefused(app, () -> jmsTemplate.convertAndSend("forwarded", "in a transaction"), "JMS");
            jmsTemplate.convertAndSend("forwarded", text);
        }
    }

    @Import(Forwarder.class)
    static class Standard {}

    /** The template and its transaction manager share a factory that is not a bean. */
    static class HandMade {
        private final ActiveMQConnectionFactory hidden = new ActiveMQConnectionFactory(BROKER);

        @Bean
        ActiveMQConnectionFactory vendorFactory() {
            return new ActiveMQConnectionFactory(BROKER);
        }

        @Bean
        JmsTemplate jmsTemplate() {
            return new JmsTemplate(hidden);
        }

        @Bean
        JmsMessagingTemplate messaging() {
            return new JmsMessagingTemplate(hidden);
        }

        @Bean
        JmsTransactionManager jmsTransactions() {
            return new JmsTransactionManager(hidden);
        }
    }

    @BeforeAll
    static void start() {
        app = start(Standard.class, "spring.artemis.mode=embedded", "spring.artemis.embedded.enabled=true");
    }

    private static TestApplication start(Class<?> beans, String... settings) {
        List<String> all = new ArrayList<>(List.of(
                "test.library=jms",
                "spring.artemis.mode=native",
                "spring.artemis.embedded.enabled=false",
                "spring.artemis.broker-url=" + BROKER,
                "spring.artemis.embedded.server-id=7"));
        all.addAll(List.of(settings));
        return TestApplication.start(beans, all.toArray(String[]::new));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    static List<Named<BiConsumer<String, String>>> senders() {
        JmsTemplate template = app.bean(JmsTemplate.class);
        ConnectionFactory factory = app.bean(CachingConnectionFactory.class);
        List<Named<BiConsumer<String, String>>> senders = new ArrayList<>(List.<Named<BiConsumer<String, String>>>of(
                named("JmsTemplate", template::convertAndSend),
                named(
                        "JmsMessagingTemplate",
                        (queue, text) -> app.bean(JmsMessagingTemplate.class).convertAndSend(queue, text)),
                named("a template that is not a bean", new JmsTemplate(factory)::convertAndSend),
                named(
                        "a callback",
                        (queue, text) -> template.execute(queue, (session, producer) -> {
                            producer.send(session.createTextMessage(text));
                            return null;
                        })),
                named("JMSContext", (queue, text) -> {
                    try (JMSContext context = factory.createContext()) {
                        context.createProducer().setPriority(5).send(context.createQueue(queue), text);
                    }
                })));
        if (ClassUtils.isPresent("org.springframework.jms.core.JmsClient", null)) {
            senders.add(named("JmsClient", JmsTest::sendWithClient));
        }
        return senders;
    }

    @ParameterizedTest
    @MethodSource("senders")
    void aSendIsRefusedOnlyInAGlobalTransaction(BiConsumer<String, String> sender) {
        String queue = UUID.randomUUID().toString();
        sender.accept(queue, "outside");

        assertRefused(app, () -> sender.accept(queue, "refused"), "Tenon does not cover JMS");
        app.tenon().run(() -> {
            app.tenon().afterCommit(() -> sender.accept(queue, "after the commit"));
            app.tenon()
                    .run(
                            TransactionOptions.defaults().withPropagation(Propagation.NOT_SUPPORTED),
                            () -> sender.accept(queue, "suspended"));
        });

        assertHolds(queue, "outside", "suspended", "after the commit");
    }

    @Test
    void aListenerIsRefusedInItsGlobalTransaction() {
        app.bean(JmsTemplate.class).convertAndSend("inbound", "outside");

        assertHolds("forwarded", "outside");
    }

    @Test
    void aReceiveIsAllowed() {
        JmsTemplate template = app.bean(JmsTemplate.class);
        template.convertAndSend("work", "one");

        assertThat(app.tenon().<Object, RuntimeException>call(() -> template.receiveAndConvert("work")))
                .isEqualTo("one");
    }

    @Test
    void handMadeBeansAreGuardedAndKeepTheirClassesAndTransactions() {
        try (TestApplication own = start(HandMade.class)) {
            JmsTemplate template = own.bean(JmsTemplate.class);
            JmsTemplate vendor = new JmsTemplate(own.bean(ActiveMQConnectionFactory.class));
            TransactionTemplate local = new TransactionTemplate(own.bean(JmsTransactionManager.class));

            assertRefused(own, () -> template.convertAndSend("own", "refused"), "JMS");
            assertRefused(own, () -> vendor.convertAndSend("own", "refused"), "JMS");
            assertRefused(own, () -> own.bean(JmsMessagingTemplate.class).convertAndSend("own", "refused"), "JMS");
            assertRefused(own, () -> local.executeWithoutResult(s -> template.convertAndSend("own", "no")), "JMS");
            local.executeWithoutResult(status -> {
                template.convertAndSend("own", "rolled back locally");
                status.setRollbackOnly();
            });
            local.executeWithoutResult(status -> template.convertAndSend("own", "committed locally"));

            assertHolds("own", "committed locally");
            assertThat(vendor.execute((SessionCallback<Boolean>) ActiveMQSession.class::isInstance))
                    .isTrue();
        }
    }

    @Test
    void thePropertyLetsSendsThrough() {
        try (TestApplication own = start(Object.class, "tenon.allow-unprotected-sends=jms")) {
            own.rollBack(() -> own.bean(JmsTemplate.class).convertAndSend("allowed", "survives"));
        }

        assertHolds("allowed", "survives");
    }

    /** Only Spring 7 has the class. A priority makes it copy the template. */
    private static void sendWithClient(String queue, String text) {
        Class<?> client = ClassUtils.resolveClassName("org.springframework.jms.core.JmsClient", null);
        Class<?> operation = ClassUtils.resolveClassName(client.getName() + "$OperationSpec", null);
        Object spec = call(app.bean(client), client, "destination", String.class, queue);
        call(call(spec, operation, "withPriority", int.class, 4), operation, "send", Object.class, text);
    }

    private static Object call(Object target, Class<?> type, String method, Class<?> parameter, Object argument) {
        return ReflectionUtils.invokeMethod(ReflectionUtils.findMethod(type, method, parameter), target, argument);
    }

    private static void assertHolds(String queue, String... texts) {
        JmsOperations template = app.bean(JmsTemplate.class);
        await().untilAsserted(() -> {
            List<String> held = new ArrayList<>();
            template.browse(queue, (session, browser) -> {
                for (var messages = browser.getEnumeration(); messages.hasMoreElements(); ) {
                    held.add(((TextMessage) messages.nextElement()).getText());
                }
                return null;
            });
            assertThat(held).containsExactly(texts);
        });
    }
}
