package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;

/**
 * A command on its way through the log.
 *
 * @param heapBytes about what it takes on the heap, and always more than it takes in a log entry
 */
public record Submission(Caller caller, Log.Command command, long heapBytes) {
    private static final int OVERHEAD = 512;

    /** For a command that the coordinator makes itself, which has few fields. */
    public Submission(Caller caller, Log.Command command) {
        this(caller, command, OVERHEAD + 2L * command.getSerializedSize());
    }

    public static Submission of(Caller caller, Wire.Request request) {
        return new Submission(caller, command(request));
    }

    /** For a client's request, which took so many bytes to parse. */
    public static Submission of(Caller caller, Wire.Request request, long parsedBytes) {
        return new Submission(caller, command(request), OVERHEAD + parsedBytes);
    }

    /** Whether it says that a marker has committed. No thread waits for its answer. */
    public boolean isNotice() {
        return request().hasMarkerCommitted();
    }

    Wire.Request request() {
        return command.getRequest();
    }

    /** Only for a well-formed request that names a transaction. */
    RawXid xid() {
        return RawXid.from(request().getXid());
    }

    /** The same caller's command, with a smaller request in place of this one. */
    Submission with(Wire.Request.Builder request) {
        return new Submission(caller, command.toBuilder().setRequest(request).build());
    }

    private static Log.Command command(Wire.Request request) {
        return Log.Command.newBuilder().setRequest(request).build();
    }
}
