package dev.tenon.server.cli;

import java.io.InputStream;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "backup", description = "Save the state of a running cluster to a new file.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BackupCommand extends AdminCommand {
    record Saved(String file, long bytes) {}

    @Parameters(paramLabel = "FILE", description = "It will hold undelivered messages, so keep it private.")
    private Path file;

    @Mixin
    private AuditFlags audit = new AuditFlags();

    @Mixin
    private LocalFlag localFlag = new LocalFlag();

    @Override
    public void run() {
        long bytes = AtomicNewFile.write(file, out -> {
            try (InputStream backup = client().open("/backup?local=" + localFlag.local, audit.body())) {
                backup.transferTo(out);
            }
        });
        show(
                new Saved(file.toString(), bytes),
                (printer, saved) -> printer.line("Saved " + bytes + " bytes to " + file + "."));
    }
}
