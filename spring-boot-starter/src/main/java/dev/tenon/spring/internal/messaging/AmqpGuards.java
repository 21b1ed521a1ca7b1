package dev.tenon.spring.internal.messaging;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.ClassUtils;

/** Refuses, in a global transaction, the sends of Spring AMQP that do not go straight to an AMQP 0-9-1 channel. */
final class AmqpGuards implements BeanPostProcessor, PriorityOrdered {
    private static final String INSTEAD = " Use a plain RabbitTemplate.";

    private static final Set<String> SENDS = Set.of(
            "send",
            "sendToDefault",
            "convertAndSend",
            "sendAndReceive",
            "convertSendAndReceive",
            "convertSendAndReceiveAsType",
            "receiveAndReply",
            "publish");

    private static final List<Class<?>> BATCHERS =
            present("org.springframework.amqp.rabbit.core.BatchingRabbitTemplate");

    private static final List<Class<?>> OTHER_PROTOCOLS = present(
            "org.springframework.rabbit.stream.producer.RabbitStreamOperations",
            "com.rabbitmq.stream.Producer",
            "org.springframework.amqp.rabbitmq.client.RabbitAmqpTemplate",
            "com.rabbitmq.client.amqp.Publisher",
            "org.springframework.amqp.client.AmqpClient",
            "org.springframework.amqp.client.AmqpClient$SendSpec",
            "org.springframework.amqp.client.AmqpClient$SendSpec$MessageSendSpec",
            "org.springframework.amqp.client.AmqpClient$SendSpec$ConvertAndSendSpec");

    private final StarterContext starter;

    AmqpGuards(StarterContext starter) {
        this.starter = starter;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (isAny(BATCHERS, bean)) {
            guardBatching(bean);
        }
        if (!isAny(OTHER_PROTOCOLS, bean)) {
            return bean;
        }
        SendRefusal refusal = new SendRefusal(starter, UnprotectedSend.AMQP);
        Runnable check = () -> refusal.raiseInGlobalTransaction(
                "Tenon does not cover RabbitMQ's stream protocol or AMQP 1.0." + INSTEAD);
        return refusal.isWaived()
                ? bean
                : new SendGuard(check, SENDS, result -> isAny(OTHER_PROTOCOLS, result)).guard(bean);
    }

    /** Early, so that it sees the beans that other post-processors ask for. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    /**
     * The template has a final method, so it can have no stand-in of its class. Each send and flush takes its lock
     * first. There is no waiver: a batch released in a transaction would roll back with other senders' messages in it.
     */
    private void guardBatching(Object template) {
        Client client = Client.of(starter.tenon());
        Runnable check = () -> refuseInGlobalTransaction(
                client,
                "A batch mixes the messages of many senders, so it cannot follow a global transaction." + INSTEAD);
        DirectFieldAccessor fields = new DirectFieldAccessor(template);
        Object lock = Objects.requireNonNull(fields.getPropertyValue("lock"));
        fields.setPropertyValue("lock", new SendGuard(check, Set.of("lock"), result -> false).guard(lock));
    }

    /** For what no setting lets through. The transaction rolls back even if the application catches the exception. */
    static void refuseInGlobalTransaction(Client client, String reason) {
        Participant participant = client.current();
        if (participant != null) {
            IllegalStateException refusal = new IllegalStateException("A send was refused. " + reason);
            participant.markRollbackOnly("a send was refused. " + reason, refusal);
            throw refusal;
        }
    }

    private static boolean isAny(List<Class<?>> types, Object candidate) {
        return types.stream().anyMatch(type -> type.isInstance(candidate));
    }

    private static List<Class<?>> present(String... names) {
        ClassLoader loader = AmqpGuards.class.getClassLoader();
        return Stream.of(names)
                .filter(name -> ClassUtils.isPresent(name, loader))
                .<Class<?>>map(name -> ClassUtils.resolveClassName(name, loader))
                .toList();
    }
}
