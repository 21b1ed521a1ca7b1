package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.duration;
import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.server.internal.admin.view.ResourceView;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "resources",
        description = "List resources, their backlog and who serves them.",
        subcommands = ResourcesCommand.Retire.class)
final class ResourcesCommand extends AdminCommand {
    private static final String HEADINGS = "RESOURCE  KIND  PENDING  OLDEST  PARKED  DELEGATED  SERVED BY  TROUBLE";

    @Mixin
    private LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        ApiPath path = new ApiPath("/resources").with("local", localFlag.parameter());
        String ifEmpty = "No application has announced a resource.";
        show(
                get(ResourceView.Page.class, path),
                (printer, all) -> printer.table(HEADINGS, all.resources(), ResourcesCommand::cells, ifEmpty));
    }

    private static List<?> cells(ResourceView one) {
        String oldest = one.oldestPendingMillis() == 0 ? null : duration(one.oldestPendingMillis());
        Object servers =
                one.servers() == null ? "(ask the leader)" : one.servers().isEmpty() ? "nobody" : one.servers();
        String delegated = one.delegatedTransactions()
                + (one.oldestDelegatedMillis() < 1000 ? "" : " for " + duration(one.oldestDelegatedMillis()));
        return row(
                one.name(),
                one.kind(),
                one.pendingBranches(),
                oldest,
                one.parkedBranches(),
                delegated,
                servers,
                one.trouble());
    }

    @Command(
            name = "retire",
            description = "Free the name of a resource that is gone for good, so that another may take it.")
    static final class Retire extends AdminCommand {
        @Parameters(paramLabel = "NAME", description = "It must have no unfinished work and no client.")
        private String name = "";

        @Mixin
        private AuditFlags audit = new AuditFlags();

        @Override
        public void run() {
            act("/resources/retire", audit.onResource(name));
        }
    }
}
