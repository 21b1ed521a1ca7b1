package dev.tenon.server.internal.raft;

import java.util.function.LongSupplier;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.jspecify.annotations.Nullable;

/**
 * Corrects how much of its log a follower acknowledges on one stream. Ratis answers entries that come twice without
 * waiting for their sync, so answers are cut back to what is synced. A heartbeat's answer then tells the rest. Otherwise a
 * leader that has missed an acknowledgement would wait for good, since it logs one entry at a time.
 */
final class AppendAnswers {
    private final LongSupplier syncedIndex;
    private volatile @Nullable AppendEntriesRequestProto heartbeat;

    AppendAnswers(LongSupplier syncedIndex) {
        this.syncedIndex = syncedIndex;
    }

    void asked(AppendEntriesRequestProto request) {
        if (request.getEntriesCount() == 0 && request.hasPreviousLog()) {
            heartbeat = request;
        }
    }

    AppendEntriesReplyProto correct(AppendEntriesReplyProto answer) {
        if (answer.getResult() != AppendEntriesReplyProto.AppendResult.SUCCESS) {
            return answer;
        }
        AppendEntriesRequestProto last = heartbeat;
        long matched = last != null
                        && last.getServerRequest().getCallId()
                                == answer.getServerReply().getCallId()
                ? last.getPreviousLog().getIndex()
                : answer.getMatchIndex();
        long acknowledged = Math.min(matched, syncedIndex.getAsLong());
        return acknowledged == answer.getMatchIndex()
                ? answer
                : answer.toBuilder().setMatchIndex(acknowledged).build();
    }
}
