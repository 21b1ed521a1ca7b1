package dev.tenon.server.cli;

import dev.tenon.server.internal.admin.view.BranchView;
import dev.tenon.server.internal.admin.view.Remedy;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import dev.tenon.server.internal.admin.view.TransactionState;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(
        name = "park",
        description = "Stop trying a transaction's stuck messages, so that they can be redirected or discarded.")
final class ParkCommand extends SingleTransactionCommand.PhaseTwoCommand {
    @Override
    public void run() {
        List<BranchView> stuck = detail().branches().stream()
                .filter(branch -> branch.actions().contains(Remedy.PARK))
                .toList();
        if (stuck.isEmpty()) {
            throw ExitException.refused("Transaction " + xid
                    + " has no stuck message. If it waits behind another's, 'tenon tx show' names that one.");
        }
        for (BranchView branch : stuck) {
            post(path() + "/branches/" + branch.id() + "/resolve", audit.onBranch(branch, Remedy.PARK, null));
        }
        Set<String> ids = stuck.stream().map(BranchView::id).collect(Collectors.toSet());
        Predicate<BranchView> stillTried =
                branch -> ids.contains(branch.id()) && branch.state() == TransactionState.COMMITTING;
        Predicate<TransactionDetail> isAtRest =
                detail -> detail.branches().stream().noneMatch(stillTried);
        watch("Stuck messages to park: " + stuck.size() + ".", isAtRest, true);
    }
}
