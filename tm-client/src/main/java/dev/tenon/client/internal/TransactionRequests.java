package dev.tenon.client.internal;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds and sends the requests that one participant, or one lock scope, makes in the name of its xid. It keeps no
 * state. {@link #commit}, {@link #leave} and {@link #rollBack} return a refusal, and throw only if no answer comes.
 */
final class TransactionRequests {
    /** The join id of whoever made the xid. */
    static final long INITIATOR = 0;

    private final Client client;
    private final CoordinatorConnection connection;
    private final RawXid xid;
    private final Wire.Label label;
    private final long joinId;

    TransactionRequests(Client client, RawXid xid, Wire.Label label, long joinId) {
        this.client = client;
        this.xid = xid;
        this.label = label;
        this.joinId = joinId;
        connection = client.connection();
    }

    LockOwner.Grant lock(ServedResource resource, LockRequest locks, LockWait wait) {
        return claim(resource, locks, wait, Wire.Enlist.getDefaultInstance());
    }

    void lockAndRegister(ServedResource resource, LockRequest locks, LockWait wait, Wire.Branch branch) {
        if (locks.isEmpty()) {
            resource.notePause(register(List.of(branch)));
        } else {
            claim(resource, locks, wait, registrationOf(List.of(branch)));
        }
    }

    Wire.Response register(List<Wire.Branch> branches) {
        return enlist(registrationOf(branches), Duration.ZERO);
    }

    Wire.Response commit(Wire.Closing closing) {
        Duration wait = client.settings().joinWait();
        Wire.Commit.Builder commit = Wire.Commit.newBuilder().setClosing(closing);
        return connection.sendAndWait(newRequest().setCommit(commit.setJoinWait(wait.toMillis())), wait);
    }

    Wire.Response leave(Wire.Closing closing) {
        Wire.Leave.Builder leave = Wire.Leave.newBuilder().setJoinId(joinId).setClosing(closing);
        return connection.sendAndWait(newRequest().setLeave(leave), Duration.ZERO);
    }

    Wire.Response rollBack(String reason, Duration undoWait) {
        Wire.Request.Builder request = newRollbackRequest(reason, undoWait);
        try {
            return connection.sendAndWait(request, undoWait);
        } catch (RuntimeException noAnswer) {
            // The timeout would do it too, but this frees the locks as soon as a coordinator is back.
            connection.sendAndForget(request);
            throw noAnswer;
        }
    }

    void rollBackWithoutWaiting(String reason) {
        connection.sendAndForget(newRollbackRequest(reason, Duration.ZERO));
    }

    Wire.Response requireSuccess(Wire.Response response) {
        if (response.hasFailure()) {
            throw exceptionFor(response);
        }
        return response;
    }

    RuntimeException exceptionFor(Wire.Response refusal) {
        Wire.Failure failure = refusal.getFailure();
        return switch (failure.getCode()) {
            case LOCK_BUSY, LOCK_TIMEOUT, HOLDER_ROLLING_BACK, DEADLOCK ->
                new LockConflictException(failure.getCode(), failure.getMessage());
            default ->
                refusal.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK
                        ? client.exceptions()
                                .rolledBack(xid, refusal.getVerdict().getReason(), null)
                        : client.exceptions().failed(failure.getMessage(), null);
        };
    }

    /** Takes the locks and, with the last of them, sends {@code registration}. A failure leaves none held. */
    private LockOwner.Grant claim(ServedResource resource, LockRequest locks, LockWait wait, Wire.Enlist registration) {
        List<Wire.Claim.Builder> claims = locks.toClaims();
        List<Long> held = new ArrayList<>();
        long giveUp = System.nanoTime() + wait.limit().toNanos();
        try {
            for (int i = 0; i < claims.size(); i++) {
                Duration left = Duration.ofNanos(Math.max(0, giveUp - System.nanoTime()));
                Wire.Claim claim = claims.get(i)
                        .setId(client.newId())
                        .setResource(resource.toWire())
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
        return () -> release(held);
    }

    private Wire.Response enlist(Wire.Enlist enlist, Duration wait) {
        return requireSuccess(connection.sendAndWait(newRequest().setEnlist(enlist), wait));
    }

    private Wire.@Nullable Response enlistUnless(
            Wire.Enlist enlist, Duration wait, @Nullable BooleanSupplier mustStop) {
        if (mustStop == null) {
            return enlist(enlist, wait);
        }
        Wire.Response response = connection.sendAndWaitUnless(newRequest().setEnlist(enlist), wait, mustStop);
        return response == null ? null : requireSuccess(response);
    }

    private void release(List<Long> claimIds) {
        if (!claimIds.isEmpty()) {
            connection.sendAndForget(
                    newRequest().setRelease(Wire.Release.newBuilder().addAllClaimIds(claimIds)));
        }
    }

    private Wire.Enlist registrationOf(List<Wire.Branch> branches) {
        return Wire.Enlist.newBuilder()
                .setJoinId(joinId)
                .addAllBranches(branches)
                .build();
    }

    private Wire.Request.Builder newRollbackRequest(String reason, Duration undoWait) {
        return newRequest()
                .setRollback(Wire.Rollback.newBuilder()
                        .setCause(joinId == INITIATOR ? Wire.Cause.REQUESTED : Wire.Cause.PARTICIPANT_FAILED)
                        .setReason(Formats.clip(reason))
                        .setWait(undoWait.toMillis()));
    }

    private Wire.Request.Builder newRequest() {
        Wire.Request.Builder request = Wire.Request.newBuilder().setXid(xid.toByteString());
        return label.getSerializedSize() == 0 ? request : request.setLabel(label);
    }
}
