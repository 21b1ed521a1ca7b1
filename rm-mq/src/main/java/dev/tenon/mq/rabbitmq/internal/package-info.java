/** RabbitMQ's part of prepared messages. A lane is one routing key of one exchange. */
@NullMarked
package dev.tenon.mq.rabbitmq.internal;

import org.jspecify.annotations.NullMarked;
