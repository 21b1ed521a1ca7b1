package dev.tenon.bench;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where one version's coordinator is, and the class path of an application that uses its client. */
record TenonVersion(String serverJar, String classPath) {
    static final TenonVersion CURRENT =
            new TenonVersion(System.getProperty("tenon.jar"), System.getProperty("java.class.path"));

    /** Its classes come first, and so hide the current ones. */
    static TenonVersion builtIn(Path tree) {
        String client = Stream.of("proto", "tm-client", "jdbc-common", "rm-datasource")
                .map(module -> built(tree.resolve(module + "/target/classes")) + File.pathSeparator)
                .collect(Collectors.joining());
        return new TenonVersion(built(tree.resolve("coordinator-server/target/tenon.jar")), client + CURRENT.classPath);
    }

    private static String built(Path output) {
        if (!Files.exists(output)) {
            throw new IllegalArgumentException(output + " is missing. Build that tree with:"
                    + " mvn -pl coordinator-server,rm-datasource -am package -Dmaven.test.skip");
        }
        return output.toAbsolutePath().toString();
    }
}
