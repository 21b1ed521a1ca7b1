package dev.tenon.system.faults.bank;

/** Ways for the bank to behave as a broken Tenon would, to show that the audit notices. */
public enum PlantedBug {
    /** An XA credit commits at once, so no rollback takes it back. */
    LOST_ROLLBACK,
    /** A RocketMQ message is visible before the decision. */
    EARLY_MESSAGE,
    /** A Kafka record is published twice. */
    DOUBLE_PUBLISH,
    /** A transfer that rolled back is reported as committed. */
    FALSE_COMMIT
}
