package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.admin.view.AuditView;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "audit", description = "List what operators have done, newest first.")
final class AuditCommand extends AdminCommand {
    @Option(names = "--xid", paramLabel = "XID", description = "Only on this transaction.")
    private @Nullable RawXid xid;

    @Mixin
    private PagingFlags paging = new PagingFlags();

    @Mixin
    private LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        ApiPath path = new ApiPath("/audit")
                .with("xid", xid)
                .with("limit", paging.limit)
                .with("cursor", paging.cursor)
                .with("local", localFlag.parameter());
        show(get(AuditView.Page.class, path), (printer, page) -> {
            printer.table(
                    "TIME  OPERATOR  FROM  ACTION  ON  XID  NOTE",
                    page.actions(),
                    AuditCommand::cells,
                    "No action is recorded.");
            if (page.next() != null) {
                errorPrinter().line("There are more: --cursor " + page.next());
            }
        });
    }

    private static List<?> cells(AuditView one) {
        return row(one.at(), one.operator(), one.origin(), one.action(), one.subject(), one.xid(), one.note());
    }
}
