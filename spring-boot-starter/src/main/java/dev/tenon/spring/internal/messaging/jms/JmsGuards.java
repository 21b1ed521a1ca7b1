package dev.tenon.spring.internal.messaging.jms;

import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import dev.tenon.spring.internal.messaging.SendGuardPostProcessor;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.Set;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.jms.config.AbstractJmsListenerContainerFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsMessagingTemplate;
import org.springframework.jms.support.JmsAccessor;

/**
 * Refuses JMS sends in a global transaction. It guards connection factories and not templates, because templates are
 * often made on the spot, and share the session of a listener or of a local transaction.
 */
@ConditionalOnClass(name = {"org.springframework.jms.core.JmsTemplate", "jakarta.jms.ConnectionFactory"})
final class JmsGuards extends SendGuardPostProcessor {
    private static final Set<String> SENDS = Set.of("send", "publish");
    private static final String JMS_CLIENT = "org.springframework.jms.core.DefaultJmsClient";

    JmsGuards() {
        super(UnprotectedSend.JMS, "Tenon does not cover JMS.");
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (bean instanceof ConnectionFactory) {
            return guard(bean, SENDS, JmsGuards::leadsToSends);
        }
        guardFactoryOf(bean);
        return bean;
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
                fields.setPropertyValue("connectionFactory", guard(factory, SENDS, JmsGuards::leadsToSends));
            }
        }
    }

    private static boolean leadsToSends(Object result) {
        return result instanceof Connection
                || result instanceof Session
                || result instanceof MessageProducer
                || result instanceof JMSContext
                || result instanceof JMSProducer;
    }
}
