package dev.tenon.server.internal.admin;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.config.Durations;
import dev.tenon.server.internal.core.Coordinator;
import dev.tenon.server.internal.core.Inspector;
import dev.tenon.server.internal.core.TransactionSearch;
import dev.tenon.server.internal.core.Views;
import dev.tenon.server.internal.core.view.AuditView;
import dev.tenon.server.internal.core.view.BranchView;
import dev.tenon.server.internal.core.view.ResourceView;
import dev.tenon.server.internal.core.view.State;
import dev.tenon.server.internal.core.view.TransactionDetail;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The routes that read the coordinator's state. */
final class Queries {
    /** About half a second of reading finished transactions. */
    private static final int RECORDS_PER_PAGE = 200_000;

    private final Surroundings node;

    Queries(Surroundings node) {
        this.node = node;
    }

    Reply transactions(Request request) {
        TransactionSearch.Filter filter = new TransactionSearch.Filter(
                Objects.requireNonNullElse(request.parameter("state", State::parseAll), Set.of(State.values())),
                Objects.requireNonNullElse(request.parameter("olderThan", Durations::parse), Duration.ZERO),
                request.parameter("name"),
                request.parameter("businessKey"),
                request.parameter("resource"));
        return Reply.json(new TransactionSearch(node, filter, request.limit(), RECORDS_PER_PAGE, Instant.now())
                .page(request.parameter("cursor", RawXid::parse)));
    }

    Reply transaction(Request request) {
        return Reply.json(detail(request.xid()));
    }

    Reply branch(Request request) {
        return Reply.json(branch(request.xid(), request.branchId()));
    }

    Reply locks(Request request) {
        String resource = request.parameter("resource");
        String table = request.parameter("table");
        String key = request.parameter("key");
        boolean waiting = request.flag("waiting");
        int limit = request.limit();
        return Reply.json(node.inspect(inspector -> inspector.locks(resource, table, key, waiting, limit)));
    }

    Reply resources(Request unused) {
        return Reply.json(new ResourceView.Page(node.inspect(Inspector::resources)));
    }

    Reply audit(Request request) {
        RawXid xid = request.parameter("xid", RawXid::parse);
        long before = request.number("cursor", Long.MAX_VALUE, Long.MAX_VALUE);
        int limit = request.limit();
        List<AuditView> actions = node.inspect(inspector -> inspector.audit(xid, before, limit + 1));
        return Reply.json(
                actions.size() > limit
                        ? new AuditView.Page(
                                actions.subList(0, limit),
                                Long.toString(actions.get(limit - 1).number()))
                        : new AuditView.Page(actions, null));
    }

    TransactionDetail detail(RawXid xid) {
        TransactionDetail detail = node.<@Nullable TransactionDetail>inspect(inspector -> inspector.transaction(xid));
        if (detail == null) {
            boolean foreign = xid.clusterId() != node.read(Coordinator::clusterId);
            throw new Refusal(
                    Refusal.NOT_FOUND,
                    "There is no record of transaction " + xid + ". "
                            + (foreign
                                    ? "It was begun on another cluster, or before a restore."
                                    : "It has registered no branch or lock, or its outcome is older than --outcome-retention."));
        }
        return detail;
    }

    BranchView branch(RawXid xid, long id) {
        BranchView live = node.<@Nullable BranchView>inspect(inspector -> inspector.branch(xid, id));
        return live != null
                ? live
                : detail(xid).branches().stream()
                        .filter(branch -> branch.id().equals(Views.branchId(id)))
                        .findFirst()
                        .orElseThrow(() -> new Refusal(
                                Refusal.NOT_FOUND,
                                "Transaction " + xid + " has no branch " + Views.branchId(id) + "."));
    }
}
