package dev.tenon.spring.internal.messaging.kafka;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.kafka.internal.FailedSends;
import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.core.ProducerPostProcessor;
import org.springframework.util.function.SingletonSupplier;

/**
 * Sends the records of a factory's producers through one Tenon producer while a global transaction is current. Other
 * sends wait for the committed records that they would overtake.
 */
final class KafkaSendRouter<K, V> implements BrokerPostProcessor.SendRouter, ProducerPostProcessor<K, V> {
    private static final Set<String> SENDS = Set.of("send", "sendOffsetsToTransaction");

    private final Tenon tenon;
    private final String resource;
    private final ProducerFactory<K, V> factory;
    private final SingletonSupplier<TenonKafkaProducer<K, V>> tenonProducer = SingletonSupplier.of(this::create);
    private volatile boolean opened;

    KafkaSendRouter(Tenon tenon, String resource, ProducerFactory<K, V> factory) {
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
        tenonProducer.obtain();
    }

    @Override
    public void close() {
        if (opened) {
            tenonProducer.obtain().close();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The proxy hands it to the caller of send.
    private @Nullable Object route(MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        if (Client.of(tenon).current() != null && SENDS.contains(method)) {
            return AopUtils.invokeJoinpointUsingReflection(
                    tenonProducer.obtain(), call.getMethod(), call.getArguments());
        }
        return opened && method.equals("send") ? sendInOrder(call) : call.proceed();
    }

    @SuppressWarnings("unchecked")
    private @Nullable Future<?> sendInOrder(MethodInvocation send) throws Throwable {
        @Nullable Object[] arguments = send.getArguments();
        ProducerRecord<K, V> record = (ProducerRecord<K, V>) Objects.requireNonNull(arguments[0]);
        try {
            tenonProducer.obtain().awaitCommittedBefore(record);
        } catch (TimeoutException e) {
            Callback callback = arguments.length > 1 ? (Callback) arguments[1] : null;
            return FailedSends.report(record, callback, e, factory.transactionCapable());
        }
        return (Future<?>) send.proceed();
    }

    private TenonKafkaProducer<K, V> create() {
        Map<String, Object> config = new HashMap<>(factory.getConfigurationProperties());
        config.remove(ProducerConfig.TRANSACTIONAL_ID_CONFIG);
        TenonKafkaProducer<K, V> producer = new TenonKafkaProducer<>(
                tenon, resource, config, factory.getKeySerializer(), factory.getValueSerializer());
        opened = true;
        return producer;
    }
}
