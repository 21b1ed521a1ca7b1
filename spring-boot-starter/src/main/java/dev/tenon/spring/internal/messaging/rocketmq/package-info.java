/** Makes the sends of RocketMQ's remoting client follow the global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.rocketmq;

import org.jspecify.annotations.NullMarked;
