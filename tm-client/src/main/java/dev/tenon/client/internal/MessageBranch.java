package dev.tenon.client.internal;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;

/**
 * A branch that has no effect before phase two, and so may travel with the commit.
 *
 * @param payload at most {@link Formats#MAX_PAYLOAD_BYTES}
 * @param lane the queue or partition whose order must be kept; empty for none
 * @param sequenced whether it commits in numbered batches (see {@link PhaseTwoWork#batch}) and needs no rollback
 */
public record MessageBranch(ByteString payload, String lane, boolean sequenced) {}
