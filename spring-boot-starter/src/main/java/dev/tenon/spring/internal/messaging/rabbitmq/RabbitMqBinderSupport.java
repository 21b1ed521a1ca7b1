package dev.tenon.spring.internal.messaging.rabbitmq;

import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import dev.tenon.spring.internal.messaging.stream.UncoveredBindingException;
import java.util.Map;
import java.util.Objects;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.LocalizedQueueConnectionFactory;
import org.springframework.amqp.rabbit.core.BatchingRabbitTemplate;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.context.ApplicationContext;
import org.springframework.integration.amqp.outbound.AmqpOutboundEndpoint;

/** Covers the connection factory of Spring Cloud Stream's Rabbit binder, which all its bindings share. */
record RabbitMqBinderSupport(RabbitMqPostProcessor broker) implements BinderSupport {

    @Override
    public Bindings attach(String name, ApplicationContext context, Map<String, String> declared) {
        ConnectionFactory factory =
                context.getBean(RabbitMessageChannelBinder.class).getConnectionFactory();
        // For a cluster, the binder gives only its consumers the connections to single nodes.
        ConnectionFactory publishing = factory instanceof LocalizedQueueConnectionFactory
                ? (ConnectionFactory) Objects.requireNonNull(
                        new DirectFieldAccessor(factory).getPropertyValue("defaultConnectionFactory"))
                : factory;
        // The binder keeps the factory that it has, so a stand-in would be of no use.
        boolean covered = broker.cover(publishing, broker.resourceOfBinder(name)) == publishing;
        return (binding, handler) -> {
            if (!(handler instanceof AmqpOutboundEndpoint endpoint)) {
                throw new UncoveredBindingException("It does not publish over AMQP. Set its producer-type to AMQP.");
            }
            RabbitTemplate template = endpoint.getRabbitTemplate();
            if (template instanceof BatchingRabbitTemplate) {
                throw new UncoveredBindingException(
                        "It joins the messages of different transactions into one. Set its batching-enabled to false.");
            }
            if (!covered || template == null || template.getConnectionFactory() != factory) {
                throw new UncoveredBindingException(
                        "Tenon does not cover its connection factory. Give its binder a CachingConnectionFactory.");
            }
        };
    }
}
