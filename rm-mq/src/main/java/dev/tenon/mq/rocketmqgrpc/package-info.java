/** Makes RocketMQ's gRPC producer, of {@code rocketmq-client-java}, follow the global transaction. */
@NullMarked
package dev.tenon.mq.rocketmqgrpc;

import org.jspecify.annotations.NullMarked;
