package dev.tenon.spring.internal.messaging;

import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.spring.internal.Application;
import dev.tenon.spring.internal.Proxies;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Covers {@code DefaultMQProducer} beans and the producers of {@code RocketMQTemplate} beans. */
final class RocketMqProducers extends Twins {
    private static final boolean HAS_TEMPLATES = ClassUtils.isPresent(
            "org.apache.rocketmq.spring.core.RocketMQTemplate", RocketMqProducers.class.getClassLoader());

    private final ListableBeanFactory beans;

    RocketMqProducers(Application application, ListableBeanFactory beans) {
        super(
                application,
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
        return bean instanceof DefaultMQProducer producer && needsTwin(producer) ? twin(producer, beanName) : bean;
    }

    /** {@code @ExtRocketMQTemplateConfiguration} gives a template its producer only after all beans are made. */
    @Override
    void gather() {
        beans.getBeansOfType(DefaultMQProducer.class, false, true).forEach((name, producer) -> {
            if (needsTwin(producer)) {
                requireProcessed(name);
            }
        });
        if (HAS_TEMPLATES) {
            new Templates().coverAll();
        }
    }

    private DefaultMQProducer twin(DefaultMQProducer stock, String beanName) {
        RocketMqTwin twin = new RocketMqTwin(
                application.tenon(),
                resourceOf(beanName),
                stock,
                application.properties().rocketmq().prepareOnBroker());
        add(twin);
        return Proxies.of(stock, twin);
    }

    private static boolean needsTwin(@Nullable DefaultMQProducer producer) {
        return producer != null
                && !(producer instanceof TenonRocketMQProducer)
                && !Proxies.has(producer, RocketMqTwin.class);
    }

    /** Apart, because Spring loads each type in the signatures of a bean's methods, and rocketmq-spring is optional. */
    private final class Templates {
        void coverAll() {
            beans.getBeansOfType(RocketMQTemplate.class, false, true)
                    .forEach((name, template) -> cover(template, name));
        }

        void cover(Object bean, String beanName) {
            if (bean instanceof RocketMQTemplate template && needsTwin(template.getProducer())) {
                template.setProducer(twin(template.getProducer(), beanName));
            }
        }
    }
}
