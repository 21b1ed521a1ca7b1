package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The replicated core. Given the same entries, every member returns the same events and comes to the same
 * storage, whether or not it has restarted in between. Not thread-safe.
 */
public final class CoordinatorCore {
    final CoordinatorState state;
    final AuditTrail auditTrail;
    final LockRules locking;
    private final PhaseTwoRules phaseTwo;
    private final DecisionRules decisions;
    private final AdmissionRules admission;
    private final PhaseOneRules phaseOne;

    /** Carries on from whatever the storage holds. */
    public CoordinatorCore(KeyValueStorage storage) {
        this(storage, bytes -> {});
    }

    /** @param onGrowth hears {@link #heapBytes} whenever it rises. If it throws, this core must not be used again. */
    public CoordinatorCore(KeyValueStorage storage, LongConsumer onGrowth) {
        state = new CoordinatorState(new StateStore(storage), onGrowth);
        if (state.meta.getVersion() > Formats.STORE_VERSION) {
            throw new NewerFormatException("stored state", state.meta.getVersion(), Formats.STORE_VERSION);
        }
        auditTrail = new AuditTrail(state);
        locking = new LockRules(state);
        phaseTwo = new PhaseTwoRules(state, locking);
        decisions = new DecisionRules(state, locking, phaseTwo);
        admission = new AdmissionRules(state, locking);
        phaseOne = new PhaseOneRules(state, locking, admission, decisions);
        restore();
    }

    /** Applies one log entry: first its time, then its commands in order. */
    public List<CoreEvent> apply(Log.Entry entry) {
        if (entry.getVersion() > Formats.LOG_VERSION) {
            throw new NewerFormatException("log", entry.getVersion(), Formats.LOG_VERSION);
        }
        state.beginEntry(entry);
        phaseTwo.endDueDelays();
        decisions.expire();
        for (int i = 0; i < entry.getCommandsCount(); i++) {
            Wire.Response response = execute(entry.getCommands(i));
            auditTrail.record(entry.getCommands(i), response);
            state.emit(response == null ? new CoreEvent.Waiting(i) : new CoreEvent.Answered(i, response));
            decisions.settleLocks();
        }
        phaseTwo.sealBatches();
        return state.endEntry();
    }

    /** Makes the storage whole, between two entries. Call it before the storage is copied. */
    public void storeAll() {
        state.store.storeAll();
    }

    /** Zero until a leader has founded the cluster. */
    public long clusterId() {
        return state.meta.getClusterId();
    }

    /** Has the next leader found a new cluster on this state. Only for a store that is in no Raft group. */
    public void leaveCluster() {
        if (clusterId() != 0) {
            state.meta.addFormerClusterIds(clusterId());
        }
        state.store.save(state.meta.setClusterId(0).build());
    }

    /** The time of the last entry. */
    public long now() {
        return state.now();
    }

    /** The earliest time at which an entry with no command would change something. */
    public long nextTimer() {
        return Math.min(decisions.nextTimer(), phaseTwo.nextTimer());
    }

    /** An upper estimate of the heap that the state takes. */
    public long heapBytes() {
        return state.heapBytes();
    }

    /** What the last leader knew of each member's {@code max-state-mb}. */
    public List<Log.MemberLimit> memberLimits() {
        return state.rules().getMemberLimitsList();
    }

    public Wire.Census census() {
        return Wire.Census.newBuilder()
                .setLiveTransactions(state.live.size())
                .setLocks(locking.lockCount())
                .setLockWaits(locking.waitCount())
                .setPendingBranches(phaseTwo.pendingBranches())
                .setParkedBranches(phaseTwo.parkedBranches())
                .build();
    }

    static Wire.Response respond(Wire.@Nullable Failure failure) {
        return failure == null
                ? Wire.Response.getDefaultInstance()
                : Wire.Response.newBuilder().setFailure(failure).build();
    }

    private Wire.@Nullable Response execute(Log.Command command) {
        Wire.Failure malformed = CommandValidation.check(command);
        if (malformed != null) {
            return respond(malformed);
        }
        if (command.hasLead()) {
            if (clusterId() == 0) {
                state.meta.setClusterId(command.getLead().getClusterId());
            }
            state.meta.setRules(command.getLead().getRules());
            return respond(null);
        }
        if (command.hasRetry()) {
            phaseTwo.endDelays(RawXid.from(command.getRetry().getXid()));
            return respond(null);
        }
        if (command.hasNote()) {
            return respond(null);
        }
        if (command.hasResolve()) {
            return respond(phaseTwo.resolve(command.getResolve()));
        }
        Wire.Request request = command.getRequest();
        return switch (request.getOperationCase()) {
            case SERVE ->
                respond(
                        CommandValidation.stopsServing(request.getServe())
                                ? null
                                : admission.serve(request.getServe()));
            case REPORT -> {
                phaseTwo.report(request.getReport());
                yield respond(null);
            }
            case DRAIN, FETCH_PAYLOADS -> respond(null);
            case RETIRE -> respond(admission.retire(request.getRetire().getResource()));
            case COUNT -> Wire.Response.newBuilder().setCensus(census()).build();
            case QUERY_BATCH -> {
                RegisteredResource resource =
                        state.resources.get(request.getQueryBatch().getResource());
                long sealed = resource == null || resource.batch.isEmpty() ? 0 : resource.batchNumber;
                yield Wire.Response.newBuilder().setBatch(sealed).build();
            }
            case QUERY_BRANCHES -> {
                Wire.Response.Builder response = Wire.Response.newBuilder();
                request.getQueryBranches()
                        .getBranchesList()
                        .forEach(name -> response.addProgress(phaseTwo.progress(name)));
                yield response.build();
            }
            default -> phaseOne.handle(request);
        };
    }

    private void restore() {
        state.store.readResources(stored -> state.add(new RegisteredResource(stored)));
        state.store.readLive(new StateStore.LiveVisitor() {
            @Override
            public void transaction(RawXid xid, Stored.Transaction header) {
                state.add(new LiveTransaction(xid, header));
            }

            @Override
            public void branch(RawXid xid, long sequence, Stored.Branch stored) {
                LiveTransaction transaction = state.transaction(xid);
                RegisteredResource resource = state.resource(stored.getResource());
                state.add(new LiveBranch(transaction, resource, sequence, stored));
                resource.uses += stored.getDone() ? 0 : 1;
            }

            @Override
            public void claim(RawXid xid, long sequence, Stored.Claim stored) {
                RegisteredResource resource =
                        state.resource(stored.getClaim().getResource().getName());
                locking.restore(
                        new LockClaim(
                                state.transaction(xid), resource, sequence, stored.getClaim(), stored.getWaitUntil()),
                        stored.getGranted());
            }

            @Override
            public void join(RawXid xid, long joinId, boolean open) {
                state.setJoin(state.transaction(xid), joinId, open);
            }
        });
        state.live.values().forEach(decisions::restore);
        state.resources.values().forEach(resource -> resource.batch.sort(LiveBranch.COMMIT_ORDER));
    }
}
