package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;

/** Finds the claims, reads and branches of a request, whatever its operation. */
final class RequestParts {
    private RequestParts() {}

    /** In the order in which they are taken. */
    static List<Wire.Claim> claims(Wire.Request request) {
        return request.getEnlist().hasClaim()
                ? List.of(request.getEnlist().getClaim())
                : claims(request.getCommit().getDecider());
    }

    static List<Wire.Claim> claims(Wire.Decider decider) {
        if (!decider.hasOwnRows()) {
            return decider.getClaimsList();
        }
        List<Wire.Claim> claims = new ArrayList<>(decider.getClaimsList());
        claims.add(decider.getOwnRows());
        return claims;
    }

    static List<Wire.Read> reads(Wire.Request request) {
        return switch (request.getOperationCase()) {
            case LEAVE -> request.getLeave().getClosing().getReadsList();
            case COMMIT -> request.getCommit().getClosing().getReadsList();
            case ROLLBACK -> request.getRollback().getReadsList();
            default -> request.getEnlist().getReadsList();
        };
    }

    static List<Wire.Branch> branches(Wire.Request request) {
        return switch (request.getOperationCase()) {
            case LEAVE -> request.getLeave().getClosing().getBranchesList();
            case COMMIT -> request.getCommit().getClosing().getBranchesList();
            default -> request.getEnlist().getBranchesList();
        };
    }

    static Wire.Branch markerBranch(Wire.Decider decider) {
        return Wire.Branch.newBuilder()
                .setId(decider.getMarker())
                .setResource(decider.getResource())
                .build();
    }

    /** Those of {@link #branches}, then the marker's if there is a decider. */
    static List<Wire.Branch> branchesWithMarker(Wire.Request request) {
        if (!request.getCommit().hasDecider()) {
            return branches(request);
        }
        List<Wire.Branch> branches = new ArrayList<>(branches(request));
        branches.add(markerBranch(request.getCommit().getDecider()));
        return branches;
    }
}
