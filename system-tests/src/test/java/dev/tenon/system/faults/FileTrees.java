package dev.tenon.system.faults;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Empties and copies data directories that no process is writing to. */
final class FileTrees {
    private FileTrees() {}

    static void empty(Path directory) {
        try {
            for (Path path : contents(directory, Comparator.reverseOrder())) {
                Files.delete(path);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void copy(Path from, Path to) {
        try {
            Files.createDirectories(to);
            for (Path path : contents(from, Comparator.naturalOrder())) {
                Files.copy(path, to.resolve(from.relativize(path)));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<Path> contents(Path directory, Comparator<Path> order) throws IOException {
        try (Stream<Path> paths = Files.walk(directory)) {
            return paths.skip(1).sorted(order).toList();
        }
    }
}
