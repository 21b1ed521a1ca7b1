package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.ClassUtils;

/** Refuses the sends of Spring's Pulsar templates in a global transaction. */
final class PulsarGuards implements BeanPostProcessor, PriorityOrdered {
    /** A template asks its factory at each send, so guarding the factories reaches templates that are not beans. */
    private static final Set<String> SENDS =
            Set.of("send", "sendAsync", "executeInTransaction", "createProducer", "createSender");

    private static final List<Class<?>> SENDERS = present(
            "core.PulsarOperations",
            "core.PulsarOperations$SendMessageBuilder",
            "core.PulsarProducerFactory",
            "reactive.core.ReactivePulsarOperations",
            "reactive.core.ReactivePulsarOperations$SendMessageBuilder",
            "reactive.core.ReactivePulsarSenderFactory");

    private final StarterContext starter;

    PulsarGuards(StarterContext starter) {
        this.starter = starter;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (!isSender(bean)) {
            return bean;
        }
        SendRefusal refusal = new SendRefusal(starter, UnprotectedSend.PULSAR);
        Runnable check = () -> refusal.raiseInGlobalTransaction("Tenon does not cover Pulsar.");
        return refusal.isWaived() ? bean : new SendGuard(check, SENDS, PulsarGuards::isSender).guard(bean);
    }

    /** Early, so that it sees the beans that other post-processors ask for. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    private static boolean isSender(Object candidate) {
        return SENDERS.stream().anyMatch(type -> type.isInstance(candidate));
    }

    private static List<Class<?>> present(String... names) {
        ClassLoader loader = PulsarGuards.class.getClassLoader();
        return Stream.of(names)
                .map(name -> "org.springframework.pulsar." + name)
                .filter(name -> ClassUtils.isPresent(name, loader))
                .<Class<?>>map(name -> ClassUtils.resolveClassName(name, loader))
                .toList();
    }
}
