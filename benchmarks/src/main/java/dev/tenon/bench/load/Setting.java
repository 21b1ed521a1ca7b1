package dev.tenon.bench.load;

/** What the harness tells a load process about one application. */
public enum Setting {
    /** A {@link Kind}. */
    KIND,
    /** Absent where there is no such coordinator. */
    TENON_ADDRESS,
    SEATA_ADDRESS,
    FIRST_DATABASE,
    SECOND_DATABASE,
    ACCOUNTS,
    WIDE_ROWS,
    BOTH_WAYS,
    /** Set if the second database belongs to a service that is called over HTTP. */
    SECOND_SERVICE,
    ROLLED_BACK_PERCENT,
    EXPLICIT_LOCAL_TRANSACTIONS,
    /** Set if the pools hand out connections with auto-commit off. */
    MANUAL_COMMIT_POOLS,
    /** Seata's tries for a global lock, and the pause between them. Absent for its defaults. */
    LOCK_RETRIES,
    LOCK_RETRY_MILLIS,
    DIRTY_READS,
    /** Set if money that is lost or invented through a plain read fails the audit. */
    READS_VALIDATED,
    /** How many other transactions stay open meanwhile. */
    BYSTANDERS,
    /** Set if the local transaction lasts as long as the global one. */
    SPANNING,
    BROKER,
    TOPIC;

    public enum Kind {
        BRANCHES,
        TRANSFERS,
        ORM_TRANSFERS,
        STATEMENTS,
        TENON_ROCKETMQ,
        TENON_KAFKA,
        CHECK_BACK,
        CHECK_BACK_TABLE,
        OUTBOX
    }
}
