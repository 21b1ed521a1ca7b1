package dev.tenon.server.cli;

import static dev.tenon.server.cli.TerminalPrinter.duration;
import static dev.tenon.server.cli.TerminalPrinter.row;

import dev.tenon.server.internal.admin.view.ResourceView;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "resources",
        description = "List resources, their backlog and who serves them.",
        subcommands = ResourcesCommand.Retire.class)
final class ResourcesCommand extends AdminCommand {
    @Mixin
    LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        show(
                get(ResourceView.Page.class, new ApiPath("/resources").with("local", localFlag.parameter())),
                (printer, all) -> printer.table(
                        "RESOURCE  KIND  PENDING  OLDEST  PARKED  SERVED BY  TROUBLE",
                        all.resources().stream()
                                .map(resource -> row(
                                        resource.name(),
                                        resource.kind(),
                                        resource.pendingBranches(),
                                        resource.oldestPendingMillis() == 0
                                                ? null
                                                : duration(resource.oldestPendingMillis()),
                                        resource.parkedBranches(),
                                        resource.servers() == null
                                                ? "(ask the leader)"
                                                : resource.servers().isEmpty() ? "nobody" : resource.servers(),
                                        resource.trouble())),
                        "No application has announced a resource."));
    }

    @Command(
            name = "retire",
            description = "Free the name of a resource that is gone for good, so that another may take it.")
    static final class Retire extends AdminCommand {
        @Parameters(paramLabel = "NAME", description = "It must have no unfinished work and no client.")
        String name = "";

        @Mixin
        AuditFlags audit = new AuditFlags();

        @Override
        public void run() {
            act("/resources/retire", audit.onResource(name));
        }
    }
}
