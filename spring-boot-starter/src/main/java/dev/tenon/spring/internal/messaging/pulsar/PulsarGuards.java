package dev.tenon.spring.internal.messaging.pulsar;

import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import dev.tenon.spring.internal.messaging.SendGuardPostProcessor;
import java.util.Set;
import java.util.function.Predicate;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;

/** Refuses the sends of Spring's Pulsar templates in a global transaction. */
@ConditionalOnClass(name = "org.springframework.pulsar.core.PulsarTemplate")
final class PulsarGuards extends SendGuardPostProcessor {
    /** A template asks its factory at each send, so guarding the factories reaches templates that are not beans. */
    private static final Set<String> SENDS =
            Set.of("send", "sendAsync", "executeInTransaction", "createProducer", "createSender");

    private static final Predicate<Object> IS_SENDER = instanceOfAny(
            "org.springframework.pulsar.core.PulsarOperations",
            "org.springframework.pulsar.core.PulsarOperations$SendMessageBuilder",
            "org.springframework.pulsar.core.PulsarProducerFactory",
            "org.springframework.pulsar.reactive.core.ReactivePulsarOperations",
            "org.springframework.pulsar.reactive.core.ReactivePulsarOperations$SendMessageBuilder",
            "org.springframework.pulsar.reactive.core.ReactivePulsarSenderFactory");

    PulsarGuards() {
        super(UnprotectedSend.PULSAR, "Tenon does not cover Pulsar.");
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        return IS_SENDER.test(bean) ? guard(bean, SENDS, IS_SENDER) : bean;
    }
}
