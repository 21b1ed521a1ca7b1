package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.duration;
import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.server.internal.admin.view.LockView;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "locks", description = "List locks with their holders and waiters, the contended ones first.")
final class LocksCommand extends AdminCommand {
    @Option(names = "--waiting", description = "Only those that a transaction waits for.")
    private boolean waiting;

    @Option(names = "--resource", paramLabel = "NAME", description = "Only in this resource.")
    private @Nullable String resource;

    @Option(names = "--table", paramLabel = "TEXT", description = "Any part of the table's name.")
    private @Nullable String table;

    @Option(names = "--key", paramLabel = "KEY", description = "Only this key, as a lock error gives it.")
    private @Nullable String key;

    @Option(names = "--limit", paramLabel = "N", description = "At most this many, up to 1000. Default: 50")
    private @Nullable Integer limit;

    @Mixin
    private LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        ApiPath path = new ApiPath("/locks")
                .with("waiting", waiting)
                .with("resource", resource)
                .with("table", table)
                .with("key", key)
                .with("limit", limit)
                .with("local", localFlag.parameter());
        show(get(LockView.Page.class, path), (printer, page) -> {
            table(printer, page.locks());
            if (page.more()) {
                errorPrinter().line("There are more. Narrow the list, or raise --limit.");
            }
        });
    }

    static void table(TerminalPrinter printer, List<LockView> locks) {
        List<List<?>> rows = new ArrayList<>();
        for (LockView lock : locks) {
            lock.holders().forEach(holder -> rows.add(cells(lock, holder)));
            lock.waiters().forEach(waiter -> rows.add(cells(lock, waiter)));
        }
        printer.table("RESOURCE  TABLE  KEY  MODE  ROLE  XID  STATE  NAME", rows, row -> row, "No lock matches.");
    }

    private static List<?> cells(LockView lock, LockView.Party one) {
        String role = one.waitedMillis() == null ? "holds" : "waits " + duration(one.waitedMillis());
        return row(lock.resource(), lock.table(), lock.key(), one.mode(), role, one.xid(), one.state(), one.name());
    }
}
