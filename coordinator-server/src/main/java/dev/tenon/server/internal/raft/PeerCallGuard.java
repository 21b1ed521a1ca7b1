package dev.tenon.server.internal.raft;

import java.util.function.LongSupplier;
import org.apache.ratis.proto.RaftProtos;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCall;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCallListener;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.jspecify.annotations.Nullable;

/**
 * Keeps three of Raft's rules that Ratis leaves open on the peer port.
 *
 * <p>Ratis answers a call whichever member it was meant for. A wiped node has its predecessor's address, so its answers
 * would count as that member's. Such calls are refused.
 *
 * <p>Ratis stores a vote by renaming a file, and does not sync the directory. That is done before the vote leaves.
 *
 * <p>A follower may acknowledge only what it has synced. {@link AppendAnswers} sees to that.
 */
record PeerCallGuard(RaftPeerId self, Runnable syncVote, LongSupplier syncedIndex) implements ServerInterceptor {
    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        AppendAnswers appends = new AppendAnswers(syncedIndex);
        ServerCall<Q, A> syncedAnswers = new ForwardingServerCall.SimpleForwardingServerCall<>(call) {
            @Override
            @SuppressWarnings("unchecked") // An answer is replaced by one of its own class.
            public void sendMessage(A answer) {
                if (answer instanceof RaftProtos.RequestVoteReplyProto vote
                        && vote.getServerReply().getSuccess()) {
                    syncVote.run();
                }
                super.sendMessage(
                        answer instanceof RaftProtos.AppendEntriesReplyProto reply
                                ? (A) appends.correct(reply)
                                : answer);
            }
        };
        return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(
                next.startCall(syncedAnswers, headers)) {
            private boolean refused;

            @Override
            public void onMessage(Q request) {
                if (!refused && isForAnother(request)) {
                    refused = true;
                    call.close(Status.NOT_FOUND.withDescription("The member here is " + self + "."), new Metadata());
                }
                if (request instanceof RaftProtos.AppendEntriesRequestProto append) {
                    appends.asked(append);
                }
                if (!refused) {
                    super.onMessage(request);
                }
            }

            @Override
            public void onHalfClose() {
                if (!refused) {
                    super.onHalfClose();
                }
            }
        };
    }

    private boolean isForAnother(Object request) {
        RaftProtos.RaftRpcRequestProto envelope = envelope(request);
        return envelope != null && !envelope.getReplyId().equals(self.toByteString());
    }

    /** Null for a question from a node that need not know this one's id. */
    private static RaftProtos.@Nullable RaftRpcRequestProto envelope(Object request) {
        if (request instanceof RaftProtos.AppendEntriesRequestProto append) {
            return append.getServerRequest();
        } else if (request instanceof RaftProtos.RequestVoteRequestProto vote) {
            return vote.getServerRequest();
        } else if (request instanceof RaftProtos.InstallSnapshotRequestProto snapshot) {
            return snapshot.getServerRequest();
        } else if (request instanceof RaftProtos.StartLeaderElectionRequestProto handover) {
            return handover.getServerRequest();
        }
        return null;
    }
}
