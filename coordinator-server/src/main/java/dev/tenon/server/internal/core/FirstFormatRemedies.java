package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Resolution.Action.DISCARD;
import static dev.tenon.proto.internal.Wire.Resolution.Action.FORCE_RESTORE;
import static dev.tenon.proto.internal.Wire.Resolution.Action.KEEP_CURRENT;
import static dev.tenon.proto.internal.Wire.Resolution.Action.REDIRECT;
import static dev.tenon.proto.internal.Wire.Resolution.Action.RETRY;

import dev.tenon.proto.internal.Wire;
import java.util.List;

/** In store format 1, a resource's kind stood for its remedies. No kind is ever added here. */
final class FirstFormatRemedies {
    private FirstFormatRemedies() {}

    static Wire.Remedies forKind(String kind) {
        return switch (kind) {
            case "jdbc" -> of(List.of(RETRY), List.of(RETRY, KEEP_CURRENT, FORCE_RESTORE));
            case "rocketmq", "kafka" -> of(List.of(RETRY, REDIRECT, DISCARD), List.of(RETRY, DISCARD));
            case "xa", "tcc" -> of(List.of(RETRY, DISCARD), List.of(RETRY, DISCARD));
            default -> of(List.of(RETRY), List.of(RETRY));
        };
    }

    private static Wire.Remedies of(
            List<Wire.Resolution.Action> afterCommit, List<Wire.Resolution.Action> afterRollback) {
        return Wire.Remedies.newBuilder()
                .addAllAfterCommit(afterCommit)
                .addAllAfterRollback(afterRollback)
                .build();
    }
}
