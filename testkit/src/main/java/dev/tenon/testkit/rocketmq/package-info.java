/** A real, private RocketMQ name server and broker. */
@NullMarked
package dev.tenon.testkit.rocketmq;

import org.jspecify.annotations.NullMarked;
