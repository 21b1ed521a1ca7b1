package dev.tenon.bench.load;

import java.util.Objects;

/** What the harness tells a load process, as system properties. */
public enum Setting {
    /** A {@link Kind}. */
    KIND,
    /** Absent where there is no such coordinator. */
    TENON_ADDRESS,
    SEATA_ADDRESS,
    FIRST_DATABASE,
    SECOND_DATABASE,
    ACCOUNTS,
    ROLLED_BACK_PERCENT,
    EXPLICIT_LOCAL_TRANSACTIONS,
    DIRTY_READS,
    /** Set if money that is lost or invented through a plain read fails the audit. */
    READS_VALIDATED,
    /** How many other transactions stay open meanwhile. */
    BYSTANDERS,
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
        OUTBOX
    }

    public String property() {
        return "bench." + name();
    }

    boolean isSet() {
        return System.getProperty(property()) != null;
    }

    String text() {
        return Objects.requireNonNull(System.getProperty(property()), property());
    }

    int number() {
        return Integer.getInteger(property(), 0);
    }
}
