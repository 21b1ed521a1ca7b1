/** Runs a private RabbitMQ broker for tests, and reads back what it holds. */
@NullMarked
package dev.tenon.testkit.rabbitmq;

import org.jspecify.annotations.NullMarked;
