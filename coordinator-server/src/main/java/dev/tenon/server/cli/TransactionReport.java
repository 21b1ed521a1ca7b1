package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.duration;
import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.server.internal.admin.view.BranchView;
import dev.tenon.server.internal.admin.view.DelegationView;
import dev.tenon.server.internal.admin.view.Remedy;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import dev.tenon.server.internal.admin.view.TransactionState;
import dev.tenon.server.internal.admin.view.TransactionSummary;
import dev.tenon.server.internal.text.EnumNames;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One transaction, for people. */
final class TransactionReport {
    private TransactionReport() {}

    static void write(TerminalPrinter printer, TransactionDetail detail) {
        TransactionSummary transaction = detail.transaction();
        printer.fact("Transaction", transaction.xid());
        printer.fact("Name", transaction.name());
        printer.fact("Business key", transaction.businessKey());
        boolean parked = transaction.state() == TransactionState.PARKED;
        String decision = parked ? " (decision: " + transaction.decision() + ")" : "";
        printer.fact("State", EnumNames.of(transaction.state()) + decision);
        printer.fact("Reason", transaction.cause() == null ? null : transaction.cause() + ": " + transaction.reason());
        printer.fact("Age", duration(transaction.ageMillis()));
        printer.fact("Times out in", detail.timesOutInMillis() == null ? null : duration(detail.timesOutInMillis()));
        detail.waitingFor().forEach(wait -> printer.fact("Waiting for", wait));
        DelegationView delegation = detail.delegation();
        if (delegation != null) {
            printer.fact(
                    "Delegated to",
                    delegation.resource() + (delegation.overruled() ? ", which an operator overruled" : ""));
            delegation.heldBack().forEach(held -> printer.fact("Holds back", held));
        }

        printer.heading("Branches");
        printer.table(
                "BRANCH  RESOURCE  KIND  STATE  OPERATOR'S CHOICE  FAILURES",
                detail.branches(),
                one -> row(
                        one.id(),
                        one.resource(),
                        one.marker() ? "marker" : one.kind(),
                        one.state(),
                        one.resolution(),
                        one.failures()),
                "None.");
        detail.branches().forEach(branch -> parking(printer, branch));
        if (detail.branches().stream().anyMatch(branch -> branch.actions().contains(Remedy.PARK))) {
            printer.line(
                    "A message is stuck, and is tried until it goes. To redirect or discard it, run 'tenon tx park' first.");
        }
        if (!detail.locks().isEmpty()) {
            printer.heading("Locks (" + detail.lockCount() + ")");
            LocksCommand.table(printer, detail.locks());
        }
        printer.heading("Timeline");
        printer.table("TIME  EVENT", detail.timeline(), moment -> row(moment.at(), moment.what()), "Nothing yet.");
    }

    static void parking(TerminalPrinter printer, BranchView branch) {
        BranchView.Parking parking = branch.parking();
        if (parking == null) {
            return;
        }
        printer.heading("Branch " + branch.id() + " on " + branch.resource() + " is parked (revision "
                + branch.revision() + "). " + parking.reason());
        if (!parking.differences().isEmpty()) {
            printer.table(
                    "TABLE  KEY  COLUMN  BEFORE  EXPECTED  FOUND",
                    parking.differences(),
                    one -> change(one.table(), one.key(), one.column(), one.before(), one.expected(), one.found()),
                    "");
        }
        parking.details().forEach(printer::fact);
        printer.fact(
                "body", parking.bodyBytes() == 0 ? null : parking.bodyBytes() + " bytes; 'tenon tx export' saves it");
        printer.line("Choices for 'tenon tx resolve': "
                + branch.actions().stream()
                        .map(remedy -> "--" + EnumNames.of(remedy))
                        .collect(Collectors.joining(", ")));
    }

    /** A table row with the values that a column has had or, if it has no name, that a whole row has had. */
    static List<?> change(String table, String key, String column, @Nullable String... values) {
        List<String> cells = new ArrayList<>(List.of(table, key, column.isEmpty() ? "(row)" : column));
        Arrays.stream(values).forEach(value -> cells.add(value(column, value)));
        return cells;
    }

    /** Quoted wherever a value could be mistaken for another, or for none. */
    private static String value(String column, @Nullable String value) {
        if (value == null) {
            return column.isEmpty() ? "(no row)" : "NULL";
        }
        return value.isEmpty() || value.equals("NULL") || !value.equals(value.strip()) ? "'" + value + "'" : value;
    }
}
