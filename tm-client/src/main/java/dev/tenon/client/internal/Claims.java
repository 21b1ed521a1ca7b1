package dev.tenon.client.internal;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Asks the coordinator for locks and registrations in the name of one xid. */
final class Claims {
    private final Client client;
    private final RawXid xid;
    private final Wire.Label label;

    Claims(Client client, RawXid xid, Wire.Label label) {
        this.client = client;
        this.xid = xid;
        this.label = label;
    }

    Wire.Request.Builder request() {
        Wire.Request.Builder request = Wire.Request.newBuilder().setXid(xid.toByteString());
        return label.getSerializedSize() == 0 ? request : request.setLabel(label);
    }

    /** Takes the locks and, with the last of them, sends {@code registration}. A failure leaves none held. */
    LockOwner.Grant take(ServedResource resource, LockRequest locks, LockWait wait, Wire.Enlist registration) {
        List<Wire.Claim.Builder> claims = locks.toClaims();
        List<Long> held = new ArrayList<>();
        long giveUp = System.nanoTime() + wait.limit().toNanos();
        try {
            for (int i = 0; i < claims.size(); i++) {
                Duration left = Duration.ofNanos(Math.max(0, giveUp - System.nanoTime()));
                Wire.Claim claim = claims.get(i)
                        .setId(client.newId())
                        .setResource(resource.describe())
                        .setManner(wait.manner())
                        .setWait(left.toMillis())
                        .build();
                Wire.Enlist.Builder enlist =
                        i == claims.size() - 1 ? registration.toBuilder() : Wire.Enlist.newBuilder();
                held.add(claim.getId());
                Wire.Response response = enlistUnless(enlist.setClaim(claim).build(), left, wait.mustStop());
                if (response == null) {
                    // A last try with no wait either gets the locks after all, or learns who holds them.
                    release(List.of(claim.getId()));
                    enlist.getClaimBuilder().setId(client.newId()).setWait(0);
                    held.set(held.size() - 1, enlist.getClaim().getId());
                    response = enlist(enlist.build(), Duration.ZERO);
                }
                resource.notePause(response);
                if (claim.getLocksList().stream().allMatch(set -> set.getMode() == Wire.LockMode.CHECK)) {
                    held.remove(held.size() - 1);
                }
            }
        } catch (LockConflictException conflict) {
            release(held.subList(0, held.size() - 1));
            throw conflict;
        } catch (RuntimeException e) {
            release(held);
            throw e;
        }
        if (claims.isEmpty() && registration.getBranchesCount() > 0) {
            resource.notePause(enlist(registration, Duration.ZERO));
        }
        return () -> release(held);
    }

    Wire.Response enlist(Wire.Enlist enlist, Duration wait) {
        return succeeded(client.connection().call(request().setEnlist(enlist), wait));
    }

    /** Turns a refusal into the exception that its caller should see. */
    Wire.Response succeeded(Wire.Response response) {
        if (!response.hasFailure()) {
            return response;
        }
        Wire.Failure failure = response.getFailure();
        throw switch (failure.getCode()) {
            case LOCK_BUSY, LOCK_TIMEOUT, HOLDER_ROLLING_BACK, DEADLOCK -> new LockConflictException(failure);
            default ->
                response.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK
                        ? new RolledBackException(
                                Xid.parse(xid.toString()), response.getVerdict().getReason(), null)
                        : new TenonException(failure.getMessage());
        };
    }

    private Wire.@Nullable Response enlistUnless(
            Wire.Enlist enlist, Duration wait, @Nullable BooleanSupplier mustStop) {
        if (mustStop == null) {
            return enlist(enlist, wait);
        }
        Wire.Response response = client.connection().callUnless(request().setEnlist(enlist), wait, mustStop);
        return response == null ? null : succeeded(response);
    }

    private void release(List<Long> claimIds) {
        if (!claimIds.isEmpty()) {
            client.connection()
                    .tell(request().setRelease(Wire.Release.newBuilder().addAllClaimIds(claimIds)));
        }
    }
}
