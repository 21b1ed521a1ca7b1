package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks the form of a command, so that the rules never meet one that could make them throw. */
final class CommandValidation {
    private static final long MAX_WAIT = 1L << 40;

    private CommandValidation() {}

    static Wire.@Nullable Failure check(Log.Command command) {
        try {
            switch (command.getBodyCase()) {
                case REQUEST -> request(command.getRequest());
                case RESOLVE -> resolve(command.getResolve());
                case RETRY -> xid(command.getRetry().getXid());
                case LEAD, NOTE -> {}
                case BODY_NOT_SET -> throw new IllegalArgumentException("The command is unknown to this release.");
            }
            return null;
        } catch (IllegalArgumentException e) {
            return WireFailures.invalid(String.valueOf(e.getMessage()));
        }
    }

    /** Whether the request names a transaction. */
    static boolean hasXid(Wire.Request request) {
        return switch (request.getOperationCase()) {
            case ENLIST, RELEASE, LEAVE, COMMIT, ROLLBACK, QUERY -> true;
            case SERVE, REPORT, DRAIN, RETIRE, COUNT, QUERY_BATCH, QUERY_BRANCHES, FETCH_PAYLOADS, OPERATION_NOT_SET ->
                false;
        };
    }

    private static void request(Wire.Request request) {
        if (hasXid(request)) {
            xid(request.getXid());
            name("transaction's name", request.getLabel().getName());
            name("business key", request.getLabel().getBusinessKey());
        }
        switch (request.getOperationCase()) {
            case ENLIST -> {
                branches(request.getEnlist().getBranchesList());
                if (request.getEnlist().hasClaim()) {
                    claim(request.getEnlist().getClaim());
                }
            }
            case LEAVE -> {
                require(request.getLeave().getJoinId() != 0, "A join needs an id.");
                branches(request.getLeave().getClosing().getBranchesList());
            }
            case COMMIT -> {
                duration(request.getCommit().getJoinWait());
                branches(request.getCommit().getClosing().getBranchesList());
            }
            case ROLLBACK -> {
                duration(request.getRollback().getWait());
                require(request.getRollback().getCause() != Wire.Cause.UNRECOGNIZED, "The cause is unknown.");
            }
            case SERVE -> {
                if (!stopsServing(request.getServe())) {
                    resource(request.getServe().getResource());
                    remedies(request.getServe().getRemedies().getAfterCommitList());
                    remedies(request.getServe().getRemedies().getAfterRollbackList());
                }
            }
            case REPORT -> {
                request.getReport().getItemsList().forEach(item -> xid(item.getXid()));
                request.getReport()
                        .getDelaysList()
                        .forEach(delay -> xid(delay.getBranch().getXid()));
            }
            case DRAIN -> duration(request.getDrain().getWait());
            case RETIRE -> name("resource's name", request.getRetire().getResource());
            case QUERY_BRANCHES -> request.getQueryBranches().getBranchesList().forEach(name -> xid(name.getXid()));
            case RELEASE, QUERY, COUNT, QUERY_BATCH, FETCH_PAYLOADS -> {}
            case OPERATION_NOT_SET ->
                throw new IllegalArgumentException("The request is unknown to this coordinator. Upgrade it.");
        }
    }

    static boolean stopsServing(Wire.Serve serve) {
        return serve.getCommitSlots() == 0 && serve.getRollbackSlots() == 0;
    }

    private static void resolve(Log.Resolve resolve) {
        xid(resolve.getXid());
        require(resolve.getResolution().getAction() != Wire.Resolution.Action.UNRECOGNIZED, "The action is unknown.");
        name("target", resolve.getResolution().getTarget());
    }

    private static void remedies(List<Wire.Resolution.Action> actions) {
        require(
                !actions.contains(Wire.Resolution.Action.UNRECOGNIZED)
                        && actions.stream().distinct().count() == actions.size(),
                "A remedy is unknown to this coordinator, or is listed twice.");
    }

    private static void claim(Wire.Claim claim) {
        resource(claim.getResource());
        duration(claim.getWait());
        name("lane", claim.getKeepForLane());
        require(claim.getManner() != Wire.Claim.Manner.UNRECOGNIZED, "The manner of waiting is unknown.");
        for (Wire.LockSet set : claim.getLocksList()) {
            require(set.getMode() != Wire.LockMode.UNRECOGNIZED, "The lock mode is unknown.");
            name("table", set.getTable());
            set.getKeysList().forEach(key -> name("lock key", key));
        }
    }

    private static void branches(List<Wire.Branch> branches) {
        for (Wire.Branch branch : branches) {
            resource(branch.getResource());
            name("lane", branch.getLane());
            require(!branch.getMessage() || !branch.getHiddenUntilCommitted(), "A message would wait for itself.");
            if (branch.getPayload().size() > Formats.MAX_PAYLOAD_BYTES) {
                throw new IllegalArgumentException(
                        "A message is above the limit of " + Formats.MAX_PAYLOAD_BYTES + " bytes.");
            }
        }
    }

    private static void resource(Wire.Resource resource) {
        require(!resource.getName().isEmpty() && !resource.getIdentity().isEmpty(), "A resource is not identified.");
        name("resource's name", resource.getName());
        name("resource's identity", resource.getIdentity());
    }

    private static void xid(ByteString xid) {
        RawXid unused = RawXid.from(xid);
    }

    private static void name(String what, String text) {
        if (text.length() > Formats.MAX_NAME_CHARS) {
            throw new IllegalArgumentException(
                    "The " + what + " is above the limit of " + Formats.MAX_NAME_CHARS + " characters.");
        }
    }

    private static void duration(long millis) {
        require(millis >= 0 && millis <= MAX_WAIT, "A wait is negative or longer than 34 years.");
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
