/** Makes the sends of RocketMQ's gRPC client follow the global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.rocketmqgrpc;

import org.jspecify.annotations.NullMarked;
