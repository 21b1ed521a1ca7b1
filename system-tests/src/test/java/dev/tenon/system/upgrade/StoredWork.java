package dev.tenon.system.upgrade;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** One unfinished transaction of a {@link ReleaseSample}. */
record StoredWork(String shop, Mode mode, Stage stage) {
    /** The first shop's work is in the members' snapshots, and the second's only in their logs. */
    static final List<String> SHOPS = List.of("snapshotted", "logged");

    enum Stage {
        UNDECIDED,
        PENDING_COMMIT,
        PENDING_ROLLBACK,
        PARKED_COMMIT,
        PARKED_ROLLBACK
    }

    /** Every stage that each mode can reach. */
    static List<StoredWork> in(String shop) {
        List<StoredWork> all = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Stage stage : Stage.values()) {
                boolean reachable = switch (stage) {
                    case UNDECIDED, PENDING_COMMIT -> true;
                    // The coordinator drops staged records by itself.
                    case PENDING_ROLLBACK -> mode != Mode.KAFKA;
                    case PARKED_COMMIT ->
                        List.of(Mode.TCC, Mode.ROCKETMQ, Mode.KAFKA).contains(mode);
                    case PARKED_ROLLBACK ->
                        List.of(Mode.UNDO_LOG, Mode.TCC, Mode.SAGA).contains(mode);
                };
                if (reachable) {
                    all.add(new StoredWork(shop, mode, stage));
                }
            }
        }
        return all;
    }

    static List<StoredWork> all() {
        return SHOPS.stream().flatMap(shop -> in(shop).stream()).toList();
    }

    /** Its business key, and the text that it writes or sends. */
    String name() {
        return (shop + "-" + mode + "-" + stage).toLowerCase(Locale.ROOT);
    }

    boolean commits() {
        return stage == Stage.PENDING_COMMIT || stage == Stage.PARKED_COMMIT;
    }

    boolean isParked() {
        return stage == Stage.PARKED_COMMIT || stage == Stage.PARKED_ROLLBACK;
    }

    /** As {@code tx list} names it. */
    String state() {
        return switch (stage) {
            case UNDECIDED -> "active";
            case PENDING_COMMIT -> "committing";
            case PENDING_ROLLBACK -> "rolling-back";
            case PARKED_COMMIT, PARKED_ROLLBACK -> "parked";
        };
    }
}
