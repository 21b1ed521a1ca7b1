package dev.tenon.bench;

import dev.tenon.bench.load.LoadProcess;
import dev.tenon.bench.load.Setting;
import dev.tenon.bench.load.Turn;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One application process, with the coordinators that it uses. */
final class Contender implements AutoCloseable {
    private final String name;
    private final List<ChildProcess> coordinators;
    private final ChildProcess process;
    private int commands;

    Contender(
            String name,
            @Nullable Coordinators coordinators,
            Map<Setting, ?> settings,
            TenonVersion version,
            Path home,
            Map<String, String> properties) {
        this.name = name;
        this.coordinators = coordinators == null ? List.of() : coordinators.processes();
        ChildJvm jvm = ChildJvm.plain(LoadProcess.class.getName())
                .classPath(version.classPath())
                .options(Stage.JVM_OPTIONS)
                .property("user.home", home)
                .property("org.slf4j.simpleLogger.defaultLogLevel", "off")
                .property("org.jboss.logging.provider", "slf4j")
                .property("rocketmq.log.level", "ERROR");
        settings.forEach((setting, value) -> jvm.property(setting.property(), value));
        properties.forEach(jvm::property);
        if (coordinators != null) {
            jvm.property(coordinators.setting().property(), coordinators.address());
        }
        process = jvm.start("load");
        process.awaitLine(LoadProcess.READY);
    }

    String name() {
        return name;
    }

    long pid() {
        return process.pid();
    }

    Set<Long> coordinatorPids() {
        return coordinators.stream().map(ChildProcess::pid).collect(Collectors.toSet());
    }

    Turn run(int threads, Duration length) {
        return Turn.parse(ask("run " + threads + " " + length.toMillis()));
    }

    /** {@link LoadProcess#SOUND}, or what is wrong. */
    String audit() {
        return ask("audit");
    }

    String findings() {
        return ask("findings");
    }

    private String ask(String command) {
        String tag = "answer-" + ++commands + ": ";
        process.send(tag + command);
        return process.awaitLine(tag).substring(tag.length());
    }

    @Override
    public void close() {
        process.close();
    }
}
