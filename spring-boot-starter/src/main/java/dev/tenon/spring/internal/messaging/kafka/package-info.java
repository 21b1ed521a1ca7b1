/** Makes the sends of Spring for Apache Kafka follow the global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.kafka;

import org.jspecify.annotations.NullMarked;
