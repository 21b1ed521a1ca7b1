package dev.tenon.system.faults.bank;

/** The gaps between the steps of a deciding commit, each named for the step before it. */
public enum CommitStep {
    MARKER_INSERTED,
    /** The decision is delegated, and nothing has committed. */
    REQUEST_ANSWERED,
    /** Only a transaction with more than one held local transaction gets here. */
    OTHERS_COMMITTED,
    DECIDER_COMMITTED,
    /** The commit has returned. The notice may still be on its way, and the marker may still be there. */
    NOTICE_SENT
}
