package dev.tenon.server.cli;

import dev.tenon.server.internal.admin.AdminActionBody;
import dev.tenon.server.internal.admin.view.DelegationView;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import dev.tenon.server.internal.admin.view.TransactionState;
import dev.tenon.server.internal.text.EnumNames;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "overrule",
        description =
                "Decide a delegated transaction whose database is gone for good. It says what that risks, and asks first.")
final class OverruleCommand extends SingleTransactionCommand.PhaseTwoCommand {
    static final class Choice {
        @Option(names = "--commit", description = "Keep its other writes, and publish its messages.")
        boolean commit;

        @Option(names = "--roll-back", description = "Undo its other writes, and drop its messages.")
        boolean rollBack;
    }

    @ArgGroup(multiplicity = "1", heading = "Choose one:%n")
    private Choice choice = new Choice();

    @Option(
            names = {"-y", "--yes"},
            description = "Do not ask.")
    private boolean yes;

    @Override
    public void run() {
        TransactionDetail detail = detail();
        TransactionState state = detail.transaction().state();
        DelegationView delegation = detail.delegation();
        if (delegation == null || state != TransactionState.DELEGATED) {
            throw ExitException.refused(
                    "Transaction " + xid + " is " + EnumNames.of(state) + ". Only a delegated one can be overruled.");
        }
        TransactionReport.write(errorPrinter(), detail);
        if (!yes) {
            confirm("Only resource '" + delegation.resource()
                    + "' knows the true outcome. Go on only if that database is gone for good. " + risk());
        }
        actAndWait(
                "/overrule",
                audit.onResource(
                        delegation.resource(), choice.rollBack ? AdminActionBody.ROLL_BACK : AdminActionBody.COMMIT));
    }

    private String risk() {
        return choice.rollBack
                ? "If it did commit, its rows there stay while its other writes are undone and its messages dropped, and its caller may have been told that it committed."
                : "If it did not commit, its messages go out and its other writes stay without its rows there. Some of those writes may never have committed either, and its caller may have been told that it rolled back.";
    }
}
