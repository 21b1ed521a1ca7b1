package dev.tenon.system.faults;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A JVM that runs Tenon's code: a coordinator or an instance of the bank.
 *
 * @param ready what it prints when it has started
 */
record TenonProcess(String name, ChildProcess process, String ready) {
    /** Returns at once. The log appears in {@code directory}. */
    static TenonProcess start(String name, ChildJvm jvm, Path hosts, String ready, Path directory) {
        ChildProcess process = jvm.options("-XX:+ExitOnOutOfMemoryError")
                // Verifying is a good part of each restart, and the other tests load these classes with it on.
                .options("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
                .property("jdk.net.hosts.file", hosts)
                .property("org.slf4j.simpleLogger.showDateTime", true)
                .property("org.slf4j.simpleLogger.dateTimeFormat", "HH:mm:ss.SSS")
                .start(name);
        try {
            Files.createLink(directory.resolve(name + ".log"), process.log());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new TenonProcess(name, process, ready);
    }

    void awaitReady() {
        process.awaitLine(ready);
    }

    void restart() {
        process.restart();
        awaitReady();
    }
}
