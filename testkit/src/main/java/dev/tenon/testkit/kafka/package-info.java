/** Runs a private Kafka broker for tests, and reads back what it holds. */
@NullMarked
package dev.tenon.testkit.kafka;

import org.jspecify.annotations.NullMarked;
