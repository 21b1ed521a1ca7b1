package dev.tenon.bench;

import dev.tenon.bench.load.LoadProcess;
import dev.tenon.bench.load.Turn;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Scratch;
import java.util.HashMap;
import java.util.Map;

/** A JVM that runs applications, one turn at a time. What it compiles for one workload serves the next. */
final class Host {
    private final ChildProcess process;
    private int commands;
    private final Map<String, Long> transactions = new HashMap<>();

    Host(Stage stage, TenonVersion version) {
        process = stage.own(ChildJvm.plain(LoadProcess.class.getName())
                .classPath(version.classPath())
                .property("user.home", stage.own(new Scratch("load")).path())
                .property("org.slf4j.simpleLogger.defaultLogLevel", "off")
                .property("org.jboss.logging.provider", "slf4j")
                .property("rocketmq.log.level", "ERROR")
                .options(stage.jvmOptions())
                .start("load"));
    }

    long pid() {
        return process.pid();
    }

    boolean isAlive() {
        return process.isAlive();
    }

    /** How many it has run through some code, for all its applications. */
    long transactions(String code) {
        return transactions.getOrDefault(code, 0L);
    }

    void ran(String code, Turn turn) {
        transactions.merge(code, turn.succeeded() + turn.failed(), Long::sum);
    }

    synchronized String ask(String command) {
        String tag = "answer-" + ++commands + ": ";
        process.send(tag + command);
        return process.awaitLine(tag).substring(tag.length());
    }
}
