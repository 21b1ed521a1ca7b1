package dev.tenon.system.upgrade;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.ServerClassPath;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Tenon's code as a release had it, or as this tree has it. */
record TenonBuild(String name, String classPath) {
    static final TenonBuild CURRENT = new TenonBuild("current", System.getProperty("java.class.path"));

    private static final Path RELEASES = Directories.repository().resolve("system-tests/releases");

    static List<String> releases() throws IOException {
        try (Stream<Path> directories = Files.list(RELEASES)) {
            return directories
                    .filter(Files::isDirectory)
                    .map(directory -> directory.getFileName().toString())
                    .sorted()
                    .toList();
        }
    }

    static Path directoryOf(String release) {
        return RELEASES.resolve(release);
    }

    /** The release's own jars and the libraries that it used. Of this tree, it has only the tests' classes. */
    static TenonBuild of(String release) {
        Path directory = directoryOf(release);
        return new TenonBuild(
                release,
                String.join(
                        File.pathSeparator,
                        directory.resolve("jars/*").toString(),
                        ServerClassPath.of(directory.resolve("libraries.xml")),
                        Directories.repository()
                                .resolve("system-tests/target/test-classes")
                                .toString()));
    }

    ChildJvm jvm(String mainClass) {
        return ChildJvm.of(mainClass)
                .classPath(classPath)
                .property("org.slf4j.simpleLogger.showDateTime", true)
                .property("org.slf4j.simpleLogger.dateTimeFormat", "HH:mm:ss.SSS");
    }
}
