package dev.tenon.server.cli;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Writes a file that appears whole or not at all, that only its owner can read, and that replaces no other. */
final class AtomicNewFile {
    interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    private AtomicNewFile() {}

    /** Returns the file's size. */
    static long write(Path file, Content content) {
        Path directory = file.toAbsolutePath().getParent();
        if (directory == null || Files.exists(file)) {
            throw ExitException.refused(file + " already exists. Name a new file.");
        }
        if (!Files.isDirectory(directory)) {
            throw ExitException.refused("Cannot write " + file + ": there is no directory " + directory + ".");
        }
        try {
            Path draft = Files.createTempFile(directory, ".tenon", ".part");
            try {
                try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
                    content.writeTo(Channels.newOutputStream(channel));
                    channel.force(true);
                }
                return Files.size(Files.move(draft, file));
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            throw ExitException.refused(file + " was not written: " + e);
        }
    }
}
