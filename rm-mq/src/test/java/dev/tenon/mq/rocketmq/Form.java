package dev.tenon.mq.rocketmq;

/** Where a producer prepares its messages. */
enum Form {
    IN_COORDINATOR,
    ON_BROKER
}
