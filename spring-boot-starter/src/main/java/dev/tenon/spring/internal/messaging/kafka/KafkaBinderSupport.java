package dev.tenon.spring.internal.messaging.kafka;

import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import dev.tenon.spring.internal.messaging.stream.BindingRouters;
import dev.tenon.spring.internal.messaging.stream.UncoveredBindingException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.springframework.cloud.stream.binder.ExtendedProducerProperties;
import org.springframework.cloud.stream.binder.kafka.KafkaMessageChannelBinder;
import org.springframework.cloud.stream.binder.kafka.properties.KafkaExtendedBindingProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.integration.kafka.outbound.KafkaProducerMessageHandler;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.util.ReflectionUtils;

/** Covers the producer factories that Spring Cloud Stream's Kafka binder makes. */
record KafkaBinderSupport(BrokerPostProcessor broker) implements BinderSupport {
    private static final Pattern AFFECTS_DELIVERY =
            Pattern.compile("(bootstrap|security|sasl|ssl)\\..*|max\\.request\\.size|buffer\\.memory");

    @Override
    public Bindings attach(String name, ApplicationContext context, Map<String, String> declared) {
        KafkaMessageChannelBinder binder = context.getBean(KafkaMessageChannelBinder.class);
        BindingRouters<KafkaSendRouter<byte[], byte[]>> shared =
                new BindingRouters<>(broker, name, AFFECTS_DELIVERY.asMatchPredicate());
        ProducerFactory<byte[], byte[]> transactional = binder.getTransactionalProducerFactory();
        if (transactional != null) {
            // All bindings use it, and a listener may hold one of its producers before any output is bound.
            KafkaSendRouter<byte[], byte[]> router = maker(transactional).apply(broker.resourceOfBinder(name));
            transactional.addPostProcessor(router);
            broker.add(router);
        } else {
            Set<String> bindings = new TreeSet<>(declared.keySet());
            bindings.addAll(context.getBean(KafkaExtendedBindingProperties.class)
                    .getBindings()
                    .keySet());
            declare(shared, binder, BindingRouters.ANY_BINDING, BindingRouters.ANY_BINDING);
            bindings.forEach(binding -> declare(shared, binder, binding, declared.getOrDefault(binding, binding)));
        }
        return (binding, handler) -> {
            ProducerFactory<byte[], byte[]> factory = factoryOf(Objects.requireNonNull(handler));
            if (factory.getPostProcessors().stream().anyMatch(KafkaSendRouter.class::isInstance)) {
                return;
            }
            if (factory.transactionCapable()) {
                throw new UncoveredBindingException("Make the producer factory of its transaction manager a bean.");
            }
            factory.addPostProcessor(shared.routerFor(binding, settings(binding, factory), maker(factory)));
            // The binder has already made a producer, to count the partitions.
            factory.reset();
        };
    }

    /** Has the binder make the binding's factory, with the application's customizers, without binding anything. */
    @SuppressWarnings("unchecked")
    private void declare(
            BindingRouters<KafkaSendRouter<byte[], byte[]>> shared,
            KafkaMessageChannelBinder binder,
            String binding,
            String topic) {
        var properties = new ExtendedProducerProperties<>(binder.getExtendedProducerProperties(binding));
        properties.populateBindingName(binding);
        Method make = Objects.requireNonNull(ReflectionUtils.findMethod(
                binder.getClass(),
                "getProducerFactory",
                String.class,
                ExtendedProducerProperties.class,
                String.class,
                String.class));
        ReflectionUtils.makeAccessible(make);
        var factory = (ProducerFactory<byte[], byte[]>) Objects.requireNonNull(
                ReflectionUtils.invokeMethod(make, binder, null, properties, topic + ".producer", topic));
        shared.declare(binding, settings(binding, factory), maker(factory));
    }

    private Function<String, KafkaSendRouter<byte[], byte[]>> maker(ProducerFactory<byte[], byte[]> factory) {
        return resource -> new KafkaSendRouter<>(broker.starter.tenon(), resource, factory);
    }

    @SuppressWarnings("unchecked")
    private static ProducerFactory<byte[], byte[]> factoryOf(Object handler) {
        return (ProducerFactory<byte[], byte[]>)
                ((KafkaProducerMessageHandler<?, ?>) handler).getKafkaTemplate().getProducerFactory();
    }

    private static Map<String, Object> settings(String binding, ProducerFactory<?, ?> factory) {
        Map<String, Object> settings = new HashMap<>(factory.getConfigurationProperties());
        settings.remove(ProducerConfig.CLIENT_ID_CONFIG);
        if (factory.getKeySerializer() != null || factory.getValueSerializer() != null) {
            // Serializer objects cannot be compared, so the binding shares its router with no other.
            settings.put("serializers of", binding);
        }
        return settings;
    }
}
