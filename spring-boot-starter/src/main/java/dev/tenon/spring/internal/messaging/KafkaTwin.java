package dev.tenon.spring.internal.messaging;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.core.ProducerPostProcessor;
import org.springframework.util.function.SingletonSupplier;

/** Sends the records of a factory's producers through one Tenon producer while a global transaction is current. */
final class KafkaTwin<K, V> implements Twins.Twin, ProducerPostProcessor<K, V> {
    private static final Set<String> SENDS = Set.of("send", "sendOffsetsToTransaction");

    private final Tenon tenon;
    private final String resource;
    private final ProducerFactory<K, V> factory;
    private final SingletonSupplier<Producer<K, V>> twin = SingletonSupplier.of(this::create);
    private volatile boolean opened;

    KafkaTwin(Tenon tenon, String resource, ProducerFactory<K, V> factory) {
        this.tenon = tenon;
        this.resource = resource;
        this.factory = factory;
    }

    boolean belongsTo(ProducerFactory<?, ?> other) {
        return factory.equals(other);
    }

    @Override
    @SuppressWarnings("unchecked")
    public Producer<K, V> apply(Producer<K, V> stock) {
        ProxyFactory proxy = new ProxyFactory(Producer.class, (MethodInterceptor) this::route);
        proxy.setTarget(stock);
        return (Producer<K, V>) proxy.getProxy(Producer.class.getClassLoader());
    }

    @Override
    public void open() {
        twin.obtain();
    }

    @Override
    public void close() {
        if (opened) {
            twin.obtain().close();
        }
    }

    private @Nullable Object route(MethodInvocation call) throws Throwable {
        return Client.of(tenon).current() != null
                        && SENDS.contains(call.getMethod().getName())
                ? AopUtils.invokeJoinpointUsingReflection(twin.obtain(), call.getMethod(), call.getArguments())
                : call.proceed();
    }

    private Producer<K, V> create() {
        Map<String, Object> config = new HashMap<>(factory.getConfigurationProperties());
        config.remove(ProducerConfig.TRANSACTIONAL_ID_CONFIG);
        Producer<K, V> producer = new TenonKafkaProducer<>(
                tenon, resource, config, factory.getKeySerializer(), factory.getValueSerializer());
        opened = true;
        return producer;
    }
}
