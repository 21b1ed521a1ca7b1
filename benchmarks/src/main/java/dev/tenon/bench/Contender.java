package dev.tenon.bench;

import dev.tenon.bench.load.Setting;
import dev.tenon.bench.load.Turn;
import dev.tenon.testkit.ChildProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One application in a host, with the coordinators that it uses. */
final class Contender implements AutoCloseable {
    private final String id = UUID.randomUUID().toString();
    private final String name;
    private final Host host;
    private final String kind;
    private final String kindAndDriver;
    private final List<ChildProcess> coordinators;

    Contender(String name, Host host, @Nullable Coordinators coordinators, Map<Setting, ?> settings) {
        this.name = name;
        this.host = host;
        kind = String.valueOf(settings.get(Setting.KIND));
        kindAndDriver = kind + " "
                + String.valueOf(settings.get(Setting.FIRST_DATABASE)).split("//", 2)[0];
        this.coordinators = coordinators == null ? List.of() : coordinators.processes();
        StringBuilder open = new StringBuilder("open");
        settings.forEach((setting, value) -> open.append(" " + setting + "=" + value));
        if (coordinators != null) {
            open.append(" " + coordinators.setting() + "=" + coordinators.address());
        }
        ask(open.toString());
    }

    String name() {
        return name;
    }

    long pid() {
        return host.pid();
    }

    Set<Long> coordinatorPids() {
        return coordinators.stream().map(ChildProcess::pid).collect(Collectors.toSet());
    }

    Turn run(int threads, Duration length) {
        Turn turn = Turn.parse(ask("run " + threads + " " + length.toMillis()));
        host.ran(kind, turn);
        host.ran(kindAndDriver, turn);
        return turn;
    }

    /** How many of its kind its host has run. */
    long transactionsOfKind() {
        return host.transactions(kind);
    }

    long transactionsOfKindAndDriver() {
        return host.transactions(kindAndDriver);
    }

    /** {@link LoadProcess#SOUND}, or what is wrong. */
    String audit() {
        return ask("audit");
    }

    String findings() {
        return ask("findings");
    }

    private String ask(String command) {
        return host.ask(id + " " + command);
    }

    @Override
    public void close() {
        if (host.isAlive()) {
            ask("close");
        }
    }
}
