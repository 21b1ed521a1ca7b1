package dev.tenon.client.internal;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Builds and sends the requests that one participant, or one lock scope, makes in the name of its xid. It keeps no
 * state. {@link #commit}, {@link #leave}, {@link #validate} and {@link #rollBack} return a refusal, and throw only if no answer comes.
 */
record TransactionRequests(Client client, RawXid xid, Wire.Label label, long joinId) {
    /** The join id of whoever made the xid. */
    static final long INITIATOR = 0;

    /** Takes the locks and, with the last of them, registers the branches. The reads go first. A failure leaves none held. */
    LockOwner.Grant lock(
            ServedResource resource,
            LockRequest locks,
            LockWait wait,
            List<Wire.Branch> branches,
            List<Wire.Read> reads) {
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
                Wire.Enlist.Builder enlist = newEnlist(i == claims.size() - 1 ? branches : List.of())
                        .addAllReads(i == 0 ? reads : List.of());
                held.add(claim.getId());
                Wire.Request.Builder request = newRequest().setEnlist(enlist.setClaim(claim));
                Wire.Response response = client.connection.sendAndWaitUnless(request, left, wait.mustStop());
                if (response == null) {
                    // A last try with no wait either gets the locks after all, or learns who holds them.
                    release(List.of(claim.getId()));
                    enlist.getClaimBuilder().setId(client.newId()).setWait(0);
                    held.set(held.size() - 1, enlist.getClaim().getId());
                    response = client.connection.sendAndWait(newRequest().setEnlist(enlist), Duration.ZERO);
                }
                resource.notePause(requireSuccess(response));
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

    Wire.Response register(List<Wire.Branch> branches) {
        return requireSuccess(
                client.connection.sendAndWait(newRequest().setEnlist(newEnlist(branches)), Duration.ZERO));
    }

    Wire.Response validate(List<Wire.Read> reads) {
        return client.connection.sendAndWait(newValidation(reads), Duration.ZERO);
    }

    CompletableFuture<Wire.Response> validateInBackground(List<Wire.Read> reads) {
        return client.connection.sendAsync(newValidation(reads), Duration.ZERO);
    }

    void declareDirtyReads() {
        requireSuccess(client.connection.sendAndWait(
                newRequest().setEnlist(Wire.Enlist.newBuilder().setDirtyReads(true)), Duration.ZERO));
    }

    Wire.Response commit(Wire.Closing closing) {
        return commit(Wire.Commit.newBuilder().setClosing(closing));
    }

    /** The verdict stays undecided if the reads have met no write at all. */
    Wire.Response commitReads(List<Wire.Read> reads) {
        return commit(Wire.Commit.newBuilder()
                .setReadsOnly(true)
                .setClosing(Wire.Closing.newBuilder().addAllReads(reads)));
    }

    Wire.Response commit(Wire.Commit.Builder commit) {
        ClientSettings settings = client.settings;
        commit.setJoinWait(settings.joinWait().toMillis())
                .setReadWait(settings.readWait().toMillis());
        client.context().openTransactions().forEach(open -> commit.addSuspended(open.toByteString()));
        return client.connection.sendAndWait(
                newRequest().setCommit(commit), settings.joinWait().plus(settings.readWait()));
    }

    /** Nothing depends on this notice: without it, the coordinator has the marker looked for. */
    void announceMarker(long marker) {
        client.connection.sendAndForget(newRequest()
                .setMarkerCommitted(Wire.MarkerCommitted.newBuilder().setMarker(marker)));
    }

    /** For a branch that is to open no join. */
    TransactionRequests withoutJoin() {
        return new TransactionRequests(client, xid, label, INITIATOR);
    }

    Wire.Response leave(Wire.Closing closing) {
        Wire.Leave.Builder leave = Wire.Leave.newBuilder().setJoinId(joinId).setClosing(closing);
        return client.connection.sendAndWait(newRequest().setLeave(leave), Duration.ZERO);
    }

    Wire.Response rollBack(String reason, Duration undoWait, List<Wire.Read> reads) {
        Wire.Request.Builder request = newRollbackRequest(reason, undoWait);
        request.getRollbackBuilder().addAllReads(reads);
        try {
            return client.connection.sendAndWait(request, undoWait);
        } catch (RuntimeException noAnswer) {
            // The timeout would do it too, but this frees the locks as soon as a coordinator is back.
            client.connection.sendAndForget(request);
            throw noAnswer;
        }
    }

    /** If the verdict blames a writer that has rolled back, waits for its undo. Work that ran again would only fail again. */
    void awaitWritersUndo(Wire.Verdict verdict, Duration wait) {
        Wire.ReadConflict conflict = verdict.getConflict();
        if (conflict.getWriterRolledBack() && !conflict.getWriter().isEmpty() && !wait.isZero()) {
            // To a transaction that has rolled back, this request is only a wait.
            Wire.Request.Builder request = Wire.Request.newBuilder()
                    .setXid(conflict.getWriter())
                    .setRollback(Wire.Rollback.newBuilder().setWait(wait.toMillis()));
            try {
                client.connection.sendAndWait(request, wait);
            } catch (RuntimeException noAnswer) {
                // The caller's own outcome is known, and matters more.
            }
        }
    }

    void rollBackWithoutWaiting(String reason) {
        client.connection.sendAndForget(newRollbackRequest(reason, Duration.ZERO));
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
            case LOCK_BUSY, LOCK_TIMEOUT, HOLDER_ROLLING_BACK, DEADLOCK -> new LockConflictException(failure);
            default ->
                refusal.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK
                        ? client.exceptions.rolledBack(xid, refusal.getVerdict())
                        : client.exceptions.failed(failure.getMessage());
        };
    }

    void release(List<Long> claimIds) {
        if (!claimIds.isEmpty()) {
            client.connection.sendAndForget(
                    newRequest().setRelease(Wire.Release.newBuilder().addAllClaimIds(claimIds)));
        }
    }

    private Wire.Enlist.Builder newEnlist(List<Wire.Branch> branches) {
        Wire.Enlist.Builder enlist = Wire.Enlist.newBuilder();
        return branches.isEmpty() ? enlist : enlist.setJoinId(joinId).addAllBranches(branches);
    }

    private Wire.Request.Builder newValidation(List<Wire.Read> reads) {
        return newRequest().setEnlist(Wire.Enlist.newBuilder().addAllReads(reads));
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
