package dev.tenon.server.internal.admin;

import dev.tenon.proto.internal.AuditProto;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.view.BranchView;
import dev.tenon.server.internal.core.view.Remedy;
import dev.tenon.server.internal.core.view.State;
import dev.tenon.server.internal.core.view.TransactionDetail;
import dev.tenon.server.internal.core.view.Words;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The routes that act on a transaction. None can change a decision: the core has no command that does. */
final class TransactionActions {
    private final Surroundings node;
    private final Queries queries;

    TransactionActions(Surroundings node, Queries queries) {
        this.node = node;
        this.queries = queries;
    }

    Reply rollBack(Request request) {
        RawXid xid = request.xid();
        AuditProto.Action.Builder action = action("rollback", request, request.order());
        String decision = queries.detail(xid).transaction().decision();
        if (decision.equals(Words.of(Wire.Decision.UNDECIDED))) {
            Wire.Rollback.Builder rollback = Wire.Rollback.newBuilder()
                    .setCause(Wire.Cause.OPERATOR)
                    .setReason("operator " + action.getOperator() + " rolled it back"
                            + (action.getNote().isEmpty() ? "." : ": " + action.getNote()));
            Log.Command.Builder command = Log.Command.newBuilder()
                    .setRequest(
                            Wire.Request.newBuilder().setXid(xid.toByteString()).setRollback(rollback));
            decision = Words.of(node.submit(command, action).getVerdict().getDecision());
        }
        if (!decision.equals(Words.of(Wire.Decision.ROLLED_BACK))) {
            throw new Refusal(
                    Refusal.CONFLICT,
                    "Transaction " + xid + " has " + decision + ", and no action reverses a decision.");
        }
        return Reply.done("The decision is to roll back.");
    }

    /** Ends any back-off, and has every parked branch tried again as it is. */
    Reply retry(Request request) {
        RawXid xid = request.xid();
        Order order = request.order();
        TransactionDetail detail = queries.detail(xid);
        State state = detail.transaction().state();
        if (state == State.ACTIVE || state.isFinished()) {
            throw new Refusal(
                    Refusal.CONFLICT,
                    "Transaction " + xid + " is " + Words.of(state) + ", so it has no phase two to retry.");
        }
        List<BranchView> parked = detail.branches().stream()
                .filter(branch -> branch.state() == State.PARKED)
                .toList();
        for (BranchView branch : parked) {
            resolve(xid, branch, Wire.Resolution.getDefaultInstance(), action("retry", request, order));
        }
        if (parked.isEmpty() || detail.branches().stream().anyMatch(branch -> branch.failures() > 0)) {
            node.submit(
                    Log.Command.newBuilder().setRetry(Log.Retry.newBuilder().setXid(xid.toByteString())),
                    action("retry", request, order));
        }
        return Reply.done("Phase two is being tried again.");
    }

    Reply resolve(Request request) {
        Order order = request.order("action", "revision", "topic");
        Remedy remedy = Refusal.parsing(
                () -> Words.parse(Remedy.class, "action", Surroundings.required("action", order.action())));
        Wire.Resolution.Builder resolution =
                Wire.Resolution.newBuilder().setAction(Wire.Resolution.Action.valueOf(remedy.name()));
        if (remedy == Remedy.REDIRECT) {
            resolution.setTarget(Surroundings.required("topic", order.topic()));
            // Only the resource knows what a target may be. It parks the message again if this is none.
            String target = resolution.getTarget();
            if (target.length() > Formats.MAX_NAME_CHARS || target.chars().anyMatch(Character::isISOControl)) {
                throw new Refusal(
                        Refusal.BAD_REQUEST, "A topic is one line of up to " + Formats.MAX_NAME_CHARS + " characters.");
            }
        } else if (order.topic() != null) {
            throw new Refusal(Refusal.BAD_REQUEST, "Only redirect takes a topic.");
        }
        Integer revision = order.revision();
        if (revision == null) {
            throw new Refusal(
                    Refusal.BAD_REQUEST, "The field 'revision' is missing. Give that of the branch as you saw it.");
        }
        BranchView branch = remedy == Remedy.PARK ? stuck(request) : parked(request);
        if (branch.revision() != revision) {
            throw new Refusal(Refusal.CONFLICT, "Someone has acted on this branch since you looked. Look at it again.");
        }
        if (!branch.actions().contains(remedy)) {
            throw new Refusal(
                    Refusal.CONFLICT,
                    "This " + branch.kind() + " branch does not take " + Words.of(remedy) + ". Choose from "
                            + branch.actions().stream().map(Words::of).collect(Collectors.joining(", ")) + ".");
        }
        resolve(request.xid(), branch, resolution.build(), action(Words.of(remedy), request, order));
        return Reply.done("Branch " + branch.id() + " goes on with " + Words.of(remedy) + ".");
    }

    Reply export(Request request) {
        RawXid xid = request.xid();
        long id = request.branchId();
        AuditProto.Action.Builder action = action("export", request, request.order());
        BranchView branch = parked(request);
        Wire.Parking parking = parking(xid, id);
        node.note(action.setBranchId(id).setSubject(branch.resource()));
        return Reply.json(new BranchView.Export(
                xid.toString(),
                branch.id(),
                branch.resource(),
                parking.getReason(),
                new TreeMap<>(parking.getDetailsMap()),
                Base64.getEncoder().encodeToString(parking.getBody().toByteArray())));
    }

    private void resolve(RawXid xid, BranchView branch, Wire.Resolution resolution, AuditProto.Action.Builder action) {
        long id = HexFormat.fromHexDigitsToLong(branch.id());
        action.setBranchId(id)
                .setSubject(
                        resolution.getTarget().isEmpty()
                                ? branch.resource()
                                : branch.resource() + " to " + resolution.getTarget());
        if (branch.state() == State.PARKED) {
            Surroundings.withDifferences(action, parking(xid, id).getDifferencesList());
        }
        Log.Resolve.Builder resolve = Log.Resolve.newBuilder()
                .setXid(xid.toByteString())
                .setBranchId(id)
                .setRevision(branch.revision())
                .setResolution(resolution);
        node.submit(Log.Command.newBuilder().setResolve(resolve), action);
    }

    private BranchView parked(Request request) {
        BranchView branch = queries.branch(request.xid(), request.branchId());
        if (branch.state() != State.PARKED) {
            throw new Refusal(
                    Refusal.CONFLICT, "Branch " + branch.id() + " is " + Words.of(branch.state()) + ", not parked.");
        }
        return branch;
    }

    private BranchView stuck(Request request) {
        BranchView branch = queries.branch(request.xid(), request.branchId());
        if (!branch.actions().contains(Remedy.PARK)) {
            throw new Refusal(
                    Refusal.CONFLICT,
                    "Branch " + branch.id() + " is " + Words.of(branch.state())
                            + ". Only a message that is stuck, and is the first of its queue or partition, can be parked.");
        }
        return branch;
    }

    private Wire.Parking parking(RawXid xid, long id) {
        Wire.Parking parking = node.<Wire.@Nullable Parking>inspect(inspector -> inspector.parking(xid, id));
        if (parking == null) {
            throw new Refusal(Refusal.CONFLICT, "Someone has just acted on this branch. Look at it again.");
        }
        return parking;
    }

    private static AuditProto.Action.Builder action(String name, Request request, Order order) {
        return Surroundings.action(name, request, order).setXid(request.xid().toByteString());
    }
}
