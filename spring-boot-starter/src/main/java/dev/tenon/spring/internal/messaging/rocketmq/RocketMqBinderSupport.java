package dev.tenon.spring.internal.messaging.rocketmq;

import com.alibaba.cloud.stream.binder.rocketmq.constant.RocketMQConst;
import com.alibaba.cloud.stream.binder.rocketmq.integration.outbound.RocketMQProduceFactory;
import com.alibaba.cloud.stream.binder.rocketmq.properties.RocketMQBinderConfigurationProperties;
import com.alibaba.cloud.stream.binder.rocketmq.properties.RocketMQExtendedBindingProperties;
import com.alibaba.cloud.stream.binder.rocketmq.properties.RocketMQProducerProperties;
import com.alibaba.cloud.stream.binder.rocketmq.utils.RocketMQUtils;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import dev.tenon.spring.internal.messaging.stream.BindingRouters;
import dev.tenon.spring.internal.messaging.stream.UncoveredBindingException;
import java.beans.PropertyDescriptor;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.context.ApplicationContext;

/** Covers the producers that Spring Cloud Alibaba's RocketMQ binder makes. */
record RocketMqBinderSupport(BrokerPostProcessor broker) implements BinderSupport {
    private static final String PRODUCER_FIELD = "defaultMQProducer";
    private static final Set<String> AFFECTS_DELIVERY = Set.of(
            "nameServer",
            "accessKey",
            "secretKey",
            "namespace",
            "namespaceV2",
            "unitName",
            "accessChannel",
            "useTLS",
            "maxMessageSize");

    @Override
    public Bindings attach(String name, ApplicationContext context, Map<String, String> declared) {
        var binder = context.getBean(RocketMQBinderConfigurationProperties.class);
        var extended = context.getBean(RocketMQExtendedBindingProperties.class);
        BindingRouters<RouterWithOwnProducer> shared = new BindingRouters<>(broker, name, AFFECTS_DELIVERY::contains);
        Set<String> bindings = new TreeSet<>(declared.keySet());
        var all = (Map<?, ?>) new DirectFieldAccessor(extended).getPropertyValue("bindings");
        Objects.requireNonNull(all).keySet().forEach(binding -> bindings.add(binding.toString()));
        declare(shared, binder, extended, BindingRouters.ANY_BINDING);
        bindings.forEach(binding -> declare(shared, binder, extended, binding));
        return (binding, handler) -> {
            // The handler shows neither its producer nor its settings.
            DirectFieldAccessor fields = new DirectFieldAccessor(Objects.requireNonNull(handler));
            Object stock = Objects.requireNonNull(fields.getPropertyValue(PRODUCER_FIELD));
            if (stock instanceof TransactionMQProducer) {
                throw new UncoveredBindingException(
                        "It sends RocketMQ's own transactional messages. Set its producer-type to Normal.");
            }
            RocketMQProducerProperties settings =
                    copyOf(Objects.requireNonNull(fields.getPropertyValue("mqProducerProperties")));
            RouterWithOwnProducer own = shared.routerFor(
                    binding, asMap(settings), resource -> new RouterWithOwnProducer(resource, settings));
            fields.setPropertyValue(PRODUCER_FIELD, BeanProxies.of(stock, own.router));
        };
    }

    private void declare(
            BindingRouters<RouterWithOwnProducer> shared,
            RocketMQBinderConfigurationProperties binder,
            RocketMQExtendedBindingProperties extended,
            String binding) {
        RocketMQProducerProperties settings =
                RocketMQUtils.mergeRocketMQProperties(binder, copyOf(extended.getExtendedProducerProperties(binding)));
        if (settings.getGroup() == null || settings.getGroup().isEmpty()) {
            settings.setGroup(RocketMQConst.DEFAULT_GROUP);
        }
        shared.declare(binding, asMap(settings), resource -> new RouterWithOwnProducer(resource, settings));
    }

    /** Without the settings that only the binding's own handler and producer use. */
    private static RocketMQProducerProperties copyOf(Object settings) {
        RocketMQProducerProperties copy = new RocketMQProducerProperties();
        BeanUtils.copyProperties(
                settings,
                copy,
                "producerType",
                "transactionListener",
                "sendType",
                "sendCallBack",
                "messageQueueSelector",
                "errorMessageStrategy",
                "sendFailureChannel");
        return copy;
    }

    private static Map<String, Object> asMap(RocketMQProducerProperties settings) {
        BeanWrapper getters = PropertyAccessorFactory.forBeanPropertyAccess(settings);
        Map<String, Object> values = new HashMap<>();
        for (PropertyDescriptor property : getters.getPropertyDescriptors()) {
            Object value = property.getReadMethod() == null ? null : getters.getPropertyValue(property.getName());
            if (value != null) {
                values.put(property.getName(), value);
            }
        }
        return values;
    }

    /** A router copies the settings of a running producer. Those of the bindings come and go, so this starts one. */
    private final class RouterWithOwnProducer implements BrokerPostProcessor.SendRouter {
        private final DefaultMQProducer model;
        private final RocketMqSendRouter router;

        RouterWithOwnProducer(String resource, RocketMQProducerProperties settings) {
            model = RocketMQProduceFactory.initRocketMQProducer(resource, settings);
            try {
                model.start();
            } catch (MQClientException e) {
                throw new IllegalStateException(e.getMessage(), e);
            }
            router = new RocketMqSendRouter(broker.starter, resource, model);
        }

        @Override
        public void open() throws MQClientException {
            router.open();
        }

        @Override
        public void close() {
            router.close();
            model.shutdown();
        }
    }
}
