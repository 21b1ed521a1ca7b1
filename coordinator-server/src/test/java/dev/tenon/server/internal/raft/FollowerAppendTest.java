package dev.tenon.server.internal.raft;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.core.ServerLimits;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto.AppendResult;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.MetadataProto;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A leader sends entries again after a broken stream, and may send more of them than the first time. */
class FollowerAppendTest {
    private final RaftGroupId group = RaftGroupId.randomId();

    @Test
    void aFollowerAcknowledgesOnlyEntriesThatItHas(@TempDir Path directory) throws Exception {
        ServerSettings settings =
                ServerSettings.single(directory, Address.parse("127.0.0.1:7420"), ServerLimits.DEFAULTS);
        try (RaftServer follower = RaftServer.newBuilder()
                .setServerId(RaftPeerId.valueOf("follower"))
                .setGroup(RaftGroup.valueOf(group))
                .setProperties(RaftTuning.properties(settings, directory))
                .setStateMachine(new BaseStateMachine())
                .build()) {
            follower.start();
            RaftLog log = follower.getDivision(group).getRaftLog();
            for (long first = 0; first < 40; first += 2) {
                CompletableFuture<AppendEntriesReplyProto> one = follower.appendEntriesAsync(append(first, first));
                CompletableFuture<AppendEntriesReplyProto> two = follower.appendEntriesAsync(append(first, first + 1));
                assertThat(one.get().getMatchIndex()).isEqualTo(first);
                assertThat(two.get().getMatchIndex()).isEqualTo(first + 1);
                assertThat(log.getFlushIndex()).isEqualTo(first + 1);
            }
        }
    }

    @Test
    void whatWasNotSyncedInTimeIsAcknowledgedWithAHeartbeat() {
        AtomicLong synced = new AtomicLong(5);
        AppendAnswers answers = new AppendAnswers(synced::get);
        assertThat(answers.correct(success(1, 7)).getMatchIndex()).isEqualTo(5);

        synced.set(9);
        AppendEntriesRequestProto.Builder heartbeat = append(8, 7).toBuilder();
        heartbeat.getServerRequestBuilder().setCallId(3);
        answers.asked(heartbeat.build());
        assertThat(answers.correct(success(2, -1)).getMatchIndex()).isEqualTo(-1);
        assertThat(answers.correct(success(3, -1)).getMatchIndex()).isEqualTo(7);
        AppendEntriesReplyProto mismatch =
                success(3, -1).toBuilder().setResult(AppendResult.INCONSISTENCY).build();
        assertThat(answers.correct(mismatch)).isEqualTo(mismatch);
    }

    private static AppendEntriesReplyProto success(long call, long matchIndex) {
        AppendEntriesReplyProto.Builder answer = AppendEntriesReplyProto.newBuilder()
                .setResult(AppendResult.SUCCESS)
                .setMatchIndex(matchIndex);
        answer.getServerReplyBuilder().setCallId(call);
        return answer.build();
    }

    private AppendEntriesRequestProto append(long first, long last) {
        AppendEntriesRequestProto.Builder request = AppendEntriesRequestProto.newBuilder()
                .setLeaderTerm(1)
                .setLeaderCommit(RaftLog.INVALID_LOG_INDEX)
                .setInitializing(true);
        request.getServerRequestBuilder()
                .setRequestorId(ByteString.copyFromUtf8("leader"))
                .setReplyId(ByteString.copyFromUtf8("follower"))
                .getRaftGroupIdBuilder()
                .setId(group.toByteString());
        if (first > 0) {
            request.getPreviousLogBuilder().setTerm(1).setIndex(first - 1);
        }
        for (long index = first; index <= last; index++) {
            request.addEntries(LogEntryProto.newBuilder()
                    .setTerm(1)
                    .setIndex(index)
                    .setMetadataEntry(MetadataProto.getDefaultInstance()));
        }
        return request.build();
    }
}
