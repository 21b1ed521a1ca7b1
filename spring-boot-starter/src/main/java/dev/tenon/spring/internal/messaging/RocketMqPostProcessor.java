package dev.tenon.spring.internal.messaging;

import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.StarterContext;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Covers {@code DefaultMQProducer} beans and the producers of {@code RocketMQTemplate} beans. */
final class RocketMqPostProcessor extends BrokerPostProcessor {
    private static final boolean HAS_TEMPLATES = ClassUtils.isPresent(
            "org.apache.rocketmq.spring.core.RocketMQTemplate", RocketMqPostProcessor.class.getClassLoader());

    private final ListableBeanFactory beans;

    RocketMqPostProcessor(StarterContext starter, ListableBeanFactory beans) {
        super(
                starter,
                "rocketmq",
                properties -> properties.rocketmq().common(),
                "defaultMQProducer",
                "rocketMQTemplate");
        this.beans = beans;
    }

    @Override
    Object process(Object bean, String beanName) {
        if (HAS_TEMPLATES) {
            new Templates().cover(bean, beanName);
        }
        return bean instanceof DefaultMQProducer producer && needsRouter(producer)
                ? withRouter(producer, beanName)
                : bean;
    }

    /** {@code @ExtRocketMQTemplateConfiguration} gives a template its producer only after all beans are made. */
    @Override
    void coverRemainingBeans() {
        beans.getBeansOfType(DefaultMQProducer.class, false, true).forEach((name, producer) -> {
            if (needsRouter(producer)) {
                requireProcessed(name);
            }
        });
        if (HAS_TEMPLATES) {
            new Templates().coverAll();
        }
    }

    private DefaultMQProducer withRouter(DefaultMQProducer stock, String beanName) {
        RocketMqSendRouter twin = new RocketMqSendRouter(
                starter.tenon(),
                resourceOf(beanName),
                stock,
                starter.properties().rocketmq().prepareOnBroker());
        add(twin);
        return BeanProxies.of(stock, twin);
    }

    private static boolean needsRouter(@Nullable DefaultMQProducer producer) {
        return producer != null
                && !(producer instanceof TenonRocketMQProducer)
                && !BeanProxies.hasInterceptor(producer, RocketMqSendRouter.class);
    }

    /** Apart, because Spring loads each type in the signatures of a bean's methods, and rocketmq-spring is optional. */
    private final class Templates {
        void coverAll() {
            beans.getBeansOfType(RocketMQTemplate.class, false, true)
                    .forEach((name, template) -> cover(template, name));
        }

        void cover(Object bean, String beanName) {
            if (bean instanceof RocketMQTemplate template && needsRouter(template.getProducer())) {
                template.setProducer(withRouter(template.getProducer(), beanName));
            }
        }
    }
}
