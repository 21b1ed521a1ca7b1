package dev.tenon.server.cli;

import dev.tenon.server.internal.core.view.BranchView;
import dev.tenon.server.internal.core.view.Remedy;
import dev.tenon.server.internal.core.view.State;
import dev.tenon.server.internal.core.view.TransactionDetail;
import dev.tenon.server.internal.core.view.TransactionSummary;
import dev.tenon.server.internal.core.view.Words;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One transaction, for people. */
final class TransactionReport {
    private TransactionReport() {}

    static void write(Page page, TransactionDetail detail) {
        TransactionSummary transaction = detail.transaction();
        page.fact("Transaction", transaction.xid());
        page.fact("Name", transaction.name());
        page.fact("Business key", transaction.businessKey());
        page.fact(
                "State",
                Words.of(transaction.state())
                        + (transaction.state() == State.PARKED ? " (decision: " + transaction.decision() + ")" : ""));
        page.fact("Reason", transaction.cause() == null ? null : transaction.cause() + ": " + transaction.reason());
        page.fact("Age", Page.duration(transaction.ageMillis()));
        page.fact("Times out in", detail.timesOutInMillis() == null ? null : Page.duration(detail.timesOutInMillis()));
        detail.waitingFor().forEach(wait -> page.fact("Waiting for", wait));

        page.heading("Branches");
        page.table(
                "BRANCH  RESOURCE  KIND  STATE  OPERATOR'S CHOICE  FAILURES",
                detail.branches().stream()
                        .map(branch -> Page.row(
                                branch.id(),
                                branch.resource(),
                                branch.kind(),
                                branch.state(),
                                branch.resolution(),
                                branch.failures())),
                "None.");
        detail.branches().forEach(branch -> parking(page, branch));
        if (detail.branches().stream().anyMatch(branch -> branch.actions().contains(Remedy.PARK))) {
            page.line(
                    "A message is stuck, and is tried until it goes. To redirect or discard it, run 'tenon tx park' first.");
        }
        if (!detail.locks().isEmpty()) {
            page.heading("Locks (" + detail.lockCount() + ")");
            LocksCommand.table(page, detail.locks());
        }
        page.heading("Timeline");
        page.table(
                "TIME  EVENT",
                detail.timeline().stream().map(moment -> Page.row(moment.at(), moment.what())),
                "Nothing yet.");
    }

    static void parking(Page page, BranchView branch) {
        BranchView.Parking parking = branch.parking();
        if (parking == null) {
            return;
        }
        page.heading("Branch " + branch.id() + " on " + branch.resource() + " is parked (revision " + branch.revision()
                + "). " + parking.reason());
        if (!parking.differences().isEmpty()) {
            page.table(
                    "TABLE  KEY  COLUMN  BEFORE  EXPECTED  FOUND",
                    parking.differences().stream()
                            .map(one -> Page.row(
                                    one.table(),
                                    one.key(),
                                    one.column().isEmpty() ? "(row)" : one.column(),
                                    value(one.column(), one.before()),
                                    value(one.column(), one.expected()),
                                    value(one.column(), one.found()))),
                    "");
        }
        parking.details().forEach(page::fact);
        page.fact("body", parking.bodyBytes() == 0 ? null : parking.bodyBytes() + " bytes; 'tenon tx export' saves it");
        page.line("Choices for 'tenon tx resolve': "
                + branch.actions().stream()
                        .map(remedy -> "--" + Words.of(remedy))
                        .collect(Collectors.joining(", ")));
    }

    /** Quoted wherever a value could be mistaken for another, or for none. */
    static String value(String column, @Nullable String value) {
        if (value == null) {
            return column.isEmpty() ? "(no row)" : "NULL";
        }
        return value.isEmpty() || value.equals("NULL") || !value.equals(value.strip()) ? "'" + value + "'" : value;
    }
}
