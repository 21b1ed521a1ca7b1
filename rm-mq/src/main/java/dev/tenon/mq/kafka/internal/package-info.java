/** What the Kafka producer shares with the Spring Boot starter. */
@NullMarked
package dev.tenon.mq.kafka.internal;

import org.jspecify.annotations.NullMarked;
