package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.Application;
import dev.tenon.spring.internal.Proxies;
import dev.tenon.spring.internal.TenonProperties;
import java.util.List;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.core.ProducerPostProcessor;
import org.springframework.kafka.core.RoutingKafkaTemplate;

/** Covers {@code ProducerFactory} beans, their copies, and the factories of {@code KafkaTemplate} beans. */
final class KafkaProducers extends Twins {
    private final ListableBeanFactory beans;

    KafkaProducers(Application application, ListableBeanFactory beans) {
        super(application, "kafka", TenonProperties::kafka, "kafkaProducerFactory", "kafkaTemplate");
        this.beans = beans;
    }

    @Override
    Object process(Object bean, String beanName) {
        if (bean instanceof ProducerFactory<?, ?> factory) {
            return coverWithCopies(factory, resourceOf(beanName));
        }
        if (bean instanceof KafkaTemplate<?, ?> template
                && !(bean instanceof RoutingKafkaTemplate)
                && !Proxies.has(template.getProducerFactory(), Copies.class)) {
            cover(template.getProducerFactory(), resourceOf(beanName));
        }
        return bean;
    }

    @Override
    void gather() {
        beans.getBeansOfType(ProducerFactory.class, false, true).keySet().forEach(this::requireProcessed);
        beans.getBeansOfType(KafkaTemplate.class, false, true).keySet().forEach(this::requireProcessed);
    }

    private ProducerFactory<?, ?> coverWithCopies(ProducerFactory<?, ?> factory, String resource) {
        if (Proxies.has(factory, Copies.class)) {
            return factory;
        }
        cover(factory, resource);
        return Proxies.of(factory, new Copies(resource));
    }

    private <K, V> void cover(ProducerFactory<K, V> factory, String resource) {
        for (ProducerPostProcessor<K, V> present : List.copyOf(factory.getPostProcessors())) {
            if (present instanceof KafkaTwin<K, V> twin) {
                if (twin.belongsTo(factory)) {
                    return;
                }
                // A copy inherits its original's post-processors, but may have other serializers.
                factory.removePostProcessor(present);
            }
        }
        KafkaTwin<K, V> twin = new KafkaTwin<>(application.tenon(), resource, factory);
        factory.addPostProcessor(twin);
        if (factory.getPostProcessors().contains(twin)) {
            add(twin);
        } else {
            LoggerFactory.getLogger(KafkaProducers.class)
                    .warn(
                            "Sends through {} will not follow global transactions: it takes no ProducerPostProcessor.",
                            factory.getClass().getName());
        }
    }

    private final class Copies implements MethodInterceptor {
        private final String resource;

        Copies(String resource) {
            this.resource = resource;
        }

        @Override
        public @Nullable Object invoke(MethodInvocation call) throws Throwable {
            Object result = call.proceed();
            return result instanceof ProducerFactory<?, ?> copy
                            && call.getMethod().getName().equals("copyWithConfigurationOverride")
                    ? coverWithCopies(copy, resource)
                    : result;
        }
    }
}
