package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks the form of a command, so that the rules never meet one that could make them throw. */
final class CommandValidation {
    private static final long MAX_WAIT = 1L << 40;

    private CommandValidation() {}

    static Wire.@Nullable Failure check(Log.Command command) {
        try {
            switch (command.getBodyCase()) {
                case REQUEST -> checkRequest(command.getRequest());
                case RESOLVE -> checkResolve(command.getResolve());
                case RETRY -> checkXid(command.getRetry().getXid());
                case OVERRULE -> {
                    checkXid(command.getOverrule().getXid());
                    require(command.hasAudit(), "An overrule needs an audit record.");
                }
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
            case ENLIST, RELEASE, LEAVE, COMMIT, ROLLBACK, QUERY, MARKER_COMMITTED -> true;
            case SERVE, REPORT, DRAIN, RETIRE, COUNT, QUERY_BATCH, QUERY_BRANCHES, FETCH_PAYLOADS -> false;
            case ASK_PERMIT, ANNOUNCE_QUERIES, OPERATION_NOT_SET -> false;
        };
    }

    private static void checkRequest(Wire.Request request) {
        if (hasXid(request)) {
            checkXid(request.getXid());
            checkLength("transaction's name", request.getLabel().getName());
            checkLength("business key", request.getLabel().getBusinessKey());
            RequestParts.reads(request).forEach(read -> checkTable(read.getTable()));
        }
        switch (request.getOperationCase()) {
            case ENLIST -> {
                checkBranches(request.getEnlist().getBranchesList());
                if (request.getEnlist().hasClaim()) {
                    checkClaim(request.getEnlist().getClaim());
                }
            }
            case LEAVE -> {
                require(request.getLeave().getJoinId() != 0, "A join needs an id.");
                checkBranches(request.getLeave().getClosing().getBranchesList());
            }
            case COMMIT -> {
                checkWait(request.getCommit().getJoinWait());
                checkWait(request.getCommit().getReadWait());
                request.getCommit().getSuspendedList().forEach(CommandValidation::checkXid);
                checkBranches(request.getCommit().getClosing().getBranchesList());
                if (request.getCommit().hasDecider()) {
                    checkDecider(request.getCommit());
                }
            }
            case ROLLBACK -> {
                checkWait(request.getRollback().getWait());
                require(request.getRollback().getCause() != Wire.Cause.UNRECOGNIZED, "The cause is unknown.");
                require(
                        request.getRollback().getCause() != Wire.Cause.READ_CONFLICT,
                        "Only the coordinator finds read conflicts.");
                require(
                        request.getRollback().getCause() != Wire.Cause.MARKER_MISSING,
                        "Only a look finds that a marker is missing.");
            }
            case SERVE -> {
                if (!stopsServing(request.getServe())) {
                    checkResource(request.getServe().getResource());
                    checkLength("schema", request.getServe().getSchema());
                    checkRemedies(request.getServe().getRemedies().getAfterCommitList());
                    checkRemedies(request.getServe().getRemedies().getAfterRollbackList());
                }
            }
            case REPORT -> {
                Wire.Report report = request.getReport();
                report.getItemsList().forEach(item -> checkXid(item.getXid()));
                report.getLooksList().forEach(look -> checkXid(look.getMarker().getXid()));
                report.getDelaysList()
                        .forEach(delay -> checkXid(delay.getBranch().getXid()));
            }
            case DRAIN -> checkWait(request.getDrain().getWait());
            case RETIRE -> checkLength("resource's name", request.getRetire().getResource());
            case QUERY_BRANCHES ->
                request.getQueryBranches().getBranchesList().forEach(name -> checkXid(name.getXid()));
            case RELEASE, QUERY, MARKER_COMMITTED, COUNT, QUERY_BATCH, FETCH_PAYLOADS -> {}
            // The client port answers the first two by itself.
            case ASK_PERMIT, ANNOUNCE_QUERIES, OPERATION_NOT_SET ->
                throw new IllegalArgumentException("The request is unknown to this coordinator. Upgrade it.");
        }
    }

    static boolean stopsServing(Wire.Serve serve) {
        return serve.getCommitSlots() == 0 && serve.getRollbackSlots() == 0;
    }

    private static void checkDecider(Wire.Commit commit) {
        Wire.Decider decider = commit.getDecider();
        long marker = decider.getMarker();
        checkResource(decider.getResource());
        require(
                marker != 0 && !commit.getClosing().getWithdrawnList().contains(marker),
                "A marker needs an id of its own.");
        for (Wire.Branch branch : commit.getClosing().getBranchesList()) {
            require(branch.getId() != marker, "A marker needs an id of its own.");
        }
        require(!commit.getReadsOnly(), "A commit that only validates reads has no decider.");
        List<Wire.Claim> claims = RequestParts.claims(decider);
        require(claims.isEmpty() || decider.getMayRefuse(), "A commit that takes locks must set may_refuse.");
        Set<Long> ids = new HashSet<>();
        for (Wire.Claim claim : claims) {
            checkClaim(claim);
            require(ids.add(claim.getId()), "Each claim of a commit needs an id of its own.");
            require(claim.getManner() != Wire.Claim.Manner.RESERVE, "A commit cannot reserve rows.");
        }
    }

    private static void checkResolve(Log.Resolve resolve) {
        checkXid(resolve.getXid());
        require(resolve.getResolution().getAction() != Wire.Resolution.Action.UNRECOGNIZED, "The action is unknown.");
        checkLength("target", resolve.getResolution().getTarget());
    }

    private static void checkRemedies(List<Wire.Resolution.Action> actions) {
        require(
                !actions.contains(Wire.Resolution.Action.UNRECOGNIZED)
                        && actions.stream().distinct().count() == actions.size(),
                "A remedy is unknown to this coordinator, or is listed twice.");
    }

    private static void checkClaim(Wire.Claim claim) {
        checkResource(claim.getResource());
        checkWait(claim.getWait());
        checkLength("lane", claim.getKeepForLane());
        require(claim.getManner() != Wire.Claim.Manner.UNRECOGNIZED, "The manner of waiting is unknown.");
        for (Wire.LockSet set : claim.getLocksList()) {
            require(set.getMode() != Wire.LockMode.UNRECOGNIZED, "The lock mode is unknown.");
            checkLength("table", set.getTable());
            set.getKeysList().forEach(key -> checkLength("lock key", key));
        }
    }

    private static void checkBranches(List<Wire.Branch> branches) {
        for (Wire.Branch branch : branches) {
            checkResource(branch.getResource());
            checkLength("lane", branch.getLane());
            require(!branch.getMessage() || !branch.getHiddenUntilCommitted(), "A message would wait for itself.");
            require(
                    !branch.getSequenced() || branch.getChangesCount() == 0,
                    "A sequenced branch has no undo, and so no changes.");
            branch.getChangesList().forEach(CommandValidation::checkChanges);
            require(
                    branch.getPayload().size() <= Formats.MAX_PAYLOAD_BYTES,
                    "A message is above the limit of " + Formats.MAX_PAYLOAD_BYTES + " bytes.");
        }
    }

    private static void checkChanges(Wire.TableChanges changes) {
        checkTable(changes.getTable());
        require(!changes.getTable().getTable().isEmpty(), "A branch's changes name no table.");
        int columns = changes.getColumnsCount();
        for (Wire.TableChanges.Row row : changes.getRowsList()) {
            int before = row.getBeforeCount();
            int after = row.getAfterCount();
            require(
                    before + after > 0 && (before == 0 || before == columns) && (after == 0 || after == columns),
                    "A changed row needs an image, with one value for each column.");
        }
    }

    private static void checkTable(Wire.TableName table) {
        checkLength("database's identity", table.getDatabase());
        checkLength("schema", table.getSchema());
        checkLength("table", table.getTable());
    }

    private static void checkResource(Wire.Resource resource) {
        require(!resource.getName().isEmpty() && !resource.getIdentity().isEmpty(), "A resource is not identified.");
        checkLength("resource's name", resource.getName());
        checkLength("resource's identity", resource.getIdentity());
    }

    private static void checkXid(ByteString xid) {
        RawXid unused = RawXid.from(xid);
    }

    private static void checkLength(String what, String text) {
        if (text.length() > Formats.MAX_NAME_CHARS) {
            throw new IllegalArgumentException(
                    "The " + what + " is above the limit of " + Formats.MAX_NAME_CHARS + " characters.");
        }
    }

    private static void checkWait(long millis) {
        require(millis >= 0 && millis <= MAX_WAIT, "A wait is negative or longer than 34 years.");
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
