package dev.tenon.client.internal;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers what the leader asks about orphans. */
final class OrphanResponder {
    private static final Logger LOG = LoggerFactory.getLogger(OrphanResponder.class);
    private static final int CHANGE_BYTES_PER_REPLY = 256 << 10;

    private OrphanResponder() {}

    /** It blocks for as long as the resource takes. */
    static Wire.OrphanReply answer(@Nullable ResourceManager manager, Wire.OrphanRequest request) {
        Wire.OrphanReply.Builder reply = Wire.OrphanReply.newBuilder().setId(request.getId());
        if (!(manager instanceof OrphanFinder.Source source)) {
            return reply.setFailure("The application has stopped serving it.").build();
        }
        try {
            carryOut(source.orphans(), request, reply);
        } catch (Exception e) {
            LOG.debug("A request about the orphans of resource '{}' failed.", request.getResource(), e);
            reply.setFailure(Formats.clip(Objects.requireNonNullElse(e.getMessage(), e.toString())));
        }
        return reply.build();
    }

    private static void carryOut(OrphanFinder finder, Wire.OrphanRequest request, Wire.OrphanReply.Builder reply)
            throws Exception {
        switch (request.getOperationCase()) {
            case SCAN -> {
                OrphanFinder.Page page = finder.scan(request.getScan().getAfter());
                page.xids().forEach(xid -> reply.addXids(xid.toByteString()));
                reply.setNext(page.next());
            }
            case DESCRIBE -> {
                List<RawXid> xids = request.getDescribe().getXidsList().stream()
                        .map(RawXid::from)
                        .toList();
                if (!xids.isEmpty()) {
                    reply.addAllOrphans(finder.describe(xids, CHANGE_BYTES_PER_REPLY / xids.size()));
                }
            }
            case SETTLE -> {
                RawXid xid = RawXid.from(request.getSettle().getXid());
                boolean commit = request.getSettle().getCommit();
                finder.settle(xid, commit);
                LOG.info(
                        "An operator has {} the orphaned transaction {} in resource '{}'.",
                        commit ? "committed" : "rolled back",
                        xid,
                        request.getResource());
            }
            case OPERATION_NOT_SET -> reply.setFailure("The application's release does not know this request.");
        }
    }
}
