package dev.tenon.system.faults.bank;

/** Ways for the bank, its operator or the coordinators to behave as a broken Tenon would, to show that the audit notices. */
public enum PlantedBug {
    /** An XA credit commits at once, so no rollback takes it back. */
    LOST_ROLLBACK,
    /** A RocketMQ message is visible before the decision. */
    EARLY_MESSAGE,
    /** A Kafka record is published twice. */
    DOUBLE_PUBLISH,
    /** A transfer that rolled back is reported as committed. */
    FALSE_COMMIT,
    /** A locking read takes no notice of global locks. */
    DIRTY_READ,
    /** A transfer commits whatever becomes of the writes that it has read. */
    UNVALIDATED_READS,
    /** A rollback goes over a write from outside. */
    BLIND_UNDO,
    /** A coordinator that has lost its data serves a cluster of its own for a while. */
    SECOND_LEADER,
    /** The coordinators lose the end of their log. */
    LOST_LOG,
    /** The coordinators forget outcomes long before their time. */
    EARLY_EXPIRY
}
