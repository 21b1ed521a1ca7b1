package dev.tenon.mq.rocketmq;

/** Where a producer prepares its messages. */
enum PrepareMode {
    IN_COORDINATOR,
    ON_BROKER
}
