/** Makes the sends of Spring AMQP follow the global transaction, and refuses those that cannot. */
@NullMarked
package dev.tenon.spring.internal.messaging.rabbitmq;

import org.jspecify.annotations.NullMarked;
