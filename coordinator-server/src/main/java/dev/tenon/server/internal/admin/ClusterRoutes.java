package dev.tenon.server.internal.admin;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.AuditProto;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.inspect.StateInspector;
import dev.tenon.server.internal.admin.view.ResourceView;
import dev.tenon.server.internal.raft.BackupArchive;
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
final class ClusterRoutes {
    private interface Change {
        void make(Membership membership) throws IOException;
    }

    private final AdminBackend backend;
    private final Semaphore backups = new Semaphore(1);

    ClusterRoutes(AdminBackend backend) {
        this.backend = backend;
    }

    AdminReply add(AdminRequest request) {
        AdminActionBody body = request.actionBody("address");
        Address address = address(body);
        backend.audit(body.auditRecord("add-member", request).setSubject(address.toString()));
        change(membership -> membership.add(address));
        return AdminReply.done(address + " is a member.");
    }

    /** Returns null when this node is the one to go: it has handed over the lead, and its successor must be asked. */
    @Nullable
    AdminReply remove(AdminRequest request) {
        AdminActionBody body = request.actionBody("address");
        Address address = address(body);
        if (backend.isSelf(address) && backend.membership().peers().size() > 1) {
            change(membership -> membership.transferLeadership(null));
            return null;
        }
        backend.audit(body.auditRecord("remove-member", request).setSubject(address.toString()));
        change(membership -> membership.remove(address));
        return AdminReply.done(address + " is no longer a member. Stop it, and take it out of the others' --peers.");
    }

    AdminReply transfer(AdminRequest request) {
        AdminActionBody body = request.actionBody("address");
        Address successor = body.address() == null ? null : address(body);
        backend.audit(body.auditRecord("transfer-leadership", request).setSubject(Objects.toString(successor, "")));
        change(membership -> membership.transferLeadership(successor));
        return AdminReply.done((successor == null ? "Another member" : successor) + " leads.");
    }

    AdminReply retire(AdminRequest request) {
        AdminActionBody body = request.actionBody("resource");
        String name = AdminActionBody.required("resource", body.resource());
        ResourceView resource = backend.inspect(StateInspector::resources).stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> AdminException.notFound("There is no resource '" + name + "'."));
        if (resource.servers() != null && !resource.servers().isEmpty()) {
            throw AdminException.conflict(
                    "Resource '" + name + "' is still served by " + String.join(", ", resource.servers())
                            + ", whose next transaction would take the name back. Stop those first.");
        }
        backend.submit(
                Log.Command.newBuilder()
                        .setRequest(Wire.Request.newBuilder()
                                .setRetire(Wire.Retire.newBuilder().setResource(name))),
                body.auditRecord("retire-resource", request).setSubject(name));
        return AdminReply.done("Resource '" + name + "' is retired, and its name is free.");
    }

    /** The audit record goes through the log first, which also shows that this node's copy is current. */
    AdminReply backup(AdminRequest request) {
        AuditProto.Action.Builder action = request.actionBody().auditRecord("backup", request);
        boolean local = request.flag("local");
        Membership unused = backend.membership();
        return new AdminReply(200, "application/zip", Map.of(), out -> {
            if (!backups.tryAcquire()) {
                throw AdminException.conflict("Another backup of this node is running.");
            }
            try {
                if (!local || backend.isLeading()) {
                    backend.audit(action);
                }
                BackupArchive.write(backend.consensus(), out);
            } finally {
                backups.release();
            }
        });
    }

    private void change(Change change) {
        try {
            change.make(backend.membership());
        } catch (IOException e) {
            throw AdminException.conflict(e.getMessage());
        }
    }

    private static Address address(AdminActionBody body) {
        Address address =
                AdminException.parsing(() -> Address.parse(AdminActionBody.required("address", body.address())));
        if (address.port() % 0xffff == 0) {
            throw AdminException.badRequest("A member's port is from 1 to 65534.");
        }
        return address;
    }
}
