package dev.tenon.server.cli;

import dev.tenon.server.internal.raft.BackupArchive;
import dev.tenon.server.internal.text.DisplayText;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "restore", description = "Make an empty data directory into a single node that holds a backup.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RestoreCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Parameters(paramLabel = "FILE", description = "Written by 'tenon backup'.")
    private Path file;

    @Option(names = "--data", paramLabel = "DIR", description = "The directory to fill. Default: tenon-data")
    private Path data = Path.of("tenon-data");

    @Override
    public void run() {
        if (!Files.isRegularFile(file)) {
            throw ExitException.refused("There is no file " + file + ".");
        }
        try (InputStream backup = new BufferedInputStream(Files.newInputStream(file))) {
            BackupArchive.restore(backup, data);
        } catch (IOException e) {
            throw ExitException.refused("Cannot restore " + file + ". " + DisplayText.describe(e));
        }
        TerminalPrinter printer = new TerminalPrinter(spec.commandLine().getOut());
        printer.line(
                "Restored to " + data + ". It is a new cluster that knows nothing of what happened after the backup.");
        printer.line("Read 'Restoring' in docs/cluster.md before you start it and restart the applications.");
    }
}
