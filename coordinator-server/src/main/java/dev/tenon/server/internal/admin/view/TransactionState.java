package dev.tenon.server.internal.admin.view;

import dev.tenon.server.internal.text.EnumNames;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Where a transaction or one of its branches stands. */
public enum TransactionState {
    ACTIVE,
    /** Its decision lies with a local transaction in a database, and is not known yet. */
    DELEGATED,
    COMMITTING,
    ROLLING_BACK,
    PARKED,
    COMMITTED,
    ROLLED_BACK;

    public boolean isFinished() {
        return this == COMMITTED || this == ROLLED_BACK;
    }

    /** Reads a comma-separated list of states, in which {@code live}, {@code finished} and {@code all} name groups. */
    public static Set<TransactionState> parseAll(String text) {
        Set<TransactionState> states = new HashSet<>();
        for (String word : text.split(",", -1)) {
            switch (word.strip().toLowerCase(Locale.ROOT)) {
                case "all" -> states.addAll(List.of(values()));
                case "live" -> states.addAll(List.of(ACTIVE, DELEGATED, COMMITTING, ROLLING_BACK, PARKED));
                case "finished" -> states.addAll(List.of(COMMITTED, ROLLED_BACK));
                default -> {
                    try {
                        states.add(EnumNames.parse(TransactionState.class, "state", word));
                    } catch (IllegalArgumentException e) {
                        throw new IllegalArgumentException(e.getMessage() + " Or say live, finished or all.", e);
                    }
                }
            }
        }
        return states;
    }
}
