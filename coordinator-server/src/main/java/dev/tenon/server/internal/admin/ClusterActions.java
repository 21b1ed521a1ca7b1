package dev.tenon.server.internal.admin;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.AuditProto;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Inspector;
import dev.tenon.server.internal.core.view.ResourceView;
import dev.tenon.server.internal.raft.Backups;
import dev.tenon.server.internal.raft.Membership;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * The routes that act on the cluster as a whole. A change of members is recorded before it is tried, since this node may
 * not lead afterwards.
 */
final class ClusterActions {
    private interface Change {
        void make(Membership membership) throws IOException;
    }

    private final Surroundings node;
    private final Semaphore backups = new Semaphore(1);

    ClusterActions(Surroundings node) {
        this.node = node;
    }

    Reply add(Request request) {
        Order order = request.order("address");
        Address address = address(order);
        node.note(Surroundings.action("add-member", request, order).setSubject(address.toString()));
        change(membership -> membership.add(address));
        return Reply.done(address + " is a member.");
    }

    /** Returns null when this node is the one to go: it has handed over the lead, and its successor must be asked. */
    @Nullable
    Reply remove(Request request) {
        Order order = request.order("address");
        Address address = address(order);
        if (node.isSelf(address) && node.membership().peers().size() > 1) {
            change(membership -> membership.transferLeadership(null));
            return null;
        }
        node.note(Surroundings.action("remove-member", request, order).setSubject(address.toString()));
        change(membership -> membership.remove(address));
        return Reply.done(address + " is no longer a member. Stop it, and take it out of the others' --peers.");
    }

    Reply transfer(Request request) {
        Order order = request.order("address");
        Address successor = order.address() == null ? null : address(order);
        node.note(
                Surroundings.action("transfer-leadership", request, order).setSubject(Objects.toString(successor, "")));
        change(membership -> membership.transferLeadership(successor));
        return Reply.done((successor == null ? "Another member" : successor) + " leads.");
    }

    Reply retire(Request request) {
        Order order = request.order("resource");
        String name = Surroundings.required("resource", order.resource());
        ResourceView resource = node.inspect(Inspector::resources).stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new Refusal(Refusal.NOT_FOUND, "There is no resource '" + name + "'."));
        if (resource.servers() != null && !resource.servers().isEmpty()) {
            throw new Refusal(
                    Refusal.CONFLICT,
                    "Resource '" + name + "' is still served by " + String.join(", ", resource.servers())
                            + ", whose next transaction would take the name back. Stop those first.");
        }
        node.submit(
                Log.Command.newBuilder()
                        .setRequest(Wire.Request.newBuilder()
                                .setRetire(Wire.Retire.newBuilder().setResource(name))),
                Surroundings.action("retire-resource", request, order).setSubject(name));
        return Reply.done("Resource '" + name + "' is retired, and its name is free.");
    }

    /** The audit record goes through the log first, which also shows that this node's copy is current. */
    Reply backup(Request request) {
        AuditProto.Action.Builder action = Surroundings.action("backup", request, request.order());
        boolean local = request.flag("local");
        Membership unused = node.membership();
        return new Reply(200, "application/zip", Map.of(), out -> {
            if (!backups.tryAcquire()) {
                throw new Refusal(Refusal.CONFLICT, "Another backup of this node is running.");
            }
            try {
                if (!local || node.isLeading()) {
                    node.note(action);
                }
                Backups.write(node.consensus, out);
            } finally {
                backups.release();
            }
        });
    }

    private void change(Change change) {
        try {
            change.make(node.membership());
        } catch (IOException e) {
            throw new Refusal(Refusal.CONFLICT, e.getMessage());
        }
    }

    private static Address address(Order order) {
        Address address = Refusal.parsing(() -> Address.parse(Surroundings.required("address", order.address())));
        if (address.port() % 0xffff == 0) {
            throw new Refusal(Refusal.BAD_REQUEST, "A member's port is from 1 to 65534.");
        }
        return address;
    }
}
