package dev.tenon.server.internal.raft;

import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.ratis.grpc.server.GrpcLogAppender;
import org.apache.ratis.proto.RaftProtos.FileChunkProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.thirdparty.com.google.common.collect.Iterators;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;

/**
 * Ratis's appender, with a snapshot's chunks in a few buffers that are used in turn. Ratis 3.3 keeps each chunk until its
 * timeout, even once it is answered, and so would put a whole snapshot on the leader's heap.
 */
final class SnapshotSender extends GrpcLogAppender {
    static final int CHUNK_BYTES = 256 << 10;
    static final int CHUNKS_IN_FLIGHT = 8;

    /** Ratis reads one chunk ahead of those in flight, so a buffer comes round only after its chunk is answered. */
    private static final int BUFFERS = CHUNKS_IN_FLIGHT + 2;

    SnapshotSender(RaftServer.Division server, LeaderState state, FollowerInfo follower) {
        super(server, state, follower);
    }

    @Override
    public Iterable<InstallSnapshotRequestProto> newInstallSnapshotRequests(String id, SnapshotInfo snapshot) {
        Iterable<InstallSnapshotRequestProto> requests = super.newInstallSnapshotRequests(id, snapshot);
        return () -> {
            Queue<byte[]> buffers = new ArrayDeque<>();
            return Iterators.transform(requests.iterator(), request -> inSharedBuffer(request.toBuilder(), buffers));
        };
    }

    private static InstallSnapshotRequestProto inSharedBuffer(
            InstallSnapshotRequestProto.Builder request, Queue<byte[]> buffers) {
        byte[] buffer = buffers.size() < BUFFERS ? new byte[CHUNK_BYTES] : buffers.remove();
        buffers.add(buffer);
        // Each request has one chunk.
        FileChunkProto.Builder chunk = request.getSnapshotChunkBuilder().getFileChunksBuilder(0);
        chunk.getData().copyTo(buffer, 0);
        chunk.setData(UnsafeByteOperations.unsafeWrap(buffer, 0, chunk.getData().size()));
        return request.build();
    }
}
