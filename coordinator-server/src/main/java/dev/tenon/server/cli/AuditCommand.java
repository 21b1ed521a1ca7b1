package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.admin.view.AuditView;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "audit", description = "List what operators have done, newest first.")
final class AuditCommand extends AdminCommand {
    @Option(names = "--xid", paramLabel = "XID", description = "Only on this transaction.")
    @Nullable
    RawXid xid;

    @Mixin
    PagingFlags paging = new PagingFlags();

    @Mixin
    LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        ApiPath path = new ApiPath("/audit")
                .with("xid", xid)
                .with("limit", paging.limit)
                .with("cursor", paging.cursor)
                .with("local", localFlag.parameter());
        show(get(AuditView.Page.class, path), (printer, all) -> {
            printer.table(
                    "TIME  OPERATOR  FROM  ACTION  ON  XID  NOTE",
                    all.actions().stream()
                            .map(one -> row(
                                    one.at(),
                                    one.operator(),
                                    one.origin(),
                                    one.action(),
                                    one.subject(),
                                    one.xid(),
                                    one.note())),
                    "No action is recorded.");
            if (all.next() != null) {
                errorPrinter().line("There are more: --cursor " + all.next());
            }
        });
    }
}
