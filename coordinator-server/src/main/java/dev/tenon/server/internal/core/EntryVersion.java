package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import java.util.List;

/**
 * Which version of the log an entry needs. An older member would ignore a field that it does not know and reach another
 * state, so it must stop at such an entry. It meets none while only older applications run.
 */
public final class EntryVersion {
    private EntryVersion() {}

    public static int of(List<Log.Command> commands) {
        return commands.stream().anyMatch(EntryVersion::needsSecond) ? 2 : 1;
    }

    private static boolean needsSecond(Log.Command command) {
        Wire.Request request = command.getRequest();
        return command.getResolve().getResolution().getAction() == Wire.Resolution.Action.PARK
                || command.hasOverrule()
                || request.getCommit().hasDecider()
                || request.hasMarkerCommitted()
                || request.getReport().getLooksCount() > 0
                || request.hasQueryBranches()
                || request.hasFetchPayloads()
                || !RequestParts.reads(request).isEmpty()
                || request.getEnlist().getDirtyReads()
                || request.getCommit().getReadWait() > 0
                || request.getCommit().getReadsOnly()
                || request.getServe().hasRemedies()
                || request.getReport().getDelaysCount() > 0
                || RequestParts.branches(request).stream()
                        .anyMatch(branch -> branch.getMessage()
                                || branch.getHiddenUntilCommitted()
                                || branch.getChangesCount() > 0);
    }
}
