package dev.tenon.server.internal.store;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;

/** The file operations that snapshots need. */
public final class Directories {
    private Directories() {}

    /** Its entries by name; none if it does not exist. */
    public static List<Path> list(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            return List.of();
        }
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        }
    }

    /** Makes a file's content, or a directory's entries, durable. */
    public static void sync(Path path) throws IOException {
        if (!Files.isDirectory(path)) {
            try (FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
                file.force(true);
            }
        } else if (path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            try (FileChannel directory = FileChannel.open(path)) {
                directory.force(true);
            }
        }
    }

    /** Makes a flat directory durable, with its own name. */
    public static void syncAll(Path directory) throws IOException {
        for (Path file : list(directory)) {
            sync(file);
        }
        sync(directory);
        sync(directory.resolve(".."));
    }
}
