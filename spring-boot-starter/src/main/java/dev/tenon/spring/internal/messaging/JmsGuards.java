package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.Set;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.jms.config.AbstractJmsListenerContainerFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsMessagingTemplate;
import org.springframework.jms.support.JmsAccessor;

/**
 * Refuses JMS sends in a global transaction. It guards connection factories and not templates, because templates are
 * often made on the spot, and share the session of a listener or of a local transaction.
 */
final class JmsGuards implements BeanPostProcessor, PriorityOrdered {
    private static final String JMS_CLIENT = "org.springframework.jms.core.DefaultJmsClient";

    private final StarterContext starter;

    JmsGuards(StarterContext starter) {
        this.starter = starter;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (bean instanceof ConnectionFactory) {
            return guard(bean);
        }
        guardFactoryOf(bean);
        return bean;
    }

    /** Early, so that it sees the beans that other post-processors ask for. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    /** The factory need not be a bean. Not all of these classes have a getter for it. */
    private void guardFactoryOf(Object user) {
        if (user instanceof JmsMessagingTemplate || user.getClass().getName().equals(JMS_CLIENT)) {
            Object template = new DirectFieldAccessor(user).getPropertyValue("jmsTemplate");
            if (template != null) {
                guardFactoryOf(template);
            }
        } else if (user instanceof JmsAccessor
                || user instanceof JmsTransactionManager
                || user instanceof AbstractJmsListenerContainerFactory) {
            DirectFieldAccessor fields = new DirectFieldAccessor(user);
            if (fields.getPropertyValue("connectionFactory") instanceof ConnectionFactory factory) {
                fields.setPropertyValue("connectionFactory", guard(factory));
            }
        }
    }

    private Object guard(Object factory) {
        SendRefusal refusal = new SendRefusal(starter, UnprotectedSend.JMS);
        if (refusal.isWaived()) {
            return factory;
        }
        Runnable check = () -> refusal.raiseInGlobalTransaction("Tenon does not cover JMS.");
        return new SendGuard(check, Set.of("send", "publish"), JmsGuards::leadsToSends).guard(factory);
    }

    private static boolean leadsToSends(Object result) {
        return result instanceof Connection
                || result instanceof Session
                || result instanceof MessageProducer
                || result instanceof JMSContext
                || result instanceof JMSProducer;
    }
}
