/**
 * A Kafka producer whose sends follow the global transaction. Phase one stores each record in the coordinator. Phase two
 * publishes a numbered batch of them in one Kafka transaction, together with a marker that says what was published.
 */
@NullMarked
package dev.tenon.mq.kafka;

import org.jspecify.annotations.NullMarked;
