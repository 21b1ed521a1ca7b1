package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.duration;
import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.server.internal.admin.view.LockView;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "locks", description = "List locks with their holders and waiters, the contended ones first.")
final class LocksCommand extends AdminCommand {
    @Option(names = "--waiting", description = "Only those that a transaction waits for.")
    boolean waiting;

    @Option(names = "--resource", paramLabel = "NAME", description = "Only in this resource.")
    @Nullable
    String resource;

    @Option(names = "--table", paramLabel = "TEXT", description = "Any part of the table's name.")
    @Nullable
    String table;

    @Option(names = "--key", paramLabel = "KEY", description = "Only this key, as a lock error gives it.")
    @Nullable
    String key;

    @Option(names = "--limit", paramLabel = "N", description = "At most this many, up to 1000. Default: 50")
    @Nullable
    Integer limit;

    @Mixin
    LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        ApiPath path = new ApiPath("/locks")
                .with("waiting", waiting)
                .with("resource", resource)
                .with("table", table)
                .with("key", key)
                .with("limit", limit)
                .with("local", localFlag.parameter());
        LockView.Page locks = get(LockView.Page.class, path);
        show(locks, (printer, all) -> {
            table(printer, all.locks());
            if (all.more()) {
                errorPrinter().line("There are more. Narrow the list, or raise --limit.");
            }
        });
    }

    static void table(TerminalPrinter printer, List<LockView> locks) {
        printer.table(
                "RESOURCE  TABLE  KEY  MODE  ROLE  XID  STATE  NAME",
                locks.stream()
                        .flatMap(lock -> Stream.concat(lock.holders().stream(), lock.waiters().stream())
                                .map(party -> row(
                                        lock.resource(),
                                        lock.table(),
                                        lock.key(),
                                        party.mode(),
                                        party.waitedMillis() == null
                                                ? "holds"
                                                : "waits " + duration(party.waitedMillis()),
                                        party.xid(),
                                        party.state(),
                                        party.name()))),
                "No lock matches.");
    }
}
