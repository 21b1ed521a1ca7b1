package dev.tenon.server.internal.core.view;

import java.util.List;

/** What an operator may do with a parked branch. */
public enum Remedy {
    RETRY,
    KEEP_CURRENT,
    FORCE_RESTORE,
    REDIRECT,
    DISCARD;

    /** Those that a resource of this kind understands. A message is never redirected out of a rollback. */
    public static List<Remedy> offered(String kind, boolean commits) {
        return switch (kind) {
            case "jdbc" -> commits ? List.of(RETRY) : List.of(RETRY, KEEP_CURRENT, FORCE_RESTORE);
            case "rocketmq", "kafka" -> commits ? List.of(RETRY, REDIRECT, DISCARD) : List.of(RETRY, DISCARD);
            case "xa", "tcc" -> List.of(RETRY, DISCARD);
            default -> List.of(RETRY);
        };
    }
}
