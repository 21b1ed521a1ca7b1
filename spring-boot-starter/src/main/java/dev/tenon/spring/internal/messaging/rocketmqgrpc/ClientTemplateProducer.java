package dev.tenon.spring.internal.messaging.rocketmqgrpc;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.mq.rocketmqgrpc.TenonRocketMQGrpcProducer;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.SetupException;
import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.core.RocketMQClientTemplate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Stands in for the producer that a {@code RocketMQClientTemplate} builds at its first send, from a builder that it may
 * get late. This one is also built at start-up, to deliver what was committed before; if the proxy is out of reach, the
 * application starts all the same.
 */
final class ClientTemplateProducer implements BrokerPostProcessor.SendRouter, InvocationHandler {
    private static final Logger LOG = LoggerFactory.getLogger(ClientTemplateProducer.class);
    private static final int RETRY_SECONDS = 5;

    private final RocketMQClientTemplate template;
    private final String beanName;
    private final RocketMqGrpcPostProcessor owner;
    private final Producer standIn;
    private final ScopedLock building = new ScopedLock();
    private volatile @Nullable Producer built;
    private volatile boolean closed;

    private ClientTemplateProducer(RocketMQClientTemplate template, String beanName, RocketMqGrpcPostProcessor owner) {
        this.template = template;
        this.beanName = beanName;
        this.owner = owner;
        standIn = (Producer) Proxy.newProxyInstance(
                TenonRocketMQGrpcProducer.class.getClassLoader(),
                new Class<?>[] {TenonRocketMQGrpcProducer.class},
                this);
    }

    /** Returns whether the bean is a template. */
    static boolean cover(Object bean, String beanName, RocketMqGrpcPostProcessor owner) {
        if (!(bean instanceof RocketMQClientTemplate template)) {
            return false;
        }
        // The getter would build one.
        Producer given =
                (Producer) new DirectFieldAccessor(BeanProxies.targetOf(template)).getPropertyValue("producer");
        if (given == null) {
            ClientTemplateProducer producer = new ClientTemplateProducer(template, beanName, owner);
            template.setProducer(producer.standIn);
            owner.add(producer);
        } else if (!owner.isCovered(given)) {
            template.setProducer(owner.wrap(given, beanName));
        }
        return true;
    }

    /** The application may have given a template another producer while it started. */
    static void coverAll(RocketMqGrpcPostProcessor owner) {
        owner.starter
                .beans()
                .getBeansOfType(RocketMQClientTemplate.class, false, true)
                .forEach((name, template) -> {
                    if (!(template instanceof ScopedObject)) {
                        cover(template, name, owner);
                    }
                });
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object[] arguments) throws Throwable {
        if (method.getDeclaringClass() == Object.class) {
            return method.getName().equals("equals") ? proxy == arguments[0] : method.invoke(this);
        }
        if (method.getName().equals("close")) {
            close();
            return null;
        }
        Producer producer;
        try {
            producer = build();
        } catch (ClientException | RuntimeException e) {
            Participant transaction = Client.of(owner.starter.tenon()).current();
            if (transaction != null) {
                transaction.markRollbackOnly("the producer of '" + beanName + "' could not start: " + e, e);
            }
            throw e instanceof RuntimeException ? e : new IllegalStateException(e);
        }
        return AopUtils.invokeJoinpointUsingReflection(producer, method, arguments);
    }

    @Override
    public void open() {
        // A template with no builder only consumes.
        if (closed || template.getProducerBuilder() == null || !standIn.equals(template.getProducer())) {
            return;
        }
        try {
            build();
            LOG.info("The producer of '{}' has started, and delivers committed messages.", beanName);
        } catch (SetupException e) {
            throw e;
        } catch (ClientException | RuntimeException e) {
            LOG.warn("The producer of '{}' cannot start, and will be tried again: {}", beanName, e.toString());
            CompletableFuture.delayedExecutor(RETRY_SECONDS, TimeUnit.SECONDS, this::inBackground)
                    .execute(this::open);
        }
    }

    @Override
    public void close() {
        try (ScopedLock locked = building.acquire()) {
            closed = true;
            if (built != null) {
                RocketMqGrpcPostProcessor.close(built);
            }
        }
    }

    private void inBackground(Runnable task) {
        Thread thread = new Thread(task, "tenon-" + beanName + "-start");
        thread.setDaemon(true);
        thread.start();
    }

    private Producer build() throws ClientException {
        Producer ready = built;
        if (ready != null) {
            return ready;
        }
        try (ScopedLock locked = building.acquire()) {
            if (built == null) {
                if (closed || template.getProducerBuilder() == null) {
                    throw new IllegalStateException("The template '" + beanName + "' is closed or has no producer.");
                }
                Producer stock = template.getProducerBuilder().build();
                try {
                    built = owner.isCovered(stock) ? stock : owner.wrap(stock, beanName);
                } catch (RuntimeException e) {
                    RocketMqGrpcPostProcessor.close(stock);
                    throw e;
                }
            }
            return built;
        }
    }
}
