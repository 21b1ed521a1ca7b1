package dev.tenon.testkit;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;

/** A server's own class path, kept apart from the tests' so that their libraries never clash. */
public final class ServerClassPath {
    private static final String BUILD_CLASSPATH =
            "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath";

    private ServerClassPath() {}

    /** The dependencies of {@code testkit/servers/<server>/pom.xml}. Maven runs once for each content of that file. */
    public static String of(String server) {
        return of(Directories.repository().resolve(Path.of("testkit", "servers", server, "pom.xml")));
    }

    public static String of(Path pom) {
        String server = String.valueOf(pom.resolve("..").normalize().getFileName());
        try {
            Path directory = Directories.target("server-class-paths");
            Path cached = directory.resolve(server + "-" + UUID.nameUUIDFromBytes(Files.readAllBytes(pom)));
            if (!Files.exists(cached) || !allPresent(Files.readString(cached))) {
                Path fresh = Files.createTempFile(directory, server, ".partial");
                Commands.run("mvn", "-B", "-q", "-f", pom.toString(), BUILD_CLASSPATH, "-Dmdep.outputFile=" + fresh);
                Files.move(fresh, cached, ATOMIC_MOVE);
            }
            return Files.readString(cached);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean allPresent(String classPath) {
        return Arrays.stream(classPath.split(File.pathSeparator)).map(Path::of).allMatch(Files::exists);
    }
}
