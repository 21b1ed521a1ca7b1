package dev.tenon.spring.internal.messaging.stream;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.EarlyPostProcessor;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import dev.tenon.spring.internal.messaging.SendRefusal;
import java.util.Objects;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.stream.binder.AbstractMessageChannelBinder;
import org.springframework.cloud.stream.binder.Binder;
import org.springframework.cloud.stream.binding.BindingService;
import org.springframework.cloud.stream.config.ProducerMessageHandlerCustomizer;
import org.springframework.integration.handler.BridgeHandler;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.support.InterceptableChannel;

/** Gives each output channel of Spring Cloud Stream an {@link OutputGuard} before it is bound, whatever its binder. */
record StreamOutputs(StarterContext starter) implements EarlyPostProcessor {
    private static final String TEST_BINDER = "org.springframework.cloud.stream.binder.test.TestChannelBinder";

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (isTestBinder(bean)) {
            ProducerMessageHandlerCustomizer<BridgeHandler> hold = (handler, destination) -> holdUntilCommit(handler);
            ((AbstractMessageChannelBinder<?, ?, ?>) bean).setProducerMessageHandlerCustomizer(hold);
        }
        return bean instanceof BindingService ? BeanProxies.of(bean, this::guardOutput) : bean;
    }

    private @Nullable Object guardOutput(MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        if ((method.equals("bindProducer") || method.equals("doBindProducer"))
                && call.getArguments()[0] instanceof InterceptableChannel channel
                && OutputGuard.of(channel) == null) {
            OutputGuard guard = new OutputGuard(new SendRefusal(starter, UnprotectedSend.STREAM));
            var binders = starter.beans().getBeansOfType(Binder.class).values();
            if (!binders.isEmpty() && binders.stream().allMatch(StreamOutputs::isTestBinder)) {
                guard.allow();
            }
            channel.addInterceptor(0, guard);
        }
        return call.proceed();
    }

    /** The test binder's broker is in memory, so a callback is as durable as it is. */
    private void holdUntilCommit(BridgeHandler handler) {
        MessageChannel destination = Objects.requireNonNull(handler.getOutputChannel());
        Tenon tenon = starter.tenon();
        handler.setOutputChannel((message, timeout) -> {
            if (Client.of(tenon).current() == null) {
                return destination.send(message, timeout);
            }
            tenon.afterCommit(() -> destination.send(message, timeout));
            return true;
        });
    }

    private static boolean isTestBinder(Object bean) {
        return bean.getClass().getName().equals(TEST_BINDER);
    }
}
