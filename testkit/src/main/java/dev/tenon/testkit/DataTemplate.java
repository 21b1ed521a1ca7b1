package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;

/** Copies of a newly initialized data directory, since a copy is many times quicker than the server's own set-up. */
final class DataTemplate {
    private DataTemplate() {}

    /** Fills {@code data} from the user's cache, or else by the command that {@code setUp} gives for a directory. */
    static void fill(Path data, Path server, Function<Path, List<String>> setUp) {
        try {
            String recipe = server + " " + Files.getLastModifiedTime(server) + " " + setUp.apply(Path.of("data"));
            Path templates = Files.createDirectories(Directories.cache().resolve("templates"));
            Path template =
                    templates.resolve(server.getFileName() + "-" + UUID.nameUUIDFromBytes(recipe.getBytes(UTF_8)));
            if (Files.exists(template)) {
                Commands.run("cp", "-Rp", template.toString(), data.toString());
            } else {
                Commands.run(setUp.apply(data));
                save(data, template);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void save(Path data, Path template) throws IOException {
        Path partial = template.resolveSibling("partial-" + UUID.randomUUID());
        Commands.run("cp", "-Rp", data.toString(), partial.toString());
        try {
            Files.move(partial, template, ATOMIC_MOVE);
        } catch (IOException anotherJvmWasFirst) {
            Commands.run("rm", "-rf", "--", partial.toString());
        }
    }
}
