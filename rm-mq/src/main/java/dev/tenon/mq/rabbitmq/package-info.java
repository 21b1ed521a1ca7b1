/** A RabbitMQ connection whose publishes follow the global transaction. It needs {@code com.rabbitmq:amqp-client}. */
@NullMarked
package dev.tenon.mq.rabbitmq;

import org.jspecify.annotations.NullMarked;
