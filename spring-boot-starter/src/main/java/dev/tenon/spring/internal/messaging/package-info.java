/** Makes the application's RocketMQ and Kafka sends follow the global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging;

import org.jspecify.annotations.NullMarked;
