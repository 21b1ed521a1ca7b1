/** A RocketMQ producer whose sends follow the global transaction, and a listener that ignores redeliveries. */
@NullMarked
package dev.tenon.mq.rocketmq;

import org.jspecify.annotations.NullMarked;
