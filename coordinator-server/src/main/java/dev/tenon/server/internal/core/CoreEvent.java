package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/** What applying an entry has done, in order, for the leader to pass on. */
public sealed interface CoreEvent {
    /** The command at this place in the entry has its response. */
    record Answered(int command, Wire.Response response) implements CoreEvent {}

    /** The command at this place in the entry waits for a lock, for open joins or for the writers that it may have read. */
    record Waiting(int command) implements CoreEvent {}

    /** A claim has been granted or, with a failure, has not. */
    record WaitEnded(RawXid xid, long claimId, Wire.@Nullable Failure failure) implements CoreEvent {}

    /** A branch's changes to this table have been undone. */
    record Undone(String resource, Wire.TableName table) implements CoreEvent {}

    /** A transaction's decision now lies with its marker. */
    record Delegated(RawXid xid) implements CoreEvent {}

    /** A transaction's deciding local transaction has ended the other way from its decision. */
    record Contradicted(RawXid xid, Wire.Verdict verdict) implements CoreEvent {}

    /** For metrics: a transaction has its decision. */
    record Decided(Stored.Transaction header) implements CoreEvent {}

    /** For metrics: a transaction's phase two is done, at this time of the wall clock. */
    record Finished(Stored.Transaction header, long at) implements CoreEvent {}

    /** A transaction has been decided, or its phase two has moved on. */
    record Changed(RawXid xid) implements CoreEvent {}
}
